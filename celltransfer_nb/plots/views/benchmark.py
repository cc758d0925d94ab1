"""Methods side by side."""

from collections.abc import Sequence

import pandas as pd

from ...errors import InputError
from ...palette import type_colors
from ..spec import Spec, marks, name, number

SEPARATE_PAIRS = 4


def benchmark(table: pd.DataFrame, metric: str | Sequence[str] = ("raw", "rejected", "effective")) -> Spec:
    """A panel for each figure in a table from `ct.benchmark`: a dot for each run, and a tick at each method's mean.

    Up to four pairs get a row of panels each; more are pooled.
    """
    metrics = [metric] if isinstance(metric, str) else list(metric)
    if absent := [column for column in ["pair", "method", *metrics] if column not in table]:
        raise InputError(f"The table has no column {absent[0]!r}. It has {', '.join(table.columns)}.")
    methods, pairs = list(table["method"].unique()), list(table["pair"].unique())
    y = name("method", title=None, scale={"domain": methods})
    color = name("method", legend=None, scale={"domain": methods, "range": type_colors(len(methods))})
    dots = marks(
        {"type": "circle", "size": 45, "opacity": 0.6},
        x=number("value", title=None, scale={"zero": False, "padding": 8}, axis={"tickCount": 3, "domain": True}),
        y=y,
        color=color,
        tooltip=[name("pair"), name("method"), number("value", format=".3f")],
    )
    mean = number("value", aggregate="mean", title=None)
    ticks = marks({"type": "tick", "thickness": 2, "opacity": 1}, x=mean, y=y, color=color)
    facet = {"column": name("figure", sort=metrics, title=None)}
    if len(pairs) <= SEPARATE_PAIRS:
        facet["row"] = name("pair", sort=pairs, title=None, header={"labelAngle": 0, "labelAlign": "left"})
    return {
        "data": table.melt(["pair", "method"], metrics, "figure").dropna(),
        "facet": facet,
        "spec": {"layer": [dots, ticks], "width": 190, "height": {"step": 22}},
        "spacing": {"column": 36, "row": 16},
        "resolve": {"scale": {"x": "independent"}},
    }
