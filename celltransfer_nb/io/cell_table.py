"""Labels from a table beside the matrix."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..prepare.genes.symbols import fold
from ..prepare.notes import some
from .delimited import read_rows
from .matrix_table import typed, unique_titles


def read_cell_table(path: Path, cells: pd.Index, encoding: str | None) -> pd.DataFrame:
    """The table's columns, a row for each of `cells`. A cell that it does not name gets missing values."""
    rows = [[field.strip() for field in row] for _, row in read_rows(path, encoding)[0]]
    table = pd.DataFrame(rows, dtype=object).fillna("")
    if len(rows[0]) + 1 == table.shape[1] and 2 * (table.iloc[1:, -1] != "").sum() > len(table):
        table.iloc[0] = ["", *rows[0]]  # R writes nothing above the row names
    table = table.loc[:, (table != "").any()]
    key, names, wanted = _best_key(table, cells)
    has_header = names[0] not in set(wanted) if key is not None else len(table) != len(cells)
    untitled = ["" if column == key else "label" for column in table]
    titles = table.iloc[0] if has_header else untitled
    body = table.iloc[int(has_header) :]
    columns = typed(body.set_axis(unique_titles(titles), axis=1).loc[:, table.columns != key])
    names = names[int(has_header) :]
    if key is None:
        # Rows may stand for cells in order, but not if they name other cells.
        naming = [title for title, values in columns.items() if values.dtype == object and values.is_unique]
        if len(body) != len(cells) or (naming and not all(name.isdigit() for name in cells)):
            raise InputError(
                f"No column of {path.name} ({len(body):,} rows, such as {some(body.iloc[0], 3)}) names the matrix's "
                f"{len(cells):,} cells ({some(cells, 3)}). Give the table a column of the same cell names."
            )
    elif not np.array_equal(names, wanted):
        columns = columns.set_axis(names)[~body.duplicated().to_numpy()]
        columns = columns[columns.index.isin(wanted)]
        if columns.index.has_duplicates or pd.Index(wanted).has_duplicates:
            repeated = [*columns.index[columns.index.duplicated()], *cells[pd.Index(wanted).duplicated()]]
            raise InputError(
                f"Cell names repeat ({some(repeated, 3)}), so the rows of {path.name} cannot be matched by name. "
                "List the cells in the matrix's order, or make their names unique."
            )
        columns = columns.reindex(wanted)
    return columns.set_axis(cells)


def _best_key(table: pd.DataFrame, cells: pd.Index) -> tuple[int | None, np.ndarray, np.ndarray]:
    """The column that names the most cells, with its names and the cells' in the spelling in which they agree."""
    best: tuple[int | None, np.ndarray, np.ndarray] = None, np.empty(0), np.empty(0)
    most = 0
    candidates = [column for column, values in table.items() if values.nunique() > len(values) / 4]
    for spell in (pd.Series.to_numpy, _loosely, _without_suffix):
        wanted = spell(cells.to_series().astype(object))
        for column in candidates:
            names = spell(table[column])
            n_found = len(set(wanted) & set(names))
            # Row numbers and small counts meet by chance, so numbers must name nearly every cell.
            if n_found > most and (n_found > 0.9 * len(cells) or not all(name.isdigit() for name in wanted)):
                best, most = (column, names, wanted), n_found
        if most == cells.nunique():
            break
    return best


def _loosely(names: pd.Series) -> np.ndarray:
    """R writes the barcode AAAC-1 as AAAC.1, and 10X_1 as X10X_1."""
    return fold(names.str.replace(r"^X(?=\d)", "", regex=True).str.replace(r"\s", "-", regex=True).tolist())


def _without_suffix(names: pd.Series) -> np.ndarray:
    return _loosely(names.str.replace(r"(?<=[ACGT]{8})[-.]1$", "", regex=True))
