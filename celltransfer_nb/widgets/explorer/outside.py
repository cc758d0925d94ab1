"""What code can change around an explorer: the `obs` columns, the layouts, and the notebook's variables."""

import zlib
from collections.abc import Hashable

import numpy as np
import pandas as pd
from anndata import AnnData
from IPython import get_ipython

from ...plots.coloring import is_grouping


def checksums(obs: pd.DataFrame, names: list[str]) -> dict[Hashable, Hashable]:
    """For each of these columns, something that changes with its values, even when they are edited in place."""
    return {name: _checksum(column) for name, column in obs.items() if name in names}


def layout_checksum(query: AnnData, name: str) -> Hashable:
    """Something that changes with this `obsm` entry's first three columns, or None if there is no such entry."""
    if name not in query.obsm:
        return None
    return tuple(_checksum(column) for _, column in pd.DataFrame(query.obsm[name], copy=False).iloc[:, :3].items())


def _checksum(column: pd.Series) -> Hashable:
    if column.dtype.kind in "fiub":
        return zlib.crc32(np.ascontiguousarray(column.to_numpy(float, na_value=np.nan)).data)
    if isinstance(column.dtype, pd.CategoricalDtype) or is_grouping(column):
        groups = pd.Categorical(column)
        return tuple(groups.categories), zlib.crc32(np.ascontiguousarray(groups.codes).data)
    return None  # no view can draw it


def variable_of(query: AnnData, last: str | None) -> str | None:
    """The notebook's variable that holds `query`, if any, and `last` for as long as that does."""
    if (shell := get_ipython()) is None:
        return "query"
    names = [name for name, value in list(shell.user_ns.items()) if value is query and not name.startswith("_")]
    return last if last in names else next(iter(names), None)
