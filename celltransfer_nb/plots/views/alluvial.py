"""Cells flowing from one grouping to their labels."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY
from ..coloring import colors_of
from ..short_names import short_names
from ..spec import Spec, marks, name, number
from .confusion import count_table, rows_of

WIDTH, FLOW_HEIGHT, GAP = 280, 260, 11  # pixels; the gap keeps the names of small groups apart


def alluvial(
    query: AnnData,
    groupby: str | None = None,
    *,
    label_map: Mapping | None = None,
    level: str | None = None,
    key: str = DEFAULT_KEY,
) -> Spec:
    """`confusion` as bands from each group (left) to each label (right), as wide as their number of cells."""
    fields = fields_at(query, key, level)
    groups = rows_of(fields, groupby, label_map)
    flows = count_table(groups, fields.labels, np.zeros(query.n_obs, bool))
    flows["height"] = FLOW_HEIGHT * flows["cells"] / flows["cells"].sum()
    flows["color"] = np.array(colors_of(fields, groups.categories))[flows["row"]]
    height = FLOW_HEIGHT + GAP * (max(flows["row"].nunique(), flows["column"].nunique()) - 1)
    flows["left"], flows["right"] = _stack(flows, ["row", "column"], height), _stack(flows, ["column", "row"], height)

    x = number("x", axis=None, scale={"domain": [0, 1]})
    y = number("top", axis=None, scale={"domain": [height, 0], "nice": False}, stack=None)
    block = {"x": x, "y": y, "y2": {"field": "bottom"}, "color": name("color", scale=None)}
    layers = [marks({"type": "area", "opacity": 0.5}, **block, detail=name("flow")) | {"data": _bands(flows)}]
    starts, ends = _ends(flows, "group", "left").assign(x=0), _ends(flows, "label", "right").assign(x=1)
    ends["color"] = ends["name"].map(fields.colors)
    short = short_names([*starts["name"], *ends["name"]])
    for side, align, offset in [(starts, "right", -9), (ends, "left", 9)]:
        text = {"type": "text", "align": align, "dx": offset}
        layers.append(marks({"type": "rule", "strokeWidth": 9}, **block) | {"data": side})
        words = marks(text, x=x, y=number("middle", axis=None), text=name("short"), tooltip=name("name"))
        layers.append(words | {"data": side.assign(short=side["name"].astype(str).map(short))})
    return {"layer": layers, "title": f"From {groupby or 'clusters'} to labels", "width": WIDTH, "height": height}


def _bands(flows: pd.DataFrame) -> pd.DataFrame:
    """Points along each flow's S-shaped way from left to right."""
    bands = flows.reset_index(names="flow").merge(pd.DataFrame({"x": np.linspace(0, 1, 17)}), how="cross")
    bands["top"] = bands["left"] + (bands["right"] - bands["left"]) * (3 - 2 * bands["x"]) * bands["x"] ** 2
    bands["bottom"] = bands["top"] + bands["height"].clip(lower=0.6)
    return bands


def _ends(flows: pd.DataFrame, field: str, edge: str) -> pd.DataFrame:
    """The blocks on one side."""
    ends = flows.groupby(field).agg(top=(edge, "min"), size=("height", "sum"), color=("color", "first"))
    ends = ends.assign(bottom=ends["top"] + ends["size"].clip(lower=1), middle=ends["top"] + ends["size"] / 2)
    return ends.reset_index(names="name")


def _stack(flows: pd.DataFrame, order: list[str], height: float) -> pd.Series:
    """Where each band starts on one side, with the spare height spread between that side's blocks."""
    flows = flows.sort_values(order)
    block = flows[order[0]].rank(method="dense") - 1
    return flows["height"].cumsum() - flows["height"] + block * (height - FLOW_HEIGHT) / max(1, block.max())
