"""Labels from a table beside the matrix."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..prepare.notes import some
from .cell_names import Key, barcodes_in, best_key
from .delimited import from_header, is_title, split_lines
from .matrix_table import typed, unique_titles
from .workbooks import WORKBOOK_SUFFIX, read_sheets

_LEAST_OVERLAP = 0.2  # of the cells or of the rows; unrelated samples share a few barcodes by chance


def add_cell_table(obs: pd.DataFrame, path: Path, encoding: str | None) -> None:
    """Add the table's columns to `obs`. A cell that it does not name gets missing values."""
    is_workbook = path.suffix.lower() == WORKBOOK_SUFFIX
    columns = _read_workbook(path, obs.index) if is_workbook else _read_text(path, obs.index, encoding)
    is_lacking = columns.isna().all(axis=1).to_numpy()
    for title in columns.columns.intersection(obs.columns):
        n_lost = obs[title][is_lacking].count()
        if 2 * n_lost > obs[title].count():
            raise InputError(
                f"{path.name} has values for {(~is_lacking).sum():,} of {len(obs):,} cells, so its column {title!r} "
                f"would blank {n_lost:,} values that the cells already have. Give that column another title."
            )
    for title, values in columns.items():
        obs[title] = values.to_numpy()


def _read_workbook(path: Path, cells: pd.Index) -> pd.DataFrame:
    """Its only sheet, or the only one that names the cells."""
    sheets = read_sheets(path)
    tables = {title: _as_table([row for _, row in from_header(rows, path)]) for title, rows in sheets.items()}
    keys = {title: best_key(table, cells) for title, table in tables.items()}
    most = max(key.n_found if key else 0 for key in keys.values())
    naming = [title for title, key in keys.items() if key and key.n_found > _LEAST_OVERLAP * most] or list(sheets)
    if len(naming) > 1:
        raise InputError(
            f"Several sheets of {path.name} could hold the labels ({some(naming)}). "
            "Save the right one as CSV, or as a workbook of its own."
        )
    (title,) = naming
    if keys[title] is None and tables[title].shape[1] == 1:
        lines = {number: row[0] for number, row in sheets[title]}
        labels = _one_label_a_line([lines.get(number + 1, "") for number in range(max(lines))], cells)
        if labels is not None:
            return labels
    return _columns(tables[title], keys[title], cells, path.name)


def _read_text(path: Path, cells: pd.Index, encoding: str | None) -> pd.DataFrame:
    split, separator = split_lines(path, encoding)
    lines = list(split)
    rows = [row for _, row in from_header(lines, path)]
    table = _as_table(rows)
    key = best_key(table, cells)
    is_ragged = len({len(row) for _, row in lines if row}) > 1
    is_doubtful = separator == " " or (is_ragged and separator != "\t")
    if key is None and (table.shape[1] == 1 or (is_doubtful and not _is_numbered(table))):
        whole = ["\t".join(row).strip().rstrip(",;") for _, row in split_lines(path, encoding, "\t")[0]]
        is_quoted_table = any('"' in line for line in whole)
        if not is_quoted_table and (labels := _one_label_a_line(whole, cells)) is not None:
            return labels
    columns = _columns(table, key, cells, path.name)
    if separator == " " and _has_split_labels(rows):
        raise InputError(
            f"{path.name} has spaces both between its columns and inside its labels, or rows that are cut short. "
            "Save it as CSV or with tabs, with a row for each cell."
        )
    return columns


def _as_table(rows: list[list[str]]) -> pd.DataFrame:
    rows = [[field.strip() for field in row] for row in rows]
    table = pd.DataFrame(rows, dtype=object).fillna("")
    if len(rows[0]) + 1 == table.shape[1] and 2 * (table.iloc[1:, -1] != "").sum() > len(table):
        table.iloc[0] = ["", *rows[0]]  # R writes nothing above the row names
    return table.loc[:, (table != "").any()]


def _is_numbered(table: pd.DataFrame) -> bool:
    first = table.iloc[1:, 0]
    return bool(first.is_unique and first.str.isdigit().all())


def _has_split_labels(rows: list[list[str]]) -> bool:
    header, *body = ([*row[:-1], *filter(None, row[-1:])] for row in rows)
    widths = {len(row) for row in body}
    titles_the_names = header[0].lower() in ("cell", "cells", "cell_id", "barcode", "barcodes")
    return len(widths) > 1 or (titles_the_names and widths != {len(header)})


def _one_label_a_line(lines: list[str], cells: pd.Index) -> pd.DataFrame | None:
    """The labels, if there is one for each cell. A blank line is a cell with none, if the count then fits."""
    start = next((at for at, line in enumerate(lines[:10]) if is_title(line) and lines.count(line) == 1), 0)
    lines = lines[start:]  # what stands above the header is no label
    for entries in ("\n".join(lines).strip().split("\n"), list(filter(None, lines))):
        has_header = entries[0] not in entries[1:] and (is_title(entries[0]) or len(entries) > len(cells))
        labels = entries[int(has_header) :]
        names_other_cells = len(set(labels)) == len(labels) and not all(name.isdigit() for name in cells)
        if len(labels) == len(cells) and not names_other_cells:
            return typed(pd.DataFrame({entries[0] if has_header else "label": labels}, cells, dtype=object))
    return None


def _columns(table: pd.DataFrame, key: Key | None, cells: pd.Index, source: str) -> pd.DataFrame:
    """The table's columns, a row for each of `cells`."""
    if key is None:
        has_header = len(table) != len(cells) or any(map(is_title, table.iloc[0]))
    else:
        has_header = key.names[0] not in set(key.wanted)
    is_key = table.columns == (key.column if key else None)
    titles = table.iloc[0] if has_header else np.where(is_key, "", "label").tolist()
    body = table.iloc[int(has_header) :]
    columns = typed(body.set_axis(unique_titles(titles), axis=1).loc[:, ~is_key])
    if key is None:
        # Rows may stand for cells in order, but not if they name other cells.
        naming = [title for title, values in columns.items() if values.dtype == object and values.is_unique]
        if len(body) != len(cells) or (naming and not all(name.isdigit() for name in cells)):
            raise _mismatch(f"No column of {source}", "names the matrix's", body, cells)
        return columns.set_axis(cells)
    if key.n_found < _LEAST_OVERLAP * min(cells.nunique(), len(body)):
        raise _mismatch(source, f"names only {key.n_found:,} of the matrix's", body, cells)
    names, wanted = key.names[int(has_header) :], pd.Index(key.wanted)
    if not np.array_equal(names, wanted):
        columns = columns.set_axis(names)[~body.duplicated().to_numpy()]
        columns = columns[columns.index.isin(wanted)]
        if columns.index.has_duplicates or wanted.has_duplicates:
            repeated = [*columns.index[columns.index.duplicated()], *cells[wanted.duplicated()]]
            raise InputError(
                f"Cell names repeat ({some(repeated, 3)}), so the rows of {source} cannot be matched by name. "
                "List the cells in the matrix's order, or make their names unique."
            )
        columns = columns.reindex(wanted)
    return columns.set_axis(cells)


def _mismatch(subject: str, what: str, body: pd.DataFrame, cells: pd.Index) -> InputError:
    remedy = "Check that it is this sample's table, and give it a column of the same cell names."
    if 2 * len(barcodes_in(cells) & barcodes_in(pd.Series(body.to_numpy().ravel()))) > min(len(cells), len(body)):
        remedy = "The barcodes agree, but not which sample they are from. Give both the same prefixes and suffixes."
    return InputError(
        f"{subject} ({len(body):,} rows, such as {some(body.iloc[0], 3)}) {what} {len(cells):,} cells "
        f"({some(cells, 3)}). {remedy}"
    )
