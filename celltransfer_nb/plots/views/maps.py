"""Cells as points in a plane."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ...analysis.layouts import layout as layouts
from ...palette import RAMP, UNKNOWN_COLOR
from ...results.fields import Fields
from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY
from ...results.selection import positions
from ..coloring import colors_of, in_tree_order, value_range, values_of
from ..spec import Spec, marks, name, number, when

MAX_POINTS = 20_000


def embedding(
    query: AnnData,
    color: str = "label",
    *,
    layout: str = "auto",
    cells: Any = None,
    level: str | None = None,
    key: str = DEFAULT_KEY,
) -> Spec:
    """The map of the query's cells. Past 20,000 cells, it draws a sample in which rare types are kept.

    Parameters
    ----------
    query
        An annotated query.
    color
        "label", "confidence", "novelty", "best guess", "before alignment", "possible types", "reason", an `obs`
        column or a gene.
    layout
        "quick", "umap", "tsne" or an `obsm` key. "auto" is the query's own UMAP or tSNE, and otherwise "quick".
        "classifier" is the quick layout of the classifier's embedding, which hides novel types.
    cells
        Cells to highlight: a mask, positions or barcodes.
    level
        The level of the types to show. By default the finest.
    key
        The `key_added` that `annotate` was given.
    """
    fields = fields_at(query, key, level)
    values, chosen = values_of(fields, color), np.full(query.n_obs, cells is None)
    if cells is not None:
        chosen[positions(query, cells)] = True
    xy, rows = layouts.layout(fields, layout), _drawn(2 * fields.best.astype(int) + chosen, MAX_POINTS)
    table = _points(xy[rows], value=values[rows], selected=chosen[rows]).sort_values("selected", kind="stable")
    if isinstance(values, pd.Categorical):
        shade = _by_name(fields, values.remove_unused_categories().categories, color)
    else:
        scale = {"domain": list(value_range(values)), "range": list(RAMP), "clamp": True}
        shade = number("value", scale=scale, title=color)
    chart = _scatter(
        len(rows),
        color={"condition": {"test": "isValid(datum.value)", **shade}, "value": UNKNOWN_COLOR},
        opacity=when("datum.selected", 0.9, 0.12),
    )
    if len(rows) < query.n_obs:
        chart["title"] = f"{len(rows):,} of {query.n_obs:,} cells"
    return chart | {"data": table, "width": 380, "height": 340}


def tsne(query: AnnData, color: str = "label", *, cells: Any = None, key: str = DEFAULT_KEY) -> Spec:
    """`embedding` on the query's own `X_tsne`, or else on a tSNE that is computed now."""
    return embedding(query, color, layout="X_tsne" if "X_tsne" in query.obsm else "tsne", cells=cells, key=key)


def alignment(
    query: AnnData, color: str = "label", *, layout: str = "quick", level: str | None = None, key: str = DEFAULT_KEY
) -> Spec:
    """The query (dots) on the reference (rings) as the classifier sees them, before and after alignment.

    Parameters
    ----------
    query
        An annotated query. It holds a sample of the reference's cells, so the reference is not needed.
    color
        "label" for the best guess at each stage, "batch", or an `obs` column of groups, such as a truth.
    layout
        "quick", "umap" or "tsne". Both stages share it.
    level
        The level of the types to show. By default the finest.
    key
        The `key_added` that `annotate` was given.
    """
    fields = fields_at(query, key, level)
    reference, *planes = layouts.aligned(fields, layout)
    known = np.array(fields.tree.names, object)[fields.reference.type]
    rows, parts = _drawn(fields.best, MAX_POINTS // 2), []
    stages = {"Before alignment": "before alignment", "After alignment": "best guess"}
    for (stage, guess), plane in zip(stages.items(), planes, strict=True):
        values = values_of(fields, guess if color in ("label", "batch") else color)
        parts.append(_points(reference, value=known, batch="reference", stage=stage))
        parts.append(_points(plane[rows], value=np.asarray(values, object)[rows], batch="query", stage=stage))
    table = pd.concat(parts, ignore_index=True)
    table["value"] = table["batch"] if color == "batch" else table["value"].fillna("no value").astype(str)
    shade, is_query = _by_name(fields, table["value"].unique(), color), "datum.batch === 'query'"
    chart = _scatter(
        len(table) // 2,
        color=shade,
        stroke=shade | {"legend": None},
        fillOpacity=when(is_query, 0.9, 0),
        strokeOpacity=when(is_query, 0, 0.45),
    )
    return {
        "data": table,
        "facet": {"column": name("stage", sort=list(stages), title=None)},
        "spec": chart | {"width": 310, "height": 290},
        "title": "Query cells (dots) on reference cells (rings)",
    }


def _drawn(strata: np.ndarray, limit: int) -> np.ndarray:
    """Shuffled, so that no type lies on top because it comes last in the file."""
    return np.random.default_rng(0).permutation(layouts.representatives(strata, limit))


def _points(xy: np.ndarray, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame({"x": xy[:, 0].astype(float).round(4), "y": xy[:, 1].astype(float).round(4), **columns})


def _by_name(fields: Fields, groups: Any, title: str) -> Spec:
    groups = in_tree_order(fields.tree, groups)
    legend = {"title": title, "columns": 1 + (len(groups) - 1) // 24, "symbolOpacity": 1}
    return name("value", scale={"domain": groups, "range": colors_of(fields, groups)}, legend=legend)


def _scatter(n_points: int, **encoding: Spec) -> Spec:
    scale, size = {"zero": False, "nice": False, "padding": 8}, float(np.clip(600 / np.sqrt(n_points), 4, 40))
    mark = {"type": "circle", "size": size, "opacity": 1, "strokeWidth": 0.7, "invalid": None, "aria": False}
    return marks(mark, x=number("x", axis=None, scale=scale), y=number("y", axis=None, scale=scale), **encoding)
