"""Marker lists as a user gives them: in a mapping, or in one of the usual kinds of table."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from ...errors import InputError
from ...prepare.label_columns import MAX_TYPES
from ...prepare.missing import is_junk, is_unlabelled
from ...prepare.notes import some
from ...prepare.types.spelling import look

FORM = 'Give each type a few genes, as in {"B": ["MS4A1", "CD79A"], "NK": ["GNLY", "NKG7", "CD3E-"]}.'
# Titles of columns, without punctuation. Where a table has several, the earlier pattern wins.
_TYPE = ("cell(type|name)s?|celltypename", "types?|label|cluster", "class|source|names?")
_GENES = (
    "(marker|official)?(gene|marker|symbol)s?(symbol|name)?s?(more1)?|positive(marker|gene)?s?",
    "features?|target",
)
_ABSENT_GENES = ("genesymbolmore2|(negative|absent)(marker|gene)?s?",)
_SIGN = ("sign|direction|expressed", "weight|(avg)?log2?(fc|foldchanges?)")
_TISSUE = ("tissue(type)?|organ",)
_SIGNS = dict.fromkeys(["+", "up", "pos", "positive", "present", "true", "yes"], 1) | dict.fromkeys(
    ["-", "down", "neg", "negative", "absent", "false", "no"], -1
)


class Marker(NamedTuple):
    type: str
    gene: str
    sign: int  # -1 for a gene that the type must lack


def are_markers(given: Any) -> bool:
    """Whether this is one set of marker lists, and not several references by name."""
    if not isinstance(given, Mapping):
        return isinstance(given, pd.DataFrame)
    return len(given) > 0 and all(map(_is_gene_list, given.values()))


def read_markers(given: Any) -> list[Marker]:
    """Raises InputError if they are in no known form, or contradict themselves."""
    if not isinstance(given, Mapping | pd.DataFrame):
        raise InputError(FORM)
    listed = list(_in_table(given) if isinstance(given, pd.DataFrame) else _in_mapping(given))
    markers = list(dict.fromkeys(marker for entry in listed for marker in _markers_of(*entry)))
    types = list(dict.fromkeys(look(name) for name, _, _ in listed))
    if not 2 <= len(types) <= MAX_TYPES:
        raise InputError(f"Marker lists need from 2 to {MAX_TYPES:,} types, and these have {len(types):,}. {FORM}")
    if no_types := [name for name in types if is_unlabelled(name) or is_junk(name)]:
        raise InputError(f"A type cannot be called {some(no_types)}. Rename it or leave it out.")
    if (twice := pd.Index(types).str.casefold().duplicated(keep=False)).any():
        raise InputError(f"{some(pd.Index(types)[twice])} differ only in letter case. Spell each type one way.")
    expressed = {marker.type for marker in markers if marker.sign > 0}
    if bare := [name for name in types if name not in expressed]:
        raise InputError(f"No gene is listed that {some(bare)} should express. {FORM}")
    if both := sorted({marker._replace(sign=-marker.sign) for marker in markers} & set(markers)):
        raise InputError(f"{both[0].gene!r} is listed as both present in {both[0].type!r} and absent. Keep one.")
    return markers


def _is_gene_list(value: Any) -> bool:
    if isinstance(value, str):
        return not re.match(r"(human|mouse)[-_ ]", value, re.IGNORECASE)
    if isinstance(value, Mapping):
        return len(value) > 0 and all(_is_titled(key, _GENES + _ABSENT_GENES) for key in value)
    return pd.api.types.is_list_like(value) and getattr(value, "ndim", 1) == 1 and not hasattr(value, "obs")


def _markers_of(name: Any, genes: Any, sign: int) -> Iterator[Marker]:
    """Genes may be in one text, and one that must be absent has a minus before or after it."""
    for text in genes if pd.api.types.is_list_like(genes) else [genes]:
        if not pd.api.types.is_scalar(text):
            raise InputError(f"{name!r} has a {type(text).__name__} among its markers. {FORM}")
        for word in [] if pd.isna(text) else re.findall(r"[^\s,;|]+", look(text).replace("\u2212", "-")):
            if gene := word.strip("+-"):
                yield Marker(look(name), gene, -1 if "-" in (word[0], word[-1]) else sign)


def _in_mapping(lists: Mapping) -> Iterator[tuple[Any, Any, int]]:
    for name, genes in lists.items():
        for title, part in genes.items() if isinstance(genes, Mapping) else [("positive", genes)]:
            yield name, part, -1 if _is_titled(title, _ABSENT_GENES) else 1


def _in_table(table: pd.DataFrame) -> Iterator[tuple[Any, Any, int]]:
    kind, genes = _column(table, _TYPE), _column(table, _GENES)
    if kind is not None and genes is not None:
        return _in_rows(table.dropna(subset=kind), kind, genes)
    if isinstance(table.index, pd.RangeIndex) and table.shape[1] > 1 and _are_numbers(table.iloc[:, 1:]):
        table = table.set_index(table.columns[0])
    if table.size and _are_numbers(table):
        return _in_matrix(table.apply(pd.to_numeric))
    is_all_text = table.dropna(axis=1, how="all").select_dtypes("number").empty
    if kind is None and genes is None and is_all_text:
        return ((name, column, 1) for name, column in table.items())
    raise InputError(
        f"A table of markers needs the columns 'type' and 'gene', and this one has {some(table.columns, 8)}. "
        "A column of genes for each type will do too, and so will genes by types with 1 for a marker."
    )


def _in_rows(table: pd.DataFrame, kind: Any, genes: Any) -> Iterator[tuple[Any, Any, int]]:
    """A row for each gene, or for each type as in ScType's table."""
    absent, signs, tissues = (_column(table, titles) for titles in (_ABSENT_GENES, _SIGN, _TISSUE))
    if tissues is not None and (table.groupby(kind, observed=True)[tissues].nunique() > 1).any():
        raise InputError(
            f"The table has one type's markers for several tissues, such as {some(table[tissues].unique())}. "
            f"Keep only your tissue's rows of {tissues!r}."
        )
    for row in table.to_dict("records"):
        yield row[kind], row[genes], 1 if signs is None else _sign(row[signs])
        if absent is not None:
            yield row[kind], row[absent], -1


def _in_matrix(table: pd.DataFrame) -> Iterator[tuple[Any, Any, int]]:
    """CellAssign's genes by types. Its type "other", with no markers, is what Unknown is here."""
    if not table.fillna(0).isin([-1, 0, 1]).all(axis=None):
        raise InputError(
            "A table of numbers is read as markers, with genes in rows, types in columns and 1, 0 or -1 in each place. "
            "To use expression profiles as a reference, pass them as an AnnData."
        )
    for name, column in table.loc[:, (table > 0).any()].items():
        yield from ((name, table.index[column == sign], sign) for sign in (1, -1))


def _sign(value: Any) -> int:
    if pd.isna(value):
        return 1
    if (text := str(value).strip().casefold()) in _SIGNS:
        return _SIGNS[text]
    if pd.isna(number := pd.to_numeric(text, errors="coerce")):
        raise InputError(f"A marker's sign is {str(value)!r}. Write + for a gene that is present, and - for absent.")
    return 1 if number > 0 else -1


def _are_numbers(table: pd.DataFrame) -> bool:
    return bool((table.apply(pd.to_numeric, errors="coerce").notna() | table.isna()).all(axis=None))


def _column(table: pd.DataFrame, patterns: tuple[str, ...]) -> Any:
    return next((title for pattern in patterns for title in table.columns if _is_titled(title, (pattern,))), None)


def _is_titled(title: Any, patterns: tuple[str, ...]) -> bool:
    return bool(re.fullmatch("|".join(patterns), re.sub(r"[\W_]", "", str(title).casefold())))
