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


def read_10x_h5(file: h5py.File) -> ad.AnnData:
    if "matrix/features" in file:
        return _read_group(file["matrix"], _features(file["matrix/features"]))
    # Cell Ranger 2 kept each genome apart; later versions list all genes together, and so do we.
    genomes = {name: _read_group(file[name], _genes(file[name])) for name in matrix_groups(file)}
    return ad.concat(genomes, axis="var", join="outer", label="genome")


def _read_group(group: h5py.Group, var: pd.DataFrame) -> ad.AnnData:
    obs = pd.DataFrame(index=_values(group["barcodes"]))
    if "filtered_barcodes" in group:
        obs["filtered_barcodes"] = group["filtered_barcodes"][()].astype(bool)
    parts = tuple(group[name][()] for name in ("data", "indices", "indptr"))
    counts = sparse.csr_matrix(parts, (len(obs), len(var)), dtype=np.float32)
    counts.check_format()
    return ad.AnnData(counts, obs, var)


def _features(group: h5py.Group) -> pd.DataFrame:
    """With the columns under scanpy's titles. In a matrix of probes, `id` is the probe's."""
    titles = {"id": "probe_ids" if "gene_id" in group else "gene_ids", "gene_id": "gene_ids"}
    titles["feature_type"] = "feature_types"
    names = [name for name in group if isinstance(group[name], h5py.Dataset) and name not in ("name", "_all_tag_keys")]
    names.sort(key=lambda name: titles.get(name) != "gene_ids")
    return pd.DataFrame({titles.get(name, name): _values(group[name]) for name in names}, _values(group["name"]))


def _genes(group: h5py.Group) -> pd.DataFrame:
    """CellBender's older files may have no ids."""
    var = pd.DataFrame(index=_values(group["gene_names"]))
    if "genes" in group and h5py.check_string_dtype(group["genes"].dtype):
        var["gene_ids"] = _values(group["genes"])
    return var


def _values(dataset: h5py.Dataset) -> np.ndarray:
    if not h5py.check_string_dtype(dataset.dtype):
        return dataset[()]
    return np.array([text.decode() for text in dataset[()].tolist()], object)  # h5py's asstr is slower
