"""Histograms of confidence and novelty, with their thresholds."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ...analysis.groups import crosstab
from ...errors import InputError
from ...palette import UNKNOWN_COLOR
from ...results.fields import Fields
from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY, UNKNOWN
from ..spec import FILL, INK, Data, Spec, live_domain, marks, name, number

N_BINS = 40


def confidence(
    query: AnnData, cell_type: str | None = None, *, level: str | None = None, key: str = DEFAULT_KEY
) -> Spec:
    """How confident the best guesses are, for all cells or one type. Unknown cells are grey; dashes are thresholds."""
    fields = fields_at(query, key, level)
    lines, cells = confidence_lines(fields), np.ones(query.n_obs, bool)
    if cell_type is not None:
        if cell_type not in fields.types:
            raise InputError(f"{cell_type!r} is not a type of the reference, which has {', '.join(fields.types)}.")
        lines, cells = lines[lines["name"] == cell_type], fields.best == fields.types.index(cell_type)
    return _static(fields.confidence[cells], (fields.labels == UNKNOWN)[cells], lines, "Confidence")


def novelty(query: AnnData, *, level: str | None = None, key: str = DEFAULT_KEY) -> Spec:
    """How unlike the reference the cells are. Unknown cells are grey; the dashed line is the threshold."""
    fields = fields_at(query, key, level)
    return _static(fields.novelty, fields.labels == UNKNOWN, novelty_line(fields), "Novelty")


def _static(values: np.ndarray, unknown: np.ndarray, lines: pd.DataFrame, title: str) -> Spec:
    bins = bin_table(bins_of(values), unknown, np.zeros(len(values), bool))
    return histogram(bins, lines, title) | {"width": 340, "height": 130}


def bins_of(values: np.ndarray) -> np.ndarray:
    return (np.nan_to_num(values) * N_BINS).clip(0, N_BINS - 1).astype(np.int16)


def bin_table(bins: np.ndarray, unknown: np.ndarray, selected: np.ndarray) -> pd.DataFrame:
    """For each bin between 0 and 1, its cells, and those of them that the two masks mark."""
    counts = crosstab(bins, 2 * unknown.view(np.int8) + selected, (N_BINS, 4))
    edges = np.arange(N_BINS + 1) / N_BINS
    marked = {"cells": counts.sum(1), "unknown": counts[:, 2:].sum(1), "selected": counts[:, 1::2].sum(1)}
    return pd.DataFrame({"bin": range(N_BINS), "from": edges[:-1], "to": edges[1:], **marked})


def confidence_lines(fields: Fields) -> pd.DataFrame:
    """Each type's confidence threshold."""
    colors = list(fields.colors.values())[: len(fields.types)]
    return pd.DataFrame({"name": fields.types, "line": fields.thresholds.confidence, "color": colors})


def novelty_line(fields: Fields) -> pd.DataFrame:
    return pd.DataFrame({"line": [fields.thresholds.novelty], "color": INK})


def histogram(bins: Data, lines: Data, title: str, *, compact: bool = False) -> Spec:
    """`bin_table` on a log scale, under a rule for each threshold in `lines` (name, line, color)."""
    ticks = {"title": title, "grid": False, "tickCount": 5, "format": ".1~f", "minExtent": 14}
    if compact:  # the title takes the place of a tick, to save a line
        ticks |= {"title": None, "values": [0, 0.4, 0.6, 0.8, 1], "labelExpr": f"datum.value || '0 {title}'"}
    x = number("from", scale={"domain": [0, 1]}, axis=ticks)
    across = {"x": x, "x2": {"field": "to"}}
    axis = {
        "title": None if compact else "Cells",
        "values": [10**power for power in range(7)],
        "labelExpr": "format(datum.value, '~s')",
        "labelOverlap": True,
        "minExtent": 26,  # so that the plot keeps its place as the counts change
    }

    def bars(field: str, color: str, inset: float) -> Spec:
        mark = {"type": "rect", "color": color, "xOffset": inset, "x2Offset": -inset, "aria": False}
        y = number(field, scale={"type": "symlog", "nice": False} | live_domain(bins, "cells", zero=True), axis=axis)
        return marks(mark, f"datum.{field} > 0", **across, y=y, y2={"datum": 0})

    tooltip = [number(field, format=",") for field in ("from", "to", "cells", "unknown", "selected")]
    return {
        "data": bins,
        # Grey fills the Unknown cells' share of a bar. Their count, on this scale, would fill nearly all of it.
        "transform": [{"calculate": "pow(1 + datum.cells, datum.unknown / max(datum.cells, 1)) - 1", "as": "grey"}],
        "layer": [
            bars("cells", FILL, 0.5),
            bars("grey", UNKNOWN_COLOR, 0.5),
            bars("selected", INK, 2),
            {"data": lines}
            | marks(
                {"type": "rule", "strokeWidth": 1.5, "strokeDash": [3, 2], "aria": False},
                x=number("line"),
                color=name("color", scale=None),
            ),
            marks({"type": "rect", "color": "transparent", "style": "pick"}, **across, tooltip=tooltip),
        ],
    }
