"""The sheets of an Excel workbook, as text."""

import datetime
import zipfile
from pathlib import Path
from typing import Any

from ..errors import InputError
from .delimited import Row

WORKBOOK_SUFFIX = ".xlsx"
MAX_BYTES = 100_000_000
MAX_FIELDS = 5_000_000


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """The visible sheets that hold more than one row."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise _too_large(path)
    workbook = openpyxl.load_workbook(path, data_only=True)
    sheets = {sheet.title: _rows(sheet, path) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    filled = {title: rows for title, rows in sheets.items() if len(rows) > 1}
    if not filled:
        raise InputError(f"{path.name} holds no table: it needs a header and at least one row.")
    return filled


def _rows(sheet: Any, path: Path) -> list[Row]:
    if sheet.max_row * sheet.max_column > MAX_FIELDS:
        raise _too_large(path)
    rows = [list(map(_text, row)) for row in sheet.iter_rows(min_row=1, min_col=1, values_only=True)]
    for merged in sheet.merged_cells.ranges:  # a name that spans several rows belongs to each
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    used = [at for at in range(sheet.max_column) if any(row[at] for row in rows)]
    return [(number, [row[at] for at in used]) for number, row in enumerate(rows, 1) if any(row)]


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value).strip()


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path.name} is over the limit for workbooks, {MAX_BYTES / 1e6:g} MB unpacked or {MAX_FIELDS:,} fields in a "
        "sheet. Save its sheet as CSV."
    )
