"""Small generated data sets with known types, markers and batch effects."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

TYPES = ("alpha", "beta", "Gamma/PP", "ductal")
MARKERS_PER_TYPE = 20


def simulate(n_cells=400, *, n_genes=600, types=TYPES, shares=None, batch=0.0, fold=6.0, depth=2000, seed=0):
    """Counts in which type k raises genes 20k to 20k + 19 by `fold`. `batch` is the spread of a per-gene log shift.

    The biology is the same for every seed, so two calls make a reference and a query.
    """
    biology, rng = np.random.default_rng(12345), np.random.default_rng(seed)
    rates = np.tile(biology.lognormal(0, 0.7, n_genes), (len(types), 1))
    for index in range(len(types)):
        rates[index, index * MARKERS_PER_TYPE : (index + 1) * MARKERS_PER_TYPE] *= fold
    rates *= np.exp(batch * biology.normal(size=n_genes))
    codes = rng.choice(len(types), n_cells, p=shares)
    means = (rates / rates.sum(1, keepdims=True))[codes] * depth * rng.lognormal(0, 0.2, (n_cells, 1))
    obs = pd.DataFrame(
        {
            "cell_type": pd.Categorical.from_codes(codes, types),
            "donor": pd.Categorical(rng.choice(["a", "b"], n_cells)),
        },
        index=[f"cell{seed}-{index}" for index in range(n_cells)],
    )
    var = pd.DataFrame(index=[f"GENE{index}" for index in range(n_genes)])
    return ad.AnnData(sparse.csr_matrix(rng.poisson(means).astype(np.float32)), obs=obs, var=var)


LINEAGES = {"T": ["CD4 T", "CD8 T", "Treg"], "Mono": ["CD14 Mono", "CD16 Mono"]}
SUBTYPES = ("CD4 T", "CD8 T", "Treg", "CD14 Mono", "CD16 Mono", "B")


def simulate_lineages(n_cells=600, *, between=(), seed=0, **options):
    """Six types in three lineages, marked by genes 300 to 389. `between` has pairs to make halfway cells of."""
    cells = simulate(n_cells, types=SUBTYPES, seed=seed, **{"depth": 3000, "fold": 10} | options)
    types = cells.obs["cell_type"].astype(str)
    lineage = types.map({child: parent for parent, children in LINEAGES.items() for child in children}).fillna(types)
    rates = cells.X.toarray()
    for number, name in enumerate(["T", "Mono", "B"]):
        rates[(lineage != name).to_numpy(), 300 + 30 * number : 330 + 30 * number] *= 0.02
        rates[(lineage == name).to_numpy(), 300 + 30 * number : 330 + 30 * number] *= 3
    rng = np.random.default_rng(seed)
    counts = np.floor(rates + rng.random(rates.shape))
    for first, second in between:
        rows, others = (np.flatnonzero(types == name)[:10] for name in (first, second))
        counts[rows] = rng.binomial((counts[rows] + counts[others]).astype(int), 0.5)
        types.iloc[rows] = "between"
    cells.X = sparse.csr_matrix(counts, dtype=np.float32)
    cells.obs = cells.obs.assign(cell_type=pd.Categorical(types), family=pd.Categorical(lineage))
    return cells
