"""The one reader of "which cells". It goes by name where there are names, and refuses what has two meanings."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..prepare.groups import is_named, read_groups

_FORMS = "Give cells as a mask of True and False, as positions or as barcodes."


def positions(adata: AnnData, cells: Any) -> np.ndarray:
    """The sorted positions of cells that are given as a mask, as positions or as barcodes."""
    values = _as_series(cells)
    kind = pd.api.types.infer_dtype(values)
    if kind == "boolean":
        return _from_mask(adata, values)
    if not len(values):
        return np.array([], np.intp)
    if kind == "integer" and not values.hasnans:
        return _from_positions(adata, values.to_numpy(np.int64))
    if kind == "string":
        return _from_barcodes(adata, pd.Index(values.astype(object)))
    raise InputError(f"Values such as {values.iloc[0]!r} do not say which cells are meant. {_FORMS}")


def group_positions(adata: AnnData, group: Any, groupby: str, *, fewest_cells: int) -> np.ndarray:
    """As `positions`, but `group` may also be one or more names in the column `groupby`.

    A list that is shorter than `fewest_cells` can only be names.
    """
    values = _as_series(group)
    if pd.api.types.infer_dtype(values) == "boolean" and len(values) > 1:
        return positions(adata, values)
    groups, names = read_groups(adata, groupby), values.drop_duplicates()
    absent = next((name for name in names if not is_named(groups, name).any()), None)
    are_numbers = pd.api.types.infer_dtype(values) == "integer"
    could_be_cells = len(values) >= fewest_cells if are_numbers else values.isin(adata.obs_names).all()
    if absent is not None and could_be_cells:
        return positions(adata, values)
    if absent is not None:
        known = ", ".join(groups.categories[:20])
        raise InputError(f"No cell is {str(absent)!r} in obs[{groupby!r}], which has {known}.")
    if could_be_cells and len(values) >= fewest_cells:
        raise InputError(
            f"{names.tolist()[:5]} could be cells, or names in obs[{groupby!r}]. "
            f"Pass a mask instead, such as obs[{groupby!r}].isin([...])."
        )
    return np.flatnonzero(np.any([is_named(groups, name) for name in names], axis=0))


def is_text(cells: Any) -> bool:
    """Whether these are barcodes or names, and not a mask or positions."""
    return pd.api.types.infer_dtype(_as_series(cells)) == "string"


def _as_series(cells: Any) -> pd.Series:
    if isinstance(cells, pd.Series):
        return cells.astype(object) if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    if isinstance(cells, set | frozenset):
        cells = list(cells)
    if isinstance(cells, pd.DataFrame | AnnData) or np.ndim(cells) > 1:
        raise InputError(f"A table does not say which cells are meant. {_FORMS}")
    return pd.Series(np.atleast_1d(cells))


def _from_mask(adata: AnnData, mask: pd.Series) -> np.ndarray:
    chosen, names = mask.astype("boolean").to_numpy(bool, na_value=False), mask.index
    has_no_names = names.dtype.kind == "i" and names.equals(pd.RangeIndex(len(mask)))
    if has_no_names and len(mask) != adata.n_obs:
        raise InputError(f"The mask has {len(mask):,} values, but there are {adata.n_obs:,} cells.")
    if has_no_names or names.equals(adata.obs_names):
        return np.flatnonzero(chosen)
    # A mask may cover fewer cells than the query, or more. One that does neither is of other cells.
    if not (names.isin(adata.obs_names).all() or adata.obs_names.isin(names).all()):
        stray = names[~names.isin(adata.obs_names)][0]
        raise InputError(
            f"The mask's index is not these cells' barcodes: it has {stray!r}. Make the mask from this query's obs, "
            "or pass mask.to_numpy() to go by position."
        )
    if names[chosen].isin(names[~chosen]).any():
        raise InputError("Barcodes repeat in the mask, so they cannot be matched. Make it from this query's obs.")
    return _from_barcodes(adata, names[chosen].intersection(adata.obs_names))


def _from_positions(adata: AnnData, rows: np.ndarray) -> np.ndarray:
    distinct = np.unique(rows)
    could_be_mask = len(rows) == adata.n_obs or (len(rows) > 2 and set(distinct[:3].tolist()) <= {0, 1})
    if could_be_mask and len(distinct) < len(rows):
        raise InputError(
            "These numbers repeat, so they could be a mask or positions. For a mask, pass values == 1; "
            "for positions, give each once."
        )
    if not 0 <= distinct[0] <= distinct[-1] < adata.n_obs:
        raise InputError(f"Cell positions must be between 0 and {adata.n_obs - 1:,}.")
    return distinct.astype(np.intp)


def _from_barcodes(adata: AnnData, barcodes: pd.Index) -> np.ndarray:
    rows = np.flatnonzero(adata.obs_names.isin(barcodes))
    found = adata.obs_names[rows]
    if len(absent := barcodes[~barcodes.isin(found)]):
        raise InputError(f"No cell is named {absent[0]!r}. {_FORMS}")
    if found.has_duplicates:
        raise InputError(
            f"Several cells are named {found[found.duplicated()][0]!r}. Give positions, or a mask from obs."
        )
    return rows
