"""Small files of names that a person edits: the table of `celltransfer match`, and marker lists."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..prepare.notes import some
from .delimited import SEPARATORS, Row, from_header, read_rows
from .faults import reading
from .workbooks import WORKBOOK_SUFFIX, read_sheets


def read_name_table(path: Path, encoding: str | None = None, separators: str = SEPARATORS) -> pd.DataFrame:
    """All as text, with empty fields missing."""
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    with reading(path):
        is_workbook = path.suffix.lower() == WORKBOOK_SUFFIX
        found = _only_sheet(path) if is_workbook else read_rows(path, encoding, separators)[0]
        header, *rows = (row for _, row in found)
    if all(len(row) == len(header) + 1 for row in rows):  # R writes nothing above the row names
        header = ["", *header]
    width = max(map(len, [header, *rows]))
    fields = pd.DataFrame([[*row, *[""] * (width - len(row))] for row in (header, *rows)], dtype=object).fillna("")
    # The apostrophe is what kept a spreadsheet from running the name as a formula.
    fields = fields.apply(lambda column: column.str.strip().str.replace(r"^'(?=[=+\-@])", "", regex=True))
    table = fields[1:].set_axis(fields.iloc[0].tolist(), axis=1).reset_index(drop=True)
    return table.mask(table == "")


def read_marker_file(path: Path, encoding: str | None = None) -> Any:
    """A table, or what a JSON file holds."""
    if path.suffix.lower() != ".json":
        return read_name_table(path, encoding)
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f'{path} should hold marker lists, such as {{"B": ["MS4A1", "CD79A"]}}. {error}') from error


def _only_sheet(path: Path) -> Iterator[Row]:
    sheets = read_sheets(path)
    if len(sheets) > 1:
        raise InputError(
            f"{path.name} has several sheets ({some(sheets)}). Save the right one as CSV, or as a workbook of its own."
        )
    (rows,) = sheets.values()
    return from_header(rows, path)
