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
