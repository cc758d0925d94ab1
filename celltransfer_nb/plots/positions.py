"""Where a map draws the cells, and the names of their groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..analysis.groups import crosstab
from ..analysis.layouts import layout as layouts
from ..errors import InputError
from ..results.fields import Fields

ANCHOR_CELLS, ANCHOR_GRID = 10_000, 8


class Positions(NamedTuple):
    xy: np.ndarray
    in_tissue: bool = False  # both axes then have one scale, and y runs down, as in the tissue's image
    note: str = ""


def map_titles(query: AnnData) -> dict[str, str]:
    """The layouts on offer and their titles, the default first."""
    in_tissue = [name for name in query.obsm if _is_spatial(name) and _coordinates(query, name) is not None]
    return layouts.layout_names(query) | {name: f"Tissue ({name})" for name in in_tissue}


def map_positions(fields: Fields, name: str) -> Positions:
    """A layout, or the cells' places in the tissue for an `obsm` key such as "spatial"."""
    if name not in fields.query.obsm or not _is_spatial(name):
        return Positions(layouts.layout(fields, name))
    if (xy := _coordinates(fields.query, name)) is None:
        raise InputError(f"obsm[{name!r}] holds no positions. It needs two or three columns of numbers.")
    missing = ~np.isfinite(xy).all(1)
    if not missing.any():
        return Positions(xy, in_tissue=True)
    # In a row of their own they can still be selected, and are not taken for a part of the tissue.
    low, high = xy[~missing].min(0), xy[~missing].max(0)
    xy[missing, 0] = np.linspace(low[0], high[0], missing.sum())
    xy[missing, 1] = high[1] + 0.08 * ((high - low).max() or 1)
    return Positions(xy, True, f"The bottom row holds the cells with no position ({missing.sum():,}).")


def anchors(xy: np.ndarray, codes: np.ndarray) -> dict[int, np.ndarray]:
    """Where each group is densest. Its mean may lie between two of its islands."""
    step = 1 + len(codes) // ANCHOR_CELLS
    rows = step * np.flatnonzero(codes[::step] >= 0)
    if not len(rows):
        return {}
    codes, xy = codes[rows], xy[rows].astype(float)
    across, up = (0.999 * ANCHOR_GRID * (xy - xy.min(0)) / np.ptp(xy, axis=0).clip(1e-12)).astype(int).T
    squares = across * ANCHOR_GRID + up
    there = crosstab(codes, squares, (int(codes.max()) + 1, ANCHOR_GRID**2)).argmax(1)[codes] == squares
    sizes, x, y = (np.bincount(codes[there], weights) for weights in (None, *xy[there].T))
    return {int(code): np.array([x[code], y[code]]) / sizes[code] for code in sizes.nonzero()[0]}


def _is_spatial(name: str) -> bool:
    """Not a key such as "X_umap_spatial", which is a layout of expression."""
    return "spatial" in name.lower() and not any(kind in name.lower() for kind in ("umap", "tsne", "pca"))


def _coordinates(query: AnnData, name: str) -> np.ndarray | None:
    """A copy of the columns named x and y, or else of the first two. Depth is left out."""
    values = query.obsm[name]
    if isinstance(values, pd.DataFrame):
        numbers = values.select_dtypes("number").rename(columns=lambda title: str(title).lower())
        values = (numbers[["x", "y"]] if {"x", "y"} <= set(numbers) else numbers).to_numpy(float, na_value=np.nan)
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiu" or values.shape[1:] not in [(2,), (3,)]:
        return None
    xy = np.array(values[:, :2], float)
    return xy if np.isfinite(xy).all(1).any() else None
