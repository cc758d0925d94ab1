"""A column of obs that puts cells in named groups, such as types or batches."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from .label_columns import suggest_columns
from .lazy import in_memory
from .types.spelling import as_written, look


def read_groups(adata: AnnData, key: str, side: str = "query") -> pd.Categorical:
    """A column that groups cells, with text for categories and none unused. Missing and blank values are missing."""
    groups = as_names(read_column(adata, key, side)).remove_unused_categories()
    return renamed(groups, [name if name.strip() else None for name in groups.categories])


def renamed(groups: pd.Categorical, names: list[str | None]) -> pd.Categorical:
    """Unlike `rename_categories`, merges groups that get one name, and drops those that get None."""
    codes, merged = pd.factorize(np.array(names, dtype=object))
    return pd.Categorical.from_codes(np.append(codes, -1)[groups.codes], merged)


def is_named(groups: pd.Categorical, name: str) -> np.ndarray:
    """Which cells are in the group whose name looks like this one."""
    return groups.isin([known for known in groups.categories if look(known) == look(name)])


def read_column(adata: AnnData, key: str | None, side: str) -> pd.Series:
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


def as_names(column: pd.Series) -> pd.Categorical:
    """Names that look the same are one, in the commoner spelling."""
    values = pd.Categorical(column)
    names = [as_written(value) for value in values.categories]
    sizes = np.bincount(values.codes + 1, minlength=len(names) + 1)[1:]
    spelling = {look(names[position]): names[position] for position in np.argsort(sizes, kind="stable")}
    return renamed(values, [spelling[look(name)] for name in names])
