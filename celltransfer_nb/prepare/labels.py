"""Columns of obs: the reference's labels, and groups such as batches."""

import difflib
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from .lazy import in_memory, x_of
from .matrix.rows import Rows
from .missing import is_unlabelled
from .notes import Note, some

MAX_TYPES = 1000
THIN_TYPE = 10
PROFILE_GENES = 3000
PANEL_PROFILES = 200  # on a short list of genes, cells express most of them too, but there are more cells
_LIKELY = (r"cell.?type|annot|label|cell.?ontology.?class", r"type|ident|class|cluster|leiden|louvain")


@dataclass(frozen=True)
class Labels:
    types: list[str]
    codes: np.ndarray  # positions in `types`; -1 is unlabelled
    colors: list[str] | None
    notes: list[Note]


def read_labels(reference: AnnData, label_key: str | None) -> Labels:
    column = _column(reference, label_key, "reference")
    written = _as_text(column)
    sizes = np.bincount(written.codes + 1, minlength=len(written.categories) + 1)[1:]
    kept = (sizes > 0) & np.array([not is_unlabelled(name) for name in written.categories], bool)
    types, sizes = written.categories[kept].tolist(), sizes[kept]
    codes = np.r_[np.where(kept, np.cumsum(kept) - 1, -1), -1][written.codes]
    if len(types) < 2:
        raise InputError(
            f"The reference's {label_key!r} has {'only one type, ' + some(types) if types else 'no labelled cells'}; "
            f"at least two types are needed. {_suggest(reference, label_key)}"
        )
    profiles = len(types) <= MAX_TYPES and np.median(sizes) < THIN_TYPE and holds_profiles(reference)
    if len(types) > MAX_TYPES or (len(types) > 20 and len(types) > sizes.sum() / 2 and not profiles):
        raise InputError(
            f"The reference's {label_key!r} has {len(types):,} different values for {sizes.sum():,} cells, so it does "
            f"not hold cell types (the limit is {MAX_TYPES:,}, and one per two cells). {_suggest(reference, label_key)}"
        )
    rows = "profiles" if profiles else "cells"
    notes = [Note("reference", "labels", f"{len(types)} types in {label_key!r}, on {sizes.sum():,} {rows}.")]
    if n_unlabelled := int((codes < 0).sum()):
        message = f"{n_unlabelled:,} cells are unlabelled (missing, empty or Unknown) and were not trained on."
        notes.append(Note("reference", "unlabelled", message))
    thin = [f"{name} ({size})" for name, size in zip(types, sizes, strict=True) if size < THIN_TYPE]
    if thin and not profiles:
        message = f"Thin types, with under {THIN_TYPE} cells, may be missed: {', '.join(thin)}."
        notes.append(Note("reference", "thin types", message))
    loose = pd.Index([unicodedata.normalize("NFKC", name).casefold().strip(" .") for name in types])
    if loose.has_duplicates:
        alike = some(np.array(types)[loose.duplicated(keep=False)])
        message = f"{alike} are spelled nearly alike, and were kept apart. If they are one type, give them one name."
        notes.append(Note("reference", "labels", message, "warning"))
    return Labels(types, codes, _colors(reference, label_key, column, types), notes)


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


def look(name: object) -> str:
    """What a name looks like on screen, where "beta " and "beta" are one."""
    return " ".join(unicodedata.normalize("NFC", _name(name)).split())


def likely_label_columns(adata: AnnData) -> list[str]:
    """The columns of obs that could hold cell types, the likeliest first."""
    obs = in_memory(adata.obs)
    limit = MAX_TYPES if len(obs) < 2 * MAX_TYPES and holds_profiles(adata) else min(MAX_TYPES, max(20, len(obs) // 2))
    keys = [key for key, values in obs.items() if _could_group(values) and 2 <= values.nunique() <= limit]
    return sorted(keys, key=lambda key: [not re.search(words, str(key), re.IGNORECASE) for words in _LIKELY])


def _could_group(values: pd.Series) -> bool:
    return not pd.api.types.is_float_dtype(values) or bool((values.dropna() % 1 == 0).all())


def _column(adata: AnnData, key: str | None, side: str) -> pd.Series:
    if key is None:
        raise InputError(f"Pass label_key, the column of the {side}'s obs that holds its types. {_suggest(adata, key)}")
    if not pd.api.types.is_scalar(key):
        raise InputError(f"Pass the name of a column of the {side}'s obs, not a {type(key).__name__}.")
    if key not in adata.obs.columns:
        raise InputError(f"The {side}'s obs has no column {key!r}. {_suggest(adata, key)}")
    column = in_memory(adata.obs[[key]])
    if column.shape[1] > 1:
        raise InputError(f"The {side}'s obs has {column.shape[1]} columns called {key!r}. Rename or drop the others.")
    return column[key]


def _suggest(adata: AnnData, key: str | None) -> str:
    close = difflib.get_close_matches(str(key), [str(name) for name in adata.obs.columns], 2, 0.75)
    likely = [name for name in dict.fromkeys([*close, *likely_label_columns(adata)]) if name != key]
    return f"Likely columns: {some(likely, 8)}." if likely else "No other column of obs looks like labels or groups."


def _name(value: Any) -> str:
    """As written. Whole numbers become floats in a column with gaps, and 3 is not called 3.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def _as_text(column: pd.Series) -> pd.Categorical:
    """Names that look the same are one, in the commoner spelling."""
    values = pd.Categorical(column)
    names = [_name(value) for value in values.categories]
    sizes = np.bincount(values.codes + 1, minlength=len(names) + 1)[1:]
    spelling = {look(names[position]): names[position] for position in np.argsort(sizes, kind="stable")}
    return renamed(values, [spelling[look(name)] for name in names])


def _colors(reference: AnnData, key: str | None, column: pd.Series, types: list[str]) -> list[str] | None:
    """The colours that scanpy drew these types in, as hex."""
    given = reference.uns.get(f"{key}_colors")
    names = [_name(value) for value in pd.Categorical(column).categories]
    if given is None or np.ndim(given) == 0 or len(given) < len(names):
        return None
    by_name = dict(zip(names, np.asarray(given).tolist(), strict=False))
    colors = [by_name[name] for name in types]
    if all(re.fullmatch("#[0-9a-fA-F]{6}", str(color)) for color in colors):
        return colors
    from matplotlib.colors import is_color_like, to_hex

    return [to_hex(color) for color in colors] if all(map(is_color_like, colors)) else None
