"""What happens to counts on their way to a user. Each function returns a new AnnData."""

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse


def _counts(cells):
    return sparse.csr_matrix(cells.X, dtype=np.float32, copy=True)


def _ambient(cells, totals):
    """A row of molecules from the whole sample for each total."""
    pooled = np.asarray(cells.X.sum(0), float).ravel()
    rng = np.random.default_rng(0)
    return sparse.vstack([sparse.csr_matrix(rng.multinomial(total, pooled / pooled.sum())) for total in totals])


def _beside(cells, counts, name):
    obs = pd.DataFrame({"cell_type": name}, index=[f"{name}{index}" for index in range(counts.shape[0])])
    more = ad.AnnData(sparse.csr_matrix(counts, dtype=np.float32), obs=obs, var=cells.var)
    return ad.concat([ad.AnnData(_counts(cells), obs=cells.obs[["cell_type"]], var=cells.var), more])


def shallow(cells, molecules):
    counts = _counts(cells)
    kept = (molecules / np.asarray(counts.sum(1)).ravel()).clip(max=1)
    counts.data[:] = np.random.default_rng(0).binomial(counts.data.astype(int), kept.repeat(np.diff(counts.indptr)))
    return ad.AnnData(counts, obs=cells.obs, var=cells.var)


def with_ambient_rna(cells, share):
    extra = np.asarray(cells.X.sum(1)).ravel() * share / (1 - share)
    return ad.AnnData(_counts(cells) + _ambient(cells, extra.astype(int)), obs=cells.obs, var=cells.var)


def with_empty_droplets(cells, n_droplets, molecules=100):
    totals = np.random.default_rng(0).integers(molecules // 2, 2 * molecules, n_droplets)
    return _beside(cells, _ambient(cells, totals), "empty")


def with_doublets(cells, n_doublets):
    """The cells and some sums of two cells of different types, and those types."""
    types, counts = cells.obs["cell_type"].to_numpy(str), _counts(cells)
    pairs = np.random.default_rng(0).integers(cells.n_obs, size=(10 * n_doublets, 2))
    pairs = pairs[types[pairs[:, 0]] != types[pairs[:, 1]]][:n_doublets]
    return _beside(cells, counts[pairs[:, 0]] + counts[pairs[:, 1]], "doublet"), types[pairs]


def as_profiles(cells, n_each):
    """Each type's cells, summed into a few bulk samples."""
    samples = cells.obs.groupby("cell_type", observed=True).cumcount() % n_each
    groups = cells.obs.groupby([cells.obs["cell_type"], samples], observed=True).indices
    sums = np.vstack([np.asarray(cells.X[rows].sum(0)).ravel() for rows in groups.values()])
    obs = pd.DataFrame({"cell_type": [name for name, _ in groups]}, index=[f"bulk{n}" for n in range(len(groups))])
    return ad.AnnData(sums.astype(np.float32), obs=obs, var=cells.var)
