"""A text file beside a Matrix Market file, as the list of its genes or of its cells."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from ..prepare.genes.symbols import known_share
from .delimited import is_title, split_lines
from .matrix_table import typed, unique_titles

Role = Literal["genes", "cells"]

_MAX_COLUMNS = 1000  # anything wider is a table of values
_ROLE_WORD = re.compile(r"(?P<genes>gene|feature|symbol)|(?P<cells>barcode|cell)", re.IGNORECASE)
_GENE_ID = re.compile(r"ENS[A-Z]*G\d|FBgn\d|WBGene\d|AT\dG\d{5}")
_BARCODE = re.compile(r"[ACGT]{8}")
_WELL = re.compile(r"[A-Pa-p]\d+")
_SYMBOL_TITLE = re.compile(r"(gene|feature)?[._ ]?(short[._ ])?(symbol|name)s?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class NameList:
    path: Path
    rows: pd.DataFrame
    has_header: bool

    @cached_property
    def role(self) -> Role | None:
        """By its names; for those of an unfamiliar species or platform, by its titles or its file's name."""
        for _, values in self.rows.iloc[:, :2].items():
            names = values[:: 1 + len(values) // 200]
            if names.nunique() <= len(names) / 2:
                continue
            if names.str.contains(_BARCODE).mean() > 0.5:
                return "cells"
            is_plate = names.str.fullmatch(_WELL).all()  # C3 and F2 are genes too
            if (known_share(names.tolist()) > 0.5 and not is_plate) or names.str.contains(_GENE_ID).mean() > 0.3:
                return "genes"
        return role_in(self.path.name) or role_in(str(self.rows.columns[0]))

    def as_cells(self) -> pd.DataFrame:
        columns = typed(self.rows.iloc[:, 1:]) if self.has_header else self.rows[[]]
        return columns.set_axis(self.rows.iloc[:, 0].tolist())

    def as_genes(self) -> pd.DataFrame:
        if self.has_header:
            title = next(filter(_SYMBOL_TITLE.fullmatch, self.rows.columns), self.rows.columns[0])
            return self.rows.drop(columns=title).set_axis(self.rows[title].tolist())
        # Cell Ranger's columns are ids, names and kinds. Other tools leave out the ids.
        rows = self.rows.set_axis(range(self.rows.shape[1]), axis=1)
        if rows.shape[1] == 1 or rows[1].isin(["Gene Expression"]).any():
            rows = pd.concat([rows[0], rows], axis=1, ignore_index=True)
        var = rows.rename(columns={0: "gene_ids", 2: "feature_types"}).filter(["gene_ids", "feature_types"])
        return var.set_axis(rows[1].tolist())


def role_in(name: str) -> Role | None:
    """The last such word decides, as in cells_x_genes.barcodes.txt."""
    matches = list(_ROLE_WORD.finditer(name))
    if not matches:
        return None
    return "genes" if matches[-1]["genes"] else "cells"


def read_name_list(path: Path, longest: int, encoding: str | None) -> NameList | None:
    """None for a file that is no list, or is far longer than `longest`."""
    rows = _rows(path, encoding, "\t,;", 2 * longest + 2)
    if rows and '"' in rows[-1][0]:  # R's write.table puts spaces between quoted fields
        rows = _rows(path, encoding, " ", 2 * longest + 2)
    if not rows or len(rows) == 2 * longest + 2:
        return None
    first, second = rows[0], rows[min(1, len(rows) - 1)]
    if len(first) + 1 == len(second):  # R writes nothing above the row names
        rows[0] = first = ["", *first]
    has_header = first[0] == "" or any(is_title(field) and field not in second for field in first)
    has_header |= first == ["0"] and not second[0].isdigit()  # pandas' title for a column that has none
    table = pd.DataFrame(rows, dtype=object).fillna("")
    if has_header:
        table = table[1:].set_axis(unique_titles(table.iloc[0]), axis=1)
    numbers = pd.to_numeric(table.iloc[:, 0], errors="coerce")
    if table.shape[1] > 1 and numbers.min() <= 1 and (numbers.diff()[1:] == 1).all() and _has_names(table.iloc[:, 1]):
        table = table.iloc[:, 1:]
    return NameList(path, table.reset_index(drop=True), has_header)


def _has_names(values: pd.Series) -> bool:
    return values.nunique() > len(values) / 2


def _rows(path: Path, encoding: str | None, separators: str, limit: int) -> list[list[str]]:
    filled = (row for _, row in split_lines(path, encoding, separators)[0] if any(row))
    narrow = itertools.takewhile(lambda row: len(row) <= _MAX_COLUMNS, filled)
    return [[field.strip() for field in row] for row in itertools.islice(narrow, limit)]
