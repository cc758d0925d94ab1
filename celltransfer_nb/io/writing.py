"""Writing results."""

import os
import re
import warnings
from pathlib import Path

import anndata as ad
import pandas as pd

from ..prepare.lazy import in_memory
from .containers import write_h5ad, write_zarr
from .label_table import full_table, short_table
from .output import check_output

TABLE_SUFFIXES = (".csv", ".tsv")
OUTPUT_SUFFIXES = (".h5ad", ".zarr", *TABLE_SUFFIXES)
LABELS_SUFFIXES = (".csv",)
PAGE_SUFFIXES = (".html", ".htm")


def write(
    adata: ad.AnnData,
    path: str | os.PathLike[str],
    *,
    labels_only: bool = False,
    key: str | None = None,
    overwrite: bool = False,
) -> None:
    """Save everything as h5ad or zarr, or the table of cells (``obs``) as CSV or TSV, by the name's ending.

    The file appears whole or not at all. In a table the label is the second column, and text that a spreadsheet would
    run as a formula gets an apostrophe in front.

    Parameters
    ----------
    adata
        The cells.
    path
        The file to write.
    labels_only
        Write a CSV of only the barcode and the label, for Loupe or Seurat.
    key
        Which labels a table leads with, if `annotate` was run with more than one ``key_added``. By default the
        rightmost in ``obs``.
    overwrite
        Replace a file that exists.
    """
    output = check_output(path, LABELS_SUFFIXES if labels_only else OUTPUT_SUFFIXES, overwrite=overwrite)
    suffix = output.path.suffix.lower()
    with output.writing() as draft:
        if labels_only:
            # With no byte-order mark, which other programs may take for part of the first title.
            write_table(short_table(in_memory(adata.obs), key), draft, encoding="utf-8")
        elif suffix in TABLE_SUFFIXES:
            write_table(full_table(in_memory(adata.obs), key), draft)
        else:
            write_container = write_h5ad if suffix == ".h5ad" else write_zarr
            with warnings.catch_warnings(action="ignore"):
                write_container(adata, draft)


def write_table(table: pd.DataFrame, draft: Path, encoding: str = "utf-8-sig") -> None:
    """The default encoding has a byte-order mark, which tells Excel that accents are UTF-8."""
    separator = "," if draft.suffix.lower() == ".csv" else "\t"
    spreadsheet_safe(table).to_csv(draft, sep=separator, index=False, encoding=encoding)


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
