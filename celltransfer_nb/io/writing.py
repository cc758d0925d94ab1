"""Writing results."""

import os
import re
import warnings
from collections.abc import Collection
from pathlib import Path

import anndata as ad
import pandas as pd

from ..errors import InputError
from ..prepare.lazy import in_memory
from .atomic import replacing
from .containers import write_h5ad, write_zarr
from .reading import is_zarr

TABLE_SUFFIXES = (".csv", ".tsv")
OUTPUT_SUFFIXES = (".h5ad", ".zarr", *TABLE_SUFFIXES)
PAGE_SUFFIXES = (".html", ".htm")


def write(adata: ad.AnnData, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Save everything as h5ad or zarr, or the table of cells (``obs``) as CSV or TSV, by the name's ending.

    The file appears whole or not at all. One that exists is replaced only with ``overwrite=True``. In a table, text
    that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    suffix = check_output(path, OUTPUT_SUFFIXES, overwrite=overwrite).suffix.lower()
    if suffix in TABLE_SUFFIXES:
        write_table(in_memory(adata.obs).rename_axis(None).reset_index(names="cell", allow_duplicates=True), path)
        return
    with replacing(path) as draft, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if suffix == ".h5ad":
            write_h5ad(adata, draft)
        else:
            write_zarr(adata, draft)


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    separator = "," if Path(path).suffix.lower() == ".csv" else "\t"
    with replacing(path) as draft:
        # The byte-order mark tells Excel that accents are UTF-8.
        spreadsheet_safe(table).to_csv(draft, sep=separator, index=False, encoding="utf-8-sig")


def check_output(path: str | os.PathLike[str], suffixes: Collection[str] = (), *, overwrite: bool) -> Path:
    """Refuse a place that cannot be written to, which is best known before a long job."""
    path = Path(path).expanduser()
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path.name}: the name must end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist or is read-only.")
    if path.is_dir() and not is_zarr(path):
        raise InputError(f"Cannot write {path}: it is a folder that holds something else. Choose another name.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with overwrite=True (--overwrite).")
    return path


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """A copy in which no title, name or value would run as a formula. Plain numbers such as -1 stay."""

    def safe(value: object) -> object:
        risky = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) and not re.fullmatch(r"-[\d.]+", value)
        return f"'{value}" if risky else value

    table = table.rename(index=safe, columns=safe)
    for at, (_, values) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(values):
            table.isetitem(at, values.map(safe, na_action="ignore"))
    return table
