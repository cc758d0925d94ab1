"""Reading the files that users bring."""

import os
import warnings
from collections.abc import Collection
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

import anndata as ad
import h5py
import zarr

from ..errors import InputError, InputWarning
from ..prepare.lazy import loaded
from .archives import ARCHIVE_SUFFIXES
from .cell_table import add_cell_table
from .delimited import OPENERS, TABLE_SUFFIXES, suffix_of
from .faults import reading
from .folders import is_matrix_folder, is_zarr
from .gene_lists import MissingGenes
from .h5ad_zarr import open_store
from .joining import join_samples
from .loom import read_loom
from .matrix_table import read_matrix_table
from .mtx import is_mtx, read_mtx
from .r_data import R_SUFFIXES, read_r_file
from .sample_sheet import is_sample_sheet
from .samples import (
    Place,
    Sample,
    Several,
    listed_files,
    matrices_at,
    samples_of_folder,
    samples_of_list,
    samples_of_sheet,
)
from .tenx import matrix_groups, read_10x_h5
from .workbooks import WORKBOOK_SUFFIX
from .zarr_chunks import check_chunks

LARGE_FILE = 100_000_000
SHEET_SUFFIXES = (*TABLE_SUFFIXES, WORKBOOK_SUFFIX)  # tables of labels, names or markers
MATRIX_SUFFIXES = (".h5ad", ".zarr", ".h5", ".hdf5", ".loom", ".mtx", *R_SUFFIXES, *ARCHIVE_SUFFIXES, *TABLE_SUFFIXES)
_ADVICE = {
    **dict.fromkeys([".qs", ".qs2", ".h5seurat"], "cannot be opened. In R, load it and save it with saveRDS."),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "is a workbook. Save its sheet as CSV."),
    **dict.fromkeys([".7z", ".rar"], "is an archive that cannot be opened. Unpack it first."),
    ".h5mu": "holds several modalities. Write its RNA part as h5ad: mdata['rna'].write_h5ad('cells.h5ad').",
}
FORMATS = "h5ad, zarr, 10x h5, an mtx folder, rds, loom, CSV or TSV"


def read(
    path: Place | Several,
    *,
    labels: str | os.PathLike[str] | None = None,
    backed: bool = False,
    genes_in: Literal["rows", "columns"] | None = None,
    annotations: Collection[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    missing_genes: MissingGenes = "drop",
) -> ad.AnnData:
    """Open h5ad, zarr, 10x h5, an mtx folder, Seurat's or Bioconductor's rds or RData, loom, CSV or TSV.

    Parameters
    ----------
    path
        The file or folder, or a zip or tar archive of it. Tables may be compressed (``.gz``, ``.bz2``, ``.xz``).
        Several samples become one AnnData with the columns ``sample`` and ``barcode``: give their folder or archive,
        a list, a mapping from your names for them, or a sample sheet with the columns sample, path and condition.
    labels
        A CSV, TSV or xlsx table with a row per cell. Its columns are added to ``obs``, matched by cell name.
    backed
        Leave the matrices of an h5ad or zarr file on disk, to be read a block at a time. Several samples
        are joined in a temporary file.
    genes_in
        Whether the genes of a table or an mtx file are its rows or its columns. By default their names tell.
    annotations
        Titles of a table's columns or rows that hold numbers but not expression. Text is found by itself, and so
        are usual titles such as ``cluster``.
    decimal
        A table's decimal mark, where its values do not show it.
    encoding
        A table's encoding, if it is none of UTF-8, UTF-16 and Windows-1252.
    missing_genes
        What to do with a gene that only some samples list: ``"drop"`` it, with a warning, or count it as ``"zero"``
        in the others.
    """
    named = [annotations] if isinstance(annotations, str) else annotations
    options: dict[str, Any] = {"genes_in": genes_in, "decimal": decimal, "encoding": encoding, "annotations": named}
    with ExitStack() as temporary:
        first, *_ = samples = _samples_at(path, temporary, encoding)
        if first.name:
            open_one = partial(_read_sample, backed=backed, **options)
            adata = join_samples(samples, open_one, missing_genes=missing_genes, on_disk=backed)
        else:
            adata = _read_file(cast(Path, first.source), backed=backed and not first.is_temporary, **options)
    if labels is not None:
        table = _existing(labels, _ADVICE.keys() - {WORKBOOK_SUFFIX})
        with reading(table):
            add_cell_table(adata.obs, table, encoding)
    return adata


def is_readable(path: Path) -> bool:
    """Whether `read` would try this file or folder, by its name alone."""
    return is_zarr(path) or is_matrix_folder(path) if path.is_dir() else suffix_of(path) in MATRIX_SUFFIXES


def holds_cells(path: Path) -> bool:
    """Whether to open this as cells and not as a saved model, which may have any name."""
    path = path.expanduser()
    if not path.is_file() or h5py.is_hdf5(path):
        return True
    return not begins_as_model(path) and suffix_of(path) in (*MATRIX_SUFFIXES, *_ADVICE)


def begins_as_model(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"  # safetensors: the header's length in eight bytes, then JSON


def is_large(path: Path) -> bool:
    """Whether its matrices are better left on disk. Compressed, they can take five times the file's size."""
    path = path.expanduser()
    files = path.rglob("*") if is_zarr(path) else [path]
    return sum(file.stat().st_size for file in files if file.is_file()) > LARGE_FILE


def _existing(given: str | os.PathLike[str], refused: Collection[str]) -> Path:
    path = Path(given).expanduser()
    if not path.exists():
        raise InputError(f"There is no file or folder {str(given)!r}. Check the name and the current folder.")
    if path.is_file() and suffix_of(path) in refused:
        raise InputError(f"{path.name} {_ADVICE[suffix_of(path)]}")
    return path


def _samples_at(given: Place | Several, temporary: ExitStack, encoding: str | None) -> list[Sample]:
    """One with no name, if this is a single sample's file or folder."""
    if not isinstance(given, str | os.PathLike):
        return samples_of_list(given)
    if is_sample_sheet(sheet := Path(given).expanduser(), encoding):
        return samples_of_sheet(sheet, encoding)
    path = _existing(given, _ADVICE)
    found, is_temporary = matrices_at(path, temporary)
    if len(found) > 1:
        return samples_of_folder(found, path)
    return [Sample("", file, is_temporary=is_temporary) for file in found.values()]


def _read_sample(path: Path, *, backed: bool, **table: Any) -> ad.AnnData:
    """One of a study's. A large file is left on disk, since its rows are only copied."""
    with ExitStack() as temporary:
        found, is_temporary = matrices_at(_existing(path, _ADVICE), temporary)
        if len(found) > 1:
            raise InputError(f"{path.name} holds several samples or matrices ({listed_files(found)}). List each one.")
        (file,) = found.values()
        return _read_file(file, backed=backed and is_large(file) and not is_temporary, **table)


def _read_file(file: Path, *, backed: bool, **table: Any) -> ad.AnnData:
    with reading(file):
        doubt = check_chunks(file, zarr.open_group(file, mode="r")) if is_zarr(file) else None
        if file.is_file() and is_mtx(file):
            adata = read_mtx(file, table["genes_in"], table["encoding"])
        elif file.is_file() and suffix_of(file) in TABLE_SUFFIXES:
            adata = read_matrix_table(file, **table)
        else:
            adata = _read_binary(file, backed)
    if doubt:
        warnings.warn(doubt, InputWarning, stacklevel=3)
    return adata


def _read_binary(path: Path, backed: bool) -> ad.AnnData:
    if is_zarr(path):
        root = zarr.open_group(path, mode="r")
        if "obs" not in root or "var" not in root:
            raise InputError(f"{path.name} is a zarr store, but not of an AnnData: it has no obs or no var.")
        adata = open_store(root) if backed and "encoding-type" in root.attrs else ad.read_zarr(root)
        adata.uns = loaded(adata.uns)
        return adata
    if suffix_of(path) in R_SUFFIXES:
        return read_r_file(path)
    if path.suffix.lower() in OPENERS:
        raise InputError(f"{path.name} is compressed. Unpack it first.")
    if begins_as_model(path):
        raise InputError(f"{path.name} is a saved model, and holds no cells. It can only stand for a reference.")
    if not h5py.is_hdf5(path):
        raise InputError(f"{path.name} is not in a format that can be read, whatever its name. Supply {FORMATS}.")
    # What an HDF5 file holds counts for more than its name: .h5 is used for all three kinds.
    with h5py.File(path, "r") as file:
        if "obs" in file and "var" in file:
            return open_store(h5py.File(path, "r")) if backed and "encoding-type" in file.attrs else ad.read_h5ad(path)
        if "row_attrs" in file:
            return read_loom(file)
        if matrix_groups(file):
            return read_10x_h5(file)
    raise InputError(f"{path.name} is an HDF5 file, but holds no cells that can be read. Supply {FORMATS}.")
