"""Cell Ranger's HDF5 files, and CellBender's, which follow them."""

from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy import sparse


def is_10x_h5(path: Path) -> bool:
    """A damaged file counts, so that reading it gives an error and its sample is not passed over."""
    try:
        with h5py.File(path, "r") as file:
            return bool(matrix_groups(file))
    except OSError:
        return True


def matrix_groups(file: h5py.File) -> list[str]:
    return [name for name in file if f"{name}/barcodes" in file and f"{name}/indptr" in file]


def read_10x_h5(path: Path, file: h5py.File) -> ad.AnnData:
    import scanpy as sc

    if "matrix/features" in file:
        return sc.read_10x_h5(path, gex_only=False)
    # Cell Ranger 2 kept each genome apart; later versions list all genes together, and so do we.
    genomes = {name: _read_group(file[name]) for name in matrix_groups(file)}
    return ad.concat(genomes, axis="var", join="outer", label="genome")


def _read_group(group: h5py.Group) -> ad.AnnData:
    """scanpy's reader fails on CellBender's, which may be called matrix or have no ids."""

    def texts(name: str) -> list[str]:
        return group[name].asstr("utf-8")[()].tolist()

    obs, var = pd.DataFrame(index=texts("barcodes")), pd.DataFrame(index=texts("gene_names"))
    if "genes" in group and h5py.check_string_dtype(group["genes"].dtype):
        var["gene_ids"] = texts("genes")
    parts = tuple(group[name][()] for name in ("data", "indices", "indptr"))
    counts = sparse.csr_matrix(parts, (len(obs), len(var)), dtype=np.float32)
    counts.check_format()
    return ad.AnnData(counts, obs, var)
