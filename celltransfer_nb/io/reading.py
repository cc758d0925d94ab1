"""Reading the files that users bring."""

import os
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import anndata as ad
import h5py
import zarr

from ..errors import InputError, InputWarning
from ..prepare.lazy import loaded
from .cell_table import add_cell_table
from .delimited import OPENERS
from .faults import reading
from .h5ad_zarr import open_store
from .loom import read_loom
from .matrix_table import read_matrix_table
from .r_data import R_SUFFIXES, read_r_file
from .tenx import matrices_in, read_10x_h5, read_10x_mtx
from .zarr_chunks import check_chunks

LARGE_FILE = 100_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
MATRIX_SUFFIXES = (".h5ad", ".zarr", ".h5", ".hdf5", ".loom", ".mtx", *R_SUFFIXES, *TABLE_SUFFIXES)
_ADVICE = {
    **dict.fromkeys([".qs", ".qs2", ".h5seurat"], "cannot be opened. In R, load it and save it with saveRDS."),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "is a workbook. Save its sheet as CSV."),
    **dict.fromkeys([".zip", ".tar", ".tgz"], "is an archive. Unpack it first."),
    ".h5mu": "holds several modalities. Write its RNA part as h5ad: mdata['rna'].write_h5ad('cells.h5ad').",
}
_FORMATS = "h5ad, zarr, 10x h5, a 10x mtx folder, loom, CSV or TSV"


def read(
    path: str | os.PathLike[str],
    *,
    labels: str | os.PathLike[str] | None = None,
    backed: bool = False,
    genes_in: Literal["rows", "columns"] | None = None,
    annotations: Collection[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
) -> ad.AnnData:
    """Open h5ad, zarr, 10x h5, a 10x mtx folder, loom, CSV or TSV.

    Parameters
    ----------
    path
        The file or folder. Tables may be compressed (``.gz``, ``.bz2``, ``.xz``).
    labels
        A CSV or TSV table with a row per cell. Its columns are added to ``obs``, matched by cell name.
    backed
        Leave the matrices of an h5ad or zarr file on disk, to be read a block at a time.
    genes_in
        Whether a table's genes are its rows or its columns. By default their names tell.
    annotations
        Titles of a table's columns or rows that hold numbers but not expression. Text is found by itself, and so
        are usual titles such as ``cluster``.
    decimal
        A table's decimal mark, where its values do not show it.
    encoding
        A table's encoding, if it is none of UTF-8, UTF-16 and Windows-1252.
    """
    path = _existing(path)
    with reading(path):
        doubt = check_chunks(path, zarr.open_group(path, mode="r")) if is_zarr(path) else None
        if suffix_of(path) in TABLE_SUFFIXES and path.is_file():
            named = [annotations] if isinstance(annotations, str) else annotations
            adata = read_matrix_table(path, genes_in=genes_in, decimal=decimal, encoding=encoding, annotations=named)
        else:
            adata = _read_binary(path, backed)
    if doubt:
        warnings.warn(doubt, InputWarning, stacklevel=2)
    if labels is not None:
        table = _existing(labels)
        with reading(table):
            add_cell_table(adata.obs, table, encoding)
    return adata


def suffix_of(path: Path) -> str:
    """The ending that names the format, under any that names a compression."""
    return (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()


def is_readable(path: Path) -> bool:
    """Whether `read` would try this file or folder, by its name alone."""
    return is_zarr(path) or bool(matrices_in(path)) if path.is_dir() else suffix_of(path) in MATRIX_SUFFIXES


def holds_cells(path: Path) -> bool:
    """Whether to open this as cells and not as a saved model, which may have any name."""
    path = path.expanduser()
    if not path.is_file() or h5py.is_hdf5(path):
        return True
    with path.open("rb") as file:
        is_model = file.read(9)[4:] == b"\0\0\0\0{"  # safetensors: the header's length in eight bytes, then JSON
    return not is_model and suffix_of(path) in (*MATRIX_SUFFIXES, *_ADVICE)


def is_large(path: Path) -> bool:
    """Whether its matrices are better left on disk. Compressed, they can take five times the file's size."""
    path = path.expanduser()
    files = path.rglob("*") if is_zarr(path) else [path]
    return sum(file.stat().st_size for file in files if file.is_file()) > LARGE_FILE


def is_zarr(path: Path) -> bool:
    return (path / ".zgroup").exists() or (path / "zarr.json").exists()


def _existing(given: str | os.PathLike[str]) -> Path:
    path = Path(given).expanduser()
    if not path.exists():
        raise InputError(f"There is no file or folder {str(given)!r}. Check the name and the current folder.")
    if path.is_file() and (advice := _ADVICE.get(suffix_of(path))):
        raise InputError(f"{path.name} {advice}")
    return path


def _read_binary(path: Path, backed: bool) -> ad.AnnData:
    if is_zarr(path):
        root = zarr.open_group(path, mode="r")
        if "obs" not in root or "var" not in root:
            raise InputError(f"{path.name} is a zarr store, but not of an AnnData: it has no obs or no var.")
        adata = open_store(root) if backed and "encoding-type" in root.attrs else ad.read_zarr(root)
        adata.uns = loaded(adata.uns)
        return adata
    if path.is_dir() or suffix_of(path) == ".mtx":
        return read_10x_mtx(path)
    if suffix_of(path) in R_SUFFIXES:
        return read_r_file(path)
    if path.suffix.lower() in OPENERS:
        raise InputError(f"{path.name} is compressed. Unpack it first.")
    if not h5py.is_hdf5(path):
        raise InputError(f"{path.name} is not in a format that can be read, whatever its name. Supply {_FORMATS}.")
    # What an HDF5 file holds counts for more than its name: .h5 is used for all three kinds.
    with h5py.File(path, "r") as file:
        if "obs" in file and "var" in file:
            return open_store(h5py.File(path, "r")) if backed and "encoding-type" in file.attrs else ad.read_h5ad(path)
        if "row_attrs" in file:
            return read_loom(file)
        if len(file) and ("matrix/barcodes" in file or all(f"{genome}/barcodes" in file for genome in file)):
            return read_10x_h5(path, file)
    raise InputError(f"{path.name} is an HDF5 file, but holds no cells that can be read. Supply {_FORMATS}.")
