"""The references of one call, each with its name, its matrix and its labels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd
from anndata import AnnData

from ...errors import InputError
from ...prepare.labels import Labels, level_keys, read_labels
from ...prepare.matrix.expression import Expression, select_expression
from ...prepare.notes import Note, some
from ...prepare.types.spelling import look

References: TypeAlias = AnnData | Sequence[AnnData] | Mapping[str, AnnData]
LabelMap: TypeAlias = Mapping | pd.DataFrame | None

ONLY = "reference"  # the name of a reference that stands alone
MAX_REFERENCES = 20


@dataclass(frozen=True)
class Source:
    name: str
    adata: AnnData
    expression: Expression
    labels: Labels


def by_name(references: References) -> dict[str, AnnData]:
    if not isinstance(references, Mapping | list | tuple):
        return {ONLY: references}
    if not 0 < len(references) <= MAX_REFERENCES:
        raise InputError(f"{len(references)} references were given. Pass from 1 to {MAX_REFERENCES}.")
    if not isinstance(references, Mapping):
        names = [f"{ONLY} {number + 1}" for number in range(len(references))]
        references = dict(zip(names, references, strict=True))
    for name, reference in references.items():
        if not isinstance(name, str) or not name or "/" in name:
            raise InputError(f"A reference is called {name!r}, but its name must be text without a slash.")
        if not isinstance(reference, AnnData):
            raise InputError(
                f"{name!r} must be an AnnData, not {type(reference).__name__}. ct.read(path) opens a file, "
                "and ct.train takes several references to make one model of them."
            )
    return dict(references)


def read_sources(references: References, label_key: Any, label_map: LabelMap, matrix: dict[str, Any]) -> list[Source]:
    named = by_name(references)
    sources = []
    for name, key, renames in zip(named, _keys(named, label_key), _maps(list(named), label_map), strict=True):
        with blaming(name, len(named)):
            expression = select_expression(named[name], "reference", **matrix)
            sources.append(Source(name, named[name], expression, read_labels(named[name], key, renames)))
    return sources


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


def _keys(named: dict[str, AnnData], label_key: Any) -> list[Any]:
    """Each reference's `label_key`. A list means levels, unless it can only be one column for each reference."""
    if isinstance(label_key, Mapping):
        _check_names(label_key, list(named), "label_key")
        return [label_key.get(name) for name in named]
    keys = level_keys(label_key)
    are_levels = all(
        pd.api.types.is_scalar(key) and key in adata.obs.columns for key in keys for adata in named.values()
    )
    return keys if len(keys) == len(named) > 1 and not are_levels else [label_key] * len(named)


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
