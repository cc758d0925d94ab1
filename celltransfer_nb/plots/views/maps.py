"""Cells as points in a plane."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ...analysis.layouts import layout as layouts
from ...palette import RAMP, UNKNOWN_COLOR
from ...results.fields import Fields
from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY, UNKNOWN
from ...results.selection import positions
from ..coloring import colors_of, in_tree_order, value_range, values_of
from ..positions import anchors, map_positions
from ..short_names import WIDGET_LETTERS, short_labels, short_names
from ..spec import Spec, marks, name, number, when

MAX_POINTS = 20_000
WIDTH, HEIGHT, PADDING = 380, 340, 8
LETTER_WIDTH, LINE_HEIGHT = 6.2, 13  # of a name on the map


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
        "classifier" is the quick layout of the classifier's embedding, which hides novel types. "spatial" draws
        the cells where they lie in the tissue.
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
    xy, in_tissue, note = map_positions(fields, layout)
    rows = _drawn(2 * fields.best.astype(int) + chosen, MAX_POINTS)
    table = _points(xy[rows], value=values[rows], selected=chosen[rows]).sort_values("selected", kind="stable")
    if isinstance(values, pd.Categorical):
        shade = _by_name(fields, values.remove_unused_categories().categories, color)
    else:
        scale = {"domain": list(value_range(values)), "range": list(RAMP), "clamp": True}
        shade = number("value", scale=scale, title=color)
    size, scales = _frame(xy, in_tissue)
    encoding = {axis: number(axis, axis=None, scale=scale) for axis, scale in scales.items()}
    encoding["color"] = {"condition": {"test": "isValid(datum.value)", **shade}, "value": UNKNOWN_COLOR}
    layers = [marks(_dot(len(rows)), fillOpacity=when("datum.selected", 0.9, 0.12))]
    # In a tissue the types lie mixed, so a name would stand over other types' cells.
    if isinstance(values, pd.Categorical) and not in_tissue:
        layers += _names_on_map(xy, values)
    chart = {"data": table, "encoding": encoding, "layer": layers, **size}
    titles = [f"{len(rows):,} of {query.n_obs:,} cells" if len(rows) < query.n_obs else "", note]
    return chart | ({"title": ". ".join(filter(None, titles))} if any(titles) else {})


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
    scale = {"zero": False, "nice": False, "padding": PADDING}
    chart = marks(
        _dot(len(table) // 2),
        x=number("x", axis=None, scale=scale),
        y=number("y", axis=None, scale=scale),
        color=shade,
        stroke=shade | {"legend": None},
        fillOpacity=when(is_query, 0.9, 0),
        strokeOpacity={"value": 0.45},
        strokeWidth=when(is_query, 0, 0.7),  # an invisible ring would take as long to draw as the dot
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
    legend = {"title": title, "columns": 1 + (len(groups) - 1) // 24, "symbolOpacity": 1} | short_labels(groups)
    return name("value", scale={"domain": groups, "range": colors_of(fields, groups)}, legend=legend)


def _dot(n_points: int) -> Spec:
    """Its `opacity` stays at 1: any other makes each dot a drawing of its own in a PDF, many times the size."""
    size = float(np.clip(600 / np.sqrt(n_points), 4, 40))
    return {"type": "circle", "size": size, "opacity": 1, "strokeWidth": 0.7, "invalid": None, "aria": False}


def _frame(xy: np.ndarray, in_tissue: bool) -> tuple[Spec, dict[str, Spec]]:
    """The chart's size, and the scales of its two axes."""
    scale: Spec = {"zero": False, "nice": False}
    if not in_tissue:
        return {"width": WIDTH, "height": HEIGHT}, dict.fromkeys("xy", scale | {"padding": PADDING})
    middle, extent = (xy.min(0) + xy.max(0)) / 2, np.ptp(xy, axis=0)
    pixel = (extent.max() or 1) / (WIDTH - 2 * PADDING)
    size = np.round(extent / pixel) + 2 * PADDING
    (left, top), (right, bottom) = (middle - pixel * size / 2).tolist(), (middle + pixel * size / 2).tolist()
    scales = {"x": scale | {"domain": [left, right]}, "y": scale | {"domain": [top, bottom], "reverse": True}}
    return {"width": int(size[0]), "height": int(size[1])}, scales


def _names_on_map(xy: np.ndarray, groups: pd.Categorical) -> list[Spec]:
    """So that colour is never the only clue. Larger groups go first, and no name covers another."""
    places, short = anchors(xy, groups.codes), short_names(groups.categories, WIDGET_LETTERS)
    to_pixels = (np.array([WIDTH, HEIGHT]) - 2 * PADDING) / np.ptp(xy, axis=0).clip(1e-12)
    sizes = np.bincount(groups.codes[groups.codes >= 0])
    names: list[Spec] = []
    boxes = np.empty((0, 4))  # each name's middle, and half its width and height
    for code in sorted(places, key=lambda code: -sizes[code]):
        group = str(groups.categories[code])
        middle, reach = places[code] * to_pixels, np.array([LETTER_WIDTH * len(short[group]), LINE_HEIGHT]) / 2
        if group != UNKNOWN and not (abs(boxes[:, :2] - middle) < boxes[:, 2:] + reach).all(1).any():
            boxes = np.vstack([boxes, [*middle, *reach]])
            names.append({"x": places[code][0], "y": places[code][1], "name": group, "short": short[group]})
    text = {"type": "text", "fontWeight": "bold", "fontSize": 10, "dy": -9, "aria": False}
    halo = text | {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round"}
    encoding = {"text": name("short"), "color": {"value": "black"}, "tooltip": name("name")}
    table = pd.DataFrame(names, columns=["x", "y", "name", "short"])
    return [marks(mark, **encoding) | {"data": table} for mark in (halo, text)]
