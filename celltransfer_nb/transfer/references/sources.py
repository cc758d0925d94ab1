"""The references of one call, each with its name, its matrix and its labels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd
from anndata import AnnData

from ...errors import InputError
from ...prepare.labels import Labels, level_keys, read_labels
from ...prepare.matrix.expression import Expression, select_expression
from ...prepare.notes import Note, some
from ...prepare.types.spelling import look
from .given import Given, References, as_cells, by_name
from .marker_lists import Marker

LabelMap: TypeAlias = Mapping | pd.DataFrame | None


@dataclass(frozen=True)
class Source:
    name: str
    adata: AnnData
    expression: Expression
    labels: Labels
    markers: Sequence[Marker]  # if its cells are the query's own, chosen by these


def read_sources(
    references: References, label_key: Any, label_map: LabelMap, matrix: dict[str, Any], query: Expression | None
) -> list[Source]:
    named = {name: as_cells(reference, query) for name, reference in by_name(references).items()}
    keys, sources = _keys(named, label_key), []
    for (name, given), renames in zip(named.items(), _maps(list(named), label_map), strict=True):
        with blaming(name, len(named)):
            sources.append(_source(name, given, keys.get(name), renames, matrix))
    return sources


def _source(name: str, given: Given, label_key: Any, renames: Mapping, matrix: dict[str, Any]) -> Source:
    expression = select_expression(given.adata, "reference", **(matrix if given.matrix is None else given.matrix))
    labels = read_labels(given.adata, given.label_key if label_key is None or given.markers else label_key, renames)
    notes = [*given.notes, *([] if given.markers else labels.notes)]
    return Source(name, given.adata, expression, replace(labels, notes=notes), given.markers)


def unused_names(sources: list[Source], label_map: LabelMap) -> list[Note]:
    """A warning for the names in `label_map` that no reference has, which are most likely slips."""
    given = {look(old) for renames in _maps([source.name for source in sources], label_map) for old in renames}
    unused = sorted(given.difference(*(source.labels.in_columns for source in sources)))
    message = f"label_map renames {some(unused)}, but no reference has such a name."
    return [Note("reference", "labels", message, "warning")] if unused else []


@contextmanager
def blaming(name: str, n_references: int) -> Iterator[None]:
    """Among several references, an error says which one it is about."""
    try:
        yield
    except InputError as error:
        if n_references == 1:
            raise
        raise InputError(f"{name}: {error}") from error


def signed(notes: list[Note], name: str, n_references: int) -> list[Note]:
    if n_references == 1:
        return notes
    return [note._replace(message=f"{name}: {note.message}") for note in notes]


def _keys(named: dict[str, Given], label_key: Any) -> dict[str, Any]:
    """The `label_key` given for each reference. A list means levels, unless it can only be one column for each.

    Beside the caller's own cells, a name or marker lists need none.
    """
    if isinstance(label_key, Mapping):
        _check_names(label_key, list(named), "label_key")
        return dict(label_key)
    named = {name: given for name, given in named.items() if given.matrix is None} or named
    keys = level_keys(label_key)
    are_levels = all(
        pd.api.types.is_scalar(key) and key in given.adata.obs.columns for key in keys for given in named.values()
    )
    is_one_each = len(keys) == len(named) > 1 and not are_levels
    return dict(zip(named, keys, strict=True)) if is_one_each else dict.fromkeys(named, label_key)


def _maps(names: list[str], label_map: LabelMap) -> list[Mapping]:
    """Each reference's new names."""
    if isinstance(label_map, pd.DataFrame):
        if not {"reference", "type", "name"} <= set(label_map.columns):
            raise InputError("A table as label_map needs the columns of match_types: reference, type and name.")
        label_map = {
            name: dict(zip(rows["type"], rows["name"], strict=True)) for name, rows in label_map.groupby("reference")
        }
    if label_map is not None and not isinstance(label_map, Mapping | pd.Series):
        raise InputError('label_map takes new names, as in {"old": "new"}, or the table from match_types.')
    given = dict({} if label_map is None else label_map)
    own = {name: renames for name, renames in given.items() if isinstance(renames, Mapping)}
    _check_names(own, names, "label_map")
    shared = {old: new for old, new in given.items() if old not in own}
    if not all(map(pd.api.types.is_scalar, shared.values())):
        raise InputError("label_map gives each name one new name. To give a parent its types, use hierarchy.")
    return [shared | dict(own.get(name, {})) for name in names]


def _check_names(given: Mapping, names: list[str], argument: str) -> None:
    if unknown := [name for name in given if name not in names]:
        raise InputError(f"{argument} names {some(unknown)}, but the references are called {some(names, 20)}.")
