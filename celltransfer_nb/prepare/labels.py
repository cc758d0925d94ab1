"""Columns of obs: the reference's labels, and groups such as batches."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from .lazy import in_memory, x_of
from .matrix.rows import Rows
from .missing import is_junk, is_unlabelled
from .notes import Note, some
from .types.hierarchy import nesting
from .types.spelling import as_written, gist, look

MAX_TYPES = 1000
THIN_TYPE = 10
PROFILE_GENES = 3000
PANEL_PROFILES = 200  # on a short list of genes, cells express most of them too, but there are more cells
_SAMPLES = r"donor|patient|subject|individual|sample|batch|replicate|library|orig.ident|animal|mouse.?id"
_LIKELY = (r"cell.?type|annot|label|cell.?ontology.?class", r"type|ident|class|cluster|leiden|louvain")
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
    columns = [_column(reference, key, "reference") for key in keys]
    texts = [_as_text(column) for column in columns]
    given = [renamed(names, [new_names.get(look(name), name) for name in names.categories]) for names in texts]
    junk = {name: size for names in given for name, size in names.value_counts().items() if size and is_junk(name)}
    is_junk_cell = np.any([names.isin(list(junk)) for names in given], axis=0)
    levels = {str(key): _without(names, is_junk_cell) for key, names in zip(keys, given, strict=True)}
    written, parents, places = nesting(levels) if len(keys) > 1 else (levels[str(keys[0])], {}, {})
    written, label_key = written.remove_unused_categories(), keys[-1]
    types, codes = written.categories.tolist(), written.codes.astype(int)
    sizes = np.bincount(codes + 1, minlength=len(types) + 1)[1:]
    if len(types) < 2:
        raise InputError(
            f"The reference's {label_key!r} has {'only one type, ' + some(types) if types else 'no labelled cells'}; "
            f"at least two types are needed. {suggest_columns(reference, label_key)}"
        )
    profiles = len(types) <= MAX_TYPES and np.median(sizes) < THIN_TYPE and holds_profiles(reference)
    if len(types) > MAX_TYPES or (len(types) > 20 and len(types) > sizes.sum() / 2 and not profiles):
        raise InputError(
            f"The reference's {label_key!r} has {len(types):,} different values for {sizes.sum():,} cells, so it does "
            f"not hold cell types (the limit is {MAX_TYPES:,}, and one per two cells). "
            + suggest_columns(reference, label_key)
        )
    rows = "profiles" if profiles else "cells"
    notes = [Note("reference", "labels", f"{len(types)} types in {label_key!r}, on {sizes.sum():,} {rows}.")]
    if n_unlabelled := int(((codes < 0) & ~is_junk_cell).sum()):
        message = f"{n_unlabelled:,} cells are unlabelled (missing, empty or Unknown) and were not trained on."
        notes.append(Note("reference", "unlabelled", message))
    if is_junk_cell.any():
        message = (
            f"{is_junk_cell.sum():,} cells were not trained on, because these are not types: {some(junk)}. "
            "To keep one, give it another name with label_map."
        )
        notes.append(Note("reference", "junk", message))
    thin = [f"{name} ({size})" for name, size in zip(types, sizes, strict=True) if size < THIN_TYPE]
    if thin and not profiles:
        message = f"Thin types, with under {THIN_TYPE} cells, may be missed: {', '.join(thin)}."
        notes.append(Note("reference", "thin types", message))
    gists = pd.Index([gist(name) for name in types])
    if gists.has_duplicates:
        alike = some(np.array(types)[gists.duplicated(keep=False)])
        message = f"{alike} are spelled nearly alike, and were kept apart. If they are one type, give them one name."
        notes.append(Note("reference", "labels", message, "warning"))
    colors, ids = _colors(reference, label_key, columns[-1], types), _own_ids(reference, written)
    written_as = {name: new_names.get(look(name), name) for name in texts[-1].categories}
    known = {name: name for name in types if name not in written_as.values()}  # those from a coarser column
    known |= {old: new for old, new in written_as.items() if new in types}
    return Labels(
        types,
        codes,
        colors,
        notes,
        str(label_key),
        ids,
        known,
        junk,
        list(levels) if len(keys) > 1 else [],
        parents,
        places,
    )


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


def holds_profiles(adata: AnnData) -> bool:
    """Whether the rows can be bulk samples or types' means, which express far more of the genes than cells do."""
    matrix = x_of(adata)
    if matrix is None or not adata.n_vars or adata.n_obs > THIN_TYPE * MAX_TYPES:
        return False
    rows = Rows(matrix.to_numpy() if isinstance(matrix, pd.DataFrame) else matrix)
    n_genes = np.median((rows.sample > 0).sum(1))
    return bool(n_genes >= PROFILE_GENES or (adata.n_obs <= PANEL_PROFILES and n_genes >= adata.n_vars / 2))


def read_groups(adata: AnnData, key: str, side: str = "query") -> pd.Categorical:
    """A column that groups cells, with text for categories and none unused. Missing and blank values are missing."""
    groups = _as_text(_column(adata, key, side)).remove_unused_categories()
    return renamed(groups, [name if name.strip() else None for name in groups.categories])


def renamed(groups: pd.Categorical, names: list[str | None]) -> pd.Categorical:
    """Unlike `rename_categories`, merges groups that get one name, and drops those that get None."""
    codes, merged = pd.factorize(np.array(names, dtype=object))
    return pd.Categorical.from_codes(np.append(codes, -1)[groups.codes], merged)


def is_named(groups: pd.Categorical, name: str) -> np.ndarray:
    """Which cells are in the group whose name looks like this one."""
    return groups.isin([known for known in groups.categories if look(known) == look(name)])


def likely_label_columns(adata: AnnData) -> list[str]:
    """The columns of obs that could hold cell types, the likeliest first."""
    obs = in_memory(adata.obs)
    limit = MAX_TYPES if len(obs) < 2 * MAX_TYPES and holds_profiles(adata) else min(MAX_TYPES, max(20, len(obs) // 2))
    keys = [key for key, values in obs.items() if _could_group(values) and 2 <= values.nunique() <= limit]
    return sorted(keys, key=lambda key: [not re.search(words, str(key), re.IGNORECASE) for words in _LIKELY])


def names_samples(key: str, names: list[str]) -> bool:
    """Whether a column's title, or all of its values, sound like donors or runs."""
    titled = re.search(_SAMPLES, key, re.IGNORECASE) and not re.search(_LIKELY[0], key, re.IGNORECASE)
    return bool(titled) or all(re.match(rf"({_SAMPLES})\W*_?\w{{1,3}}$", name, re.IGNORECASE) for name in names)


def _could_group(values: pd.Series) -> bool:
    return not pd.api.types.is_float_dtype(values) or bool((values.dropna() % 1 == 0).all())


def _column(adata: AnnData, key: str | None, side: str) -> pd.Series:
    if key is None:
        raise InputError(
            f"Pass label_key, the column of the {side}'s obs that holds its types. {suggest_columns(adata, key)}"
        )
    if not pd.api.types.is_scalar(key):
        raise InputError(f"Pass the name of a column of the {side}'s obs, not a {type(key).__name__}.")
    if key not in adata.obs.columns:
        raise InputError(f"The {side}'s obs has no column {key!r}. {suggest_columns(adata, key)}")
    column = in_memory(adata.obs[[key]])
    if column.shape[1] > 1:
        raise InputError(f"The {side}'s obs has {column.shape[1]} columns called {key!r}. Rename or drop the others.")
    return column[key]


def suggest_columns(adata: AnnData, key: str | None) -> str:
    close = difflib.get_close_matches(str(key), [str(name) for name in adata.obs.columns], 2, 0.75)
    likely = [name for name in dict.fromkeys([*close, *likely_label_columns(adata)]) if name != key]
    return f"Likely columns: {some(likely, 8)}." if likely else "No other column of obs looks like labels or groups."


def _as_text(column: pd.Series) -> pd.Categorical:
    """Names that look the same are one, in the commoner spelling."""
    values = pd.Categorical(column)
    names = [as_written(value) for value in values.categories]
    sizes = np.bincount(values.codes + 1, minlength=len(names) + 1)[1:]
    spelling = {look(names[position]): names[position] for position in np.argsort(sizes, kind="stable")}
    return renamed(values, [spelling[look(name)] for name in names])


def _colors(reference: AnnData, key: str | None, column: pd.Series, types: list[str]) -> list[str] | None:
    """The colours that scanpy drew these types in, as hex."""
    given = reference.uns.get(f"{key}_colors")
    names = [as_written(value) for value in pd.Categorical(column).categories]
    if given is None or np.ndim(given) == 0 or len(given) < len(names):
        return None
    by_name = dict(zip(names, np.asarray(given).tolist(), strict=False))
    if not by_name.keys() >= set(types):
        return None
    colors = [by_name[name] for name in types]
    if all(re.fullmatch("#[0-9a-fA-F]{6}", str(color)) for color in colors):
        return colors
    from matplotlib.colors import is_color_like, to_hex

    return [to_hex(color) for color in colors] if all(map(is_color_like, colors)) else None
