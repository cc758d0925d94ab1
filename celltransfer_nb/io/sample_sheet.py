"""A table with a row for each sample: where its cells are, and what is known of it."""

import itertools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..prepare.notes import some
from .delimited import TABLE_SUFFIXES, split_lines, suffix_of
from .faults import reading
from .name_table import read_name_table
from .workbooks import WORKBOOK_SUFFIX, read_sheets

SAMPLE, PATH = "sample", "path"
_SEPARATORS = "\t;,|"  # paths and conditions hold spaces
_HEAD_ROWS, _MAX_COLUMNS = 20, 100
_CONDITION_TITLES = ("condition", "conditions", "treatment", "group", "genotype", "disease", "status")  # best first
_TITLES = {
    SAMPLE: re.compile(r"sample(s|id|name)?"),
    PATH: re.compile(r"(file|folder|matrix|sample)?(path|folder|dir|directory|file|filename)s?"),
}


def is_sample_sheet(path: Path, encoding: str | None = None) -> bool:
    """Whether a table names files or folders. Only its first rows are looked at."""
    if not path.is_file() or suffix_of(path) not in (*TABLE_SUFFIXES, WORKBOOK_SUFFIX):
        return False
    rows = [[field.strip() for field in row] for row in _head(path, encoding)]
    if not rows or max(map(len, rows)) > _MAX_COLUMNS:
        return False
    if all(len(row) == 1 for row in rows) and any(_exists(path, row[0]) for row in rows):
        return True
    for at, titles in enumerate(rows):
        for column, role in enumerate(map(_role, titles)):
            below = [row[column] for row in rows[at + 1 :] if role and column < len(row) and row[column]]
            is_text = not all(re.fullmatch(r"[-+\d.,e]+", field) for field in below)  # a fly gene is called path
            if (role == PATH and is_text) or (role == SAMPLE and _name_files(path, below)):
                return True
    return False


def read_sample_sheet(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """Text columns, among them `PATH` as paths that exist, and `SAMPLE` if the sheet names its samples."""
    table = read_name_table(path, encoding, _SEPARATORS)
    if table.shape[1] == 1 and not _role(table.columns[0]):  # a plain list, with no header
        table = pd.DataFrame({PATH: [table.columns[0], *table.iloc[:, 0]]})
    table = table.loc[:, (table.columns != "") & table.notna().any().to_numpy()]
    titles = pd.Index([_role(title) or title for title in table.columns])
    if titles.has_duplicates:
        repeated = table.columns[titles.duplicated(keep=False)]
        raise InputError(f"The columns {some(repeated)} of {path.name} mean the same. Give all but one another title.")
    table = table.set_axis(titles, axis=1)
    if PATH not in table and SAMPLE not in table:
        raise InputError(f"{path.name} has no column of files. Give it the columns sample, path and condition.")
    for title in table.columns.intersection([SAMPLE, PATH]):
        if table[title].hasnans:
            row = table[table[title].isna()].iloc[0].dropna()
            raise InputError(f"The row {some(row, 3)} of {path.name} has no {title}. Fill it in, or delete the row.")
    places = table[PATH if PATH in table else SAMPLE]
    if lost := [place for place in places if not _exists(path, place)]:
        raise InputError(
            f"{path.name} names files or folders that do not exist: {some(lost)}. "
            "Give each sample's path in a column called path, in full or from the sheet's own folder."
        )
    if condition := condition_title(table.columns):
        _check_spelling(table[condition].dropna().drop_duplicates(), path)
    return table.assign(**{PATH: [_located(path, place) for place in places]})


def condition_title(titles: Iterable[str]) -> str:
    """Which of a sheet's columns holds the conditions, or "" if none does."""
    known = {title.lower(): title for title in titles}
    return next((known[word] for word in _CONDITION_TITLES if word in known), "")


def _check_spelling(conditions: pd.Series, path: Path) -> None:
    """A slip of the keyboard would make one more group in the test."""
    plain = conditions.str.normalize("NFKC").str.casefold().str.rstrip(". ")
    if len(alike := conditions[plain.duplicated(keep=False)]):
        raise InputError(
            f"The conditions {some(alike)} of {path.name} look alike. Spell them the same, or make them differ more."
        )


def _head(path: Path, encoding: str | None) -> list[list[str]]:
    """Nothing for a file that cannot be read as a sheet. The reader of counts then says what is wrong with it."""
    with suppress(InputError), reading(path):
        if suffix_of(path) == WORKBOOK_SUFFIX:
            lines = itertools.chain(*read_sheets(path).values())
        else:
            lines = itertools.chain(split_lines(path, encoding, _SEPARATORS)[0])
        return list(itertools.islice((row for _, row in lines if row), _HEAD_ROWS))
    return []


def _role(title: str) -> str | None:
    word = re.sub(r"[\W_]", "", title.lower())
    return next((role for role, pattern in _TITLES.items() if pattern.fullmatch(word)), None)


def _name_files(sheet: Path, names: list[str]) -> bool:
    """A table of counts may have a column of samples too, but there the names repeat."""
    return len(set(names)) == len(names) and any(_exists(sheet, name) for name in names)


def _located(sheet: Path, place: str) -> Path:
    return sheet.parent / os.path.expanduser(place.replace("\\", "/"))  # noqa: PTH111 (Path's raises on ~typo)


def _exists(sheet: Path, place: str) -> bool:
    return bool(place) and os.path.exists(_located(sheet, place))  # noqa: PTH110 (Path's raises on a long name)
