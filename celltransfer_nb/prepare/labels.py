"""The reference's labels: which cells are of which type, and what the types' parents are."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from .colors import own_colors
from .groups import as_names, read_column, read_groups, renamed
from .label_columns import MAX_TYPES, THIN_TYPE, holds_profiles, suggest_columns
from .missing import is_junk, is_unlabelled
from .notes import Note, some
from .types.hierarchy import nesting
from .types.spelling import as_written, gist, look

ID_COLUMN = "cell_type_ontology_term_id"


@dataclass(frozen=True)
class Labels:
    types: list[str]
    codes: np.ndarray  # positions in `types`; -1 is unlabelled
    colors: list[str] | None
    notes: list[Note]
    column: str = ""
    ids: dict[str, str] = field(default_factory=dict)  # from the reference's own column of ontology ids
    written_as: dict[str, str] = field(default_factory=dict)  # from each name in the column to its type
    in_columns: frozenset[str] = frozenset()  # the `look` of every name, before any was renamed
    junk: dict[str, int] = field(default_factory=dict)  # the cells under each name that is no type
    # From several columns: their titles, each name's parent, and the first of them in which each name stands.
    levels: list[str] = field(default_factory=list)
    parents: dict[str, str] = field(default_factory=dict)
    places: dict[str, int] = field(default_factory=dict)

    def renamed(self, names: Mapping[str, str]) -> "Labels":
        """With a new name for each type and parent. No two may get the same."""
        return replace(
            self,
            types=[names[name] for name in self.types],
            parents={names[child]: names[parent] for child, parent in self.parents.items() if child in names},
            places={names[name]: place for name, place in self.places.items() if name in names},
        )


def level_keys(label_key: Any) -> list:
    """The columns that a `label_key` names, from coarse to fine."""
    return list(label_key) if isinstance(label_key, list | tuple | pd.Index) and len(label_key) else [label_key]


def read_labels(reference: AnnData, label_key: Any, label_map: Mapping | None = None) -> Labels:
    keys = level_keys(label_key)
    new_names = {look(old): None if pd.isna(new) else as_written(new) for old, new in (label_map or {}).items()}
    written = [as_names(read_column(reference, key, "reference")) for key in keys]
    columns = [renamed(names, [new_names.get(look(name), name) for name in names.categories]) for names in written]

    junk = {name: size for names in columns for name, size in names.value_counts().items() if size and is_junk(name)}
    is_junk_cell = np.any([names.isin(list(junk)) for names in columns], axis=0)
    levels = {str(key): _without(names, is_junk_cell) for key, names in zip(keys, columns, strict=True)}
    finest, parents, places = nesting(levels) if len(keys) > 1 else (levels[str(keys[0])], {}, {})
    finest = finest.remove_unused_categories()
    types = finest.categories.tolist()

    type_of = {name: new_names.get(look(name), name) for name in written[-1].categories}
    from_coarser = {name: name for name in types if name not in type_of.values()}
    return Labels(
        types=types,
        codes=finest.codes.astype(int),
        colors=own_colors(reference, keys[-1], finest),
        notes=[*_type_notes(reference, keys[-1], finest), *_left_out_notes(finest.isna(), is_junk_cell, list(junk))],
        column=str(keys[-1]),
        ids=_own_ids(reference, finest),
        written_as={old: str(new) for old, new in (from_coarser | type_of).items() if new in types},
        in_columns=frozenset(look(name) for names in written for name in names.categories),
        junk=junk,
        levels=list(levels) if len(keys) > 1 else [],
        parents=parents,
        places=places,
    )


def _type_notes(reference: AnnData, key: str, labels: pd.Categorical) -> list[Note]:
    """Raises InputError if there are too few types, or too many."""
    types, sizes = labels.categories.tolist(), labels.value_counts().to_numpy()
    if len(types) < 2:
        raise InputError(
            f"The reference's {key!r} has {'only one type, ' + some(types) if types else 'no labelled cells'}; "
            f"at least two types are needed. {suggest_columns(reference, key)}"
        )
    profiles = len(types) <= MAX_TYPES and np.median(sizes) < THIN_TYPE and holds_profiles(reference)
    if len(types) > MAX_TYPES or (len(types) > 20 and len(types) > sizes.sum() / 2 and not profiles):
        raise InputError(
            f"The reference's {key!r} has {len(types):,} different values for {sizes.sum():,} cells, so it does "
            f"not hold cell types (the limit is {MAX_TYPES:,}, and one per two cells). "
            + suggest_columns(reference, key)
        )
    rows = "profiles" if profiles else "cells"
    notes = [Note("reference", "labels", f"{len(types)} types in {key!r}, on {sizes.sum():,} {rows}.")]
    thin = [f"{name} ({size})" for name, size in zip(types, sizes, strict=True) if size < THIN_TYPE]
    if thin and not profiles:
        message = f"Thin types, with under {THIN_TYPE} cells, may be missed: {', '.join(thin)}."
        notes.append(Note("reference", "thin types", message))
    gists = pd.Index([gist(name) for name in types])
    if gists.has_duplicates:
        alike = some(np.array(types)[gists.duplicated(keep=False)])
        message = f"{alike} are spelled nearly alike, and were kept apart. If they are one type, give them one name."
        notes.append(Note("reference", "labels", message, "warning"))
    return notes


def _left_out_notes(left_out: np.ndarray, is_junk_cell: np.ndarray, junk: list[str]) -> list[Note]:
    notes = []
    if n_unlabelled := int((left_out & ~is_junk_cell).sum()):
        message = f"{n_unlabelled:,} cells are unlabelled (missing, empty or Unknown) and were not trained on."
        notes.append(Note("reference", "unlabelled", message))
    if junk:
        message = (
            f"{is_junk_cell.sum():,} cells were not trained on, because these are not types: {some(junk)}. "
            "To keep one, give it another name with label_map."
        )
        notes.append(Note("reference", "junk", message))
    return notes


def _without(names: pd.Categorical, cells: np.ndarray) -> pd.Categorical:
    """With these cells, and those whose name says that they have no type, as missing."""
    names = renamed(names, [None if is_unlabelled(name) else name for name in names.categories])
    return pd.Categorical.from_codes(np.where(cells, -1, names.codes), names.categories)


def _own_ids(reference: AnnData, types: pd.Categorical) -> dict[str, str]:
    """The ontology id of each type whose cells all have the same one."""
    if ID_COLUMN not in reference.obs.columns:
        return {}
    pairs = pd.DataFrame({"type": types, "id": read_groups(reference, ID_COLUMN, "reference")}).drop_duplicates()
    ids = pairs.dropna().astype(str).set_index("type")["id"].str.strip().str.replace("_", ":")
    ids = ids[ids.str.fullmatch(r"[A-Za-z]+:\d+")]
    return ids[~ids.index.duplicated(keep=False)].to_dict()
