"""Parents as a user gives them: in a mapping, or in several columns."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from .spelling import look
from .tree import ancestry, set_parent

FORM = 'hierarchy takes each parent\'s types, as in {"T": ["CD4 T", "CD8 T"]}, or "ontology".'


class Nesting(NamedTuple):
    types: pd.Categorical  # each cell's finest name
    parents: dict[str, str]
    places: dict[str, int]  # the first column in which each name stands


def parents_in(hierarchy: Mapping, known: Iterable[str]) -> dict[str, str]:
    """Each name's parent. Names that look like a `known` one get its spelling."""
    spelling, parents = {look(name): name for name in known}, dict[str, str]()
    for pair in _pairs(hierarchy):
        child, parent = (spelling.get(look(name), look(name)) for name in pair)
        set_parent(parents, child, parent, "the hierarchy")
    for name in parents:
        ancestry(name, parents)  # refuses a circle
    return parents


def _pairs(hierarchy: Mapping) -> Iterator[tuple[Any, Any]]:
    """Each child and its parent. A child may be a mapping in turn."""
    for parent, children in hierarchy.items():
        if children is None:
            continue
        for child in [children] if isinstance(children, Mapping) or pd.api.types.is_scalar(children) else children:
            if isinstance(child, Mapping):
                yield from ((name, parent) for name in child)
                yield from _pairs(child)
            elif pd.api.types.is_scalar(child):
                yield child, parent
            else:
                raise InputError(FORM)


def nesting(columns: dict[str, pd.Categorical]) -> Nesting:
    """How columns of names, from coarse to fine, lie within each other. Raises InputError if they do not."""
    table = pd.DataFrame(columns)
    kind_of_cell = table.groupby(list(table), observed=True, dropna=False, sort=False).ngroup().to_numpy()
    kinds = table.iloc[np.unique(kind_of_cell, return_index=True)[1]].astype(object).reset_index(drop=True)
    titles = list(kinds)
    for at, title in enumerate(titles[1:], 1):
        _check_nested(kinds, titles[at - 1], title)
    kinds = _apart(kinds)

    parents, places = dict[str, str](), dict[str, int]()
    for at in reversed(range(len(titles))):
        places |= dict.fromkeys(kinds[titles[at]].dropna(), at)
    # Rows with fewer gaps come first, since a gap makes a grandparent look like a parent.
    for row in kinds.loc[kinds.isna().sum(axis=1).sort_values(kind="stable").index].to_numpy():
        line = list(dict.fromkeys(name for name in row if not pd.isna(name)))
        for parent, child in pairwise(line):
            if parent not in ancestry(child, parents):
                set_parent(parents, child, parent, "the columns of label_key")

    finest, given = kinds.ffill(axis=1)[titles[-1]], kinds[titles[-1]].notna()
    # A cell that is only known as "T", beside CD4 and CD8 T cells, could be either.
    finest = finest.where(given | ~finest.isin(list(parents.values())))
    names = pd.Index([*columns[titles[-1]].categories, *finest.dropna()]).unique()
    return Nesting(pd.Categorical.from_codes(names.get_indexer(finest)[kind_of_cell], names), parents, places)


def _check_nested(kinds: pd.DataFrame, coarse: str, fine: str) -> None:
    pairs = kinds[[coarse, fine]].dropna().drop_duplicates()
    if not (twice := pairs[fine].duplicated(keep=False)).any():
        return
    name = pairs[fine][twice].iloc[0]
    first, second = pairs[coarse][pairs[fine] == name].iloc[:2]
    remedy = (
        f"List the columns from coarse to fine: [{fine!r}, {coarse!r}]."
        if pairs[coarse].is_unique
        else "Give it one parent, or another name under each, or leave one of the columns out."
    )
    raise InputError(
        f"The columns do not nest: {name!r} in {fine!r} has two parents in {coarse!r}, {first!r} and {second!r}. "
        + remedy
    )


def _apart(kinds: pd.DataFrame) -> pd.DataFrame:
    """Where columns use one name for different things, as numbered clusters do, the coarser gets its title in front."""
    titles = list(kinds)
    for at in reversed(range(len(titles) - 1)):
        own = kinds[titles[at]]
        finer = (kinds[title] for title in titles[at + 1 :])
        if any((other.isin(own.dropna()) & own.notna() & (other != own)).any() for other in finer):
            kinds[titles[at]] = own.map(f"{titles[at]} ".__add__, na_action="ignore")
    return kinds
