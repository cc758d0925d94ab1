"""The report's charts, as pictures whose size grows no faster than the number of types."""

import base64
from collections.abc import Mapping
from typing import Any, TypeAlias

from ..analysis.markers import markers
from ..results.fields import Fields
from .pictures import png, png_width, svg
from .spec import Spec
from .views import composition, confusion, histograms, maps, marker_heatmap, matches, sample_fit

Picture: TypeAlias = dict[str, Any]

MOST_IN_LEGEND = 24  # a longer legend would dwarf its chart, and the table of labels has the same colours
MOST_IN_FULL_MATRIX, LEAST_SHARE = 60, 0.05


def label_charts(
    fields: Fields, truth_key: str | None, label_map: Mapping | None, sample_key: str | None
) -> dict[str, Picture]:
    """Those that need no expression, by their names in the page."""
    query, key = fields.query, fields.key
    where: dict[str, Any] = {"level": fields.level, "key": key}
    scatters = {"map": maps.embedding(query, **where)}
    if (fields.best != fields.unadapted).any():
        scatters["alignment"] = maps.alignment(query, **where)
    charts = {"confidence": histograms.confidence(query, **where), "novelty": histograms.novelty(query, **where)}
    if sample_key is not None:
        charts["composition"] = composition.composition(query, sample_key, **where)
        charts["sample_fit"] = sample_fit.sample_fit(query, sample_key, key=key)
    if fields.record.matches is not None:
        charts["matches"] = matches.matches(fields.record.matches)
    pictures = {}
    for name, chart in (scatters | charts).items():
        note = "The colours are those in the table of labels." if _drop_long_legend(chart) else ""
        pictures[name] = (_raster(chart) if name in scatters else _drawing(chart)) | {"note": note}
    if truth_key is not None:
        pictures["confusion"] = _matrix(confusion.confusion(query, truth_key, label_map=label_map, **where))
    return pictures


def marker_charts(fields: Fields) -> list[Picture]:
    parts = marker_heatmap.in_parts(fields, markers(fields.query, level=fields.level, key=fields.key))
    return [_drawing(marker_heatmap.heatmap(levels, labels)) for labels, levels in parts]


def _matrix(chart: Spec) -> Picture:
    squares = chart["data"]
    if squares["group"].nunique() <= MOST_IN_FULL_MATRIX:
        return _drawing(chart)
    note = f"Squares with under {LEAST_SHARE:.0%} of their row are left out."
    return _drawing(chart | {"data": squares[squares["share"] >= LEAST_SHARE]}) | {"note": note}


def _drop_long_legend(chart: Spec) -> bool:
    """Returns whether the chart had one."""
    color = chart.get("spec", chart).get("encoding", {}).get("color", {})
    color = color.get("condition", color)
    if is_long := len(color.get("scale", {}).get("domain", [])) > MOST_IN_LEGEND:
        color["legend"] = None
    return is_long


def _drawing(chart: Spec) -> Picture:
    return {"kind": "image/svg+xml", "data": base64.b64encode(svg(chart).encode()).decode(), "width": None}


def _raster(chart: Spec) -> Picture:
    """As SVG, thousands of points would make the page too large to send by mail."""
    picture = png(chart)
    return {"kind": "image/png", "data": base64.b64encode(picture).decode(), "width": png_width(picture)}
