"""Writing results."""

import os
import re
import warnings
from pathlib import Path

import anndata as ad
import pandas as pd

from ..prepare.lazy import in_memory
from .containers import write_h5ad, write_zarr
from .output import check_output

TABLE_SUFFIXES = (".csv", ".tsv")
OUTPUT_SUFFIXES = (".h5ad", ".zarr", *TABLE_SUFFIXES)
PAGE_SUFFIXES = (".html", ".htm")


def write(adata: ad.AnnData, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Save everything as h5ad or zarr, or the table of cells (``obs``) as CSV or TSV, by the name's ending.

    The file appears whole or not at all. One that exists is replaced only with ``overwrite=True``. In a table, text
    that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    output = check_output(path, OUTPUT_SUFFIXES, overwrite=overwrite)
    suffix = output.path.suffix.lower()
    with output.writing() as draft:
        if suffix in TABLE_SUFFIXES:
            write_table(in_memory(adata.obs).rename_axis(None).reset_index(names="cell", allow_duplicates=True), draft)
        else:
            with warnings.catch_warnings(action="ignore"):
                (write_h5ad if suffix == ".h5ad" else write_zarr)(adata, draft)


def write_table(table: pd.DataFrame, draft: Path) -> None:
    separator = "," if draft.suffix.lower() == ".csv" else "\t"
    # The byte-order mark tells Excel that accents are UTF-8.
    spreadsheet_safe(table).to_csv(draft, sep=separator, index=False, encoding="utf-8-sig")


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
