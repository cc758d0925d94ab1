"""The parts of an AnnData that may still be on disk."""

from typing import Any

import h5py
import numpy as np
import pandas as pd
import zarr
from anndata import AnnData
from anndata.abc import CSCDataset, CSRDataset


def in_memory(table: Any) -> pd.DataFrame:
    """obs or var as a DataFrame; anndata's lazy readers give a stand-in."""
    return table if isinstance(table, pd.DataFrame) else table.to_memory()


def loaded(entry: Any) -> Any:
    """An entry of uns as plain arrays and tables, however it was read."""
    if isinstance(entry, dict):
        return {name: loaded(part) for name, part in entry.items()}
    if hasattr(entry, "to_memory"):
        return entry.to_memory()
    entry = entry.compute() if hasattr(entry, "dask") else entry
    # zarr gives text in a dtype that crashes Python when an AnnData is copied, under numpy before 2.2.5.
    return entry.astype(object) if isinstance(entry, np.ndarray) and entry.dtype.kind == "T" else entry


def copied(adata: AnnData) -> AnnData:
    """anndata copies lazy matrices, but those that are open on disk only into memory."""
    matrices = [x_of(adata), x_of(adata.raw), *adata.layers.values()]
    on_disk = any(isinstance(matrix, CSRDataset | CSCDataset | h5py.Dataset | zarr.Array) for matrix in matrices)
    return adata.to_memory(copy=True) if adata.isbacked or on_disk else adata.copy()


def x_of(holder: Any) -> Any:
    try:
        return holder.X
    except (KeyError, AttributeError):  # a backed file with no X
        return None
