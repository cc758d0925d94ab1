"""What rejecting more cells costs and buys."""

from collections.abc import Mapping

import pandas as pd
from anndata import AnnData

from ...analysis.metrics import Truth, rejection_curve, rejection_now
from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY
from ..spec import FILL, INK, Data, Spec, live_domain, marks, number


def rejection(
    query: AnnData,
    truth_key: str | None = None,
    *,
    label_map: Mapping | None = None,
    level: str | None = None,
    key: str = DEFAULT_KEY,
) -> Spec:
    """What rejecting more cells buys in accuracy or, with no truth, how many cells each outlier fraction rejects.

    The dot is where the thresholds stand. `truth_key` and `label_map` are as for `evaluate`.
    """
    fields = fields_at(query, key, level)
    truth = None if truth_key is None else Truth.read(fields, truth_key, label_map)
    now = pd.DataFrame([rejection_now(fields, truth)])
    return curve(rejection_curve(fields, truth), now, truth is not None) | {"width": 300, "height": 180}


def curve(points: Data, now: Data, scored: bool) -> Spec:
    """`metrics.rejection_curve`, with a dot at `now`: accuracy against rejection, or rejection against the slider."""
    titles = {"outlier_fraction": "Outlier fraction", "rejected": "Rejected", "effective": "Effective"}
    x, y = ("rejected", "effective") if scored else ("outlier_fraction", "rejected")
    axis = {"format": ".1~%", "tickCount": 4}
    return {
        "data": points,
        "encoding": {
            "x": number(
                x,
                title=titles[x],
                axis=axis,
                scale={"nice": False, "zero": not scored, "clamp": True} | live_domain(points, x, zero=not scored),
            ),
            "y": number(
                y,
                title=titles[y],
                axis=axis | {"tickCount": 3, "minExtent": 42},
                scale={"zero": not scored, "clamp": True} | live_domain(points, y, zero=not scored),
            ),
            "tooltip": [number(field, title=titles[field], format=".1%") for field in list(titles)[: 2 + scored]],
        },
        "layer": [
            marks({"type": "line", "color": FILL, "aria": False}),
            marks({"type": "circle", "color": FILL, "size": 200, "opacity": 0, "style": "pick"}),
            {"data": now} | marks({"type": "circle", "color": INK, "size": 60, "opacity": 1}),
        ],
    }
