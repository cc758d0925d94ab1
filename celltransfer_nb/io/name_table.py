"""A small table of names, such as `celltransfer match` writes and a person edits."""

from pathlib import Path

import pandas as pd

from ..errors import InputError
from .delimited import read_rows


def read_name_table(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """All as text, with empty fields missing."""
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    rows = pd.DataFrame([row for _, row in read_rows(path, encoding)[0]], dtype=object).fillna("")
    # The apostrophe is what kept a spreadsheet from running the name as a formula.
    rows = rows.apply(lambda column: column.str.strip().str.replace(r"^'(?=[=+\-@])", "", regex=True))
    table = rows[1:].set_axis(rows.iloc[0].str.lower().tolist(), axis=1).reset_index(drop=True)
    return table.mask(table == "")
