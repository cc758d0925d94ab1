"""Large inputs, made by resampling and thinning the bundled pancreas counts."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

import celltransfer_nb as ct

STEP = 10_000


def blocks(n_cells, seed, keep=0.5):
    """Random cells of the human pancreas, each keeping a random half of its counts, with their types."""
    source, rng = ct.datasets.demo()[0], np.random.default_rng(seed)
    counts = sparse.csr_matrix(source.X)
    pool = sparse.vstack([_thinned(counts, keep, rng) for _ in range(8)], format="csr")
    types = np.tile(source.obs["cell_type"].to_numpy(str), 8)
    for start in range(0, n_cells, STEP):
        rows = rng.integers(pool.shape[0], size=min(STEP, n_cells - start))
        yield pool[rows], types[rows], source.var[[]]


def _thinned(counts, keep, rng):
    thinned = counts.astype(np.float32)
    thinned.data[:] = rng.binomial(counts.data.astype(int), keep)
    thinned.eliminate_zeros()
    return thinned


def _obs(types):
    types = np.concatenate(types)
    return pd.DataFrame({"cell_type": pd.Categorical(types)}, index=np.arange(len(types)).astype(str))


def write(path, n_cells, seed=0):
    """An h5ad of that many cells, written without ever holding it."""
    types = []
    with h5py.File(path, "w") as file:
        for values, names, var in blocks(n_cells, seed):
            if not types:
                ad.io.write_elem(file, "/", ad.AnnData(var=var))
                ad.io.write_elem(file, "X", values, dataset_kwargs={"indptr_dtype": "int64", "chunks": (2**14,)})
            else:
                ad.io.sparse_dataset(file["X"]).append(values)
            types.append(names)
        ad.io.write_elem(file, "obs", _obs(types))
