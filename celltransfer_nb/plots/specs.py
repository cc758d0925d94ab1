"""The charts that both the explorer and `ct.pl` draw, in Vega-Lite, the language that Altair writes.

They are plain dictionaries because importing Altair takes longer than opening the explorer. Each takes its tables
as Vega-Lite data: `inline(table)` for a static chart, or `{"name": ...}` for rows that a widget keeps replacing.
Marks with the style "pick" can be clicked there, and "currentColor" is the page's text colour, light or dark.
"""

import json
from typing import Any

import pandas as pd

from ..palette import UNKNOWN_COLOR
from ..transfer.fields import UNKNOWN

Spec = dict[str, Any]

INK, FILL = "currentColor", "#5b9bd0"
FAINT = "#8888884d"
_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 11, "titleFontSize": 11, "titleFontWeight": "normal"}
CONFIG: Spec = {
    "view": {"stroke": None},
    "axis": {**_TEXT, "domainColor": FAINT, "tickColor": FAINT, "gridColor": "#88888826", "tickSize": 3},
    "legend": {**_TEXT, "labelLimit": 220, "symbolLimit": 120},
    "header": _TEXT,
    "title": {"color": INK, "subtitleColor": INK, "anchor": "start", "fontSize": 13},
    "text": {"color": INK, "fontSize": 11},
}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records", double_precision=4))


def inline(table: pd.DataFrame) -> Spec:
    return {"values": records(table)}


def number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def name(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "nominal", **more}


def _layer(mark: Spec, where: str | None = None, /, **encoding: Any) -> Spec:
    return {"mark": mark, "encoding": encoding} | ({"transform": [{"filter": where}]} if where else {})


def _pixels(width: int | str) -> int | str:
    """A chart's width in an expression. The signal "width" is gone once a chart stands beside another."""
    return "width" if width == "container" else width


def _domain(data: Spec, field: str, *, zero: bool) -> Spec:
    """Live rows get a scale whose ends are plain numbers, so that Vega redraws no axis unless one of them changes."""
    if "name" not in data:
        return {}
    low, high = ({"expr": f"extent(pluck(data('{data['name']}'), '{field}'))[{end}]"} for end in (0, 1))
    return {"domain": [0 if zero else low, high]}


def histogram(bins: Spec, lines: Spec, title: str, *, compact: bool = False) -> Spec:
    """`overview.histogram` on a log scale, under a rule for each threshold in `lines` (name, line, color)."""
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
        y = number(field, scale={"type": "symlog", "nice": False} | _domain(bins, "cells", zero=True), axis=axis)
        return _layer(mark, f"datum.{field} > 0", **across, y=y, y2={"datum": 0})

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
            | _layer(
                {"type": "rule", "strokeWidth": 1.5, "strokeDash": [3, 2], "aria": False},
                x=number("line"),
                color=name("color", scale=None),
            ),
            _layer({"type": "rect", "color": "transparent", "style": "pick"}, **across, tooltip=tooltip),
        ],
    }


def curve(points: Spec, now: Spec, scored: bool) -> Spec:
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
                scale={"nice": False, "zero": not scored, "clamp": True} | _domain(points, x, zero=not scored),
            ),
            "y": number(
                y,
                title=titles[y],
                axis=axis | {"tickCount": 3, "minExtent": 42},
                scale={"zero": not scored, "clamp": True} | _domain(points, y, zero=not scored),
            ),
            "tooltip": [number(field, title=titles[field], format=".1%") for field in list(titles)[: 2 + scored]],
        },
        "layer": [
            _layer({"type": "line", "color": FILL, "aria": False}),
            _layer({"type": "circle", "color": FILL, "size": 200, "opacity": 0, "style": "pick"}),
            {"data": now} | _layer({"type": "circle", "color": INK, "size": 60, "opacity": 1}),
        ],
    }


def matrix(cells: Spec, groups: list[str], colors: dict[str, str], *, title: str | None, width: int | str) -> Spec:
    """`overview.confusion`, with a column for each label in `colors`. Darker squares hold more of their row."""
    axis: Spec = {
        "ticks": False,
        "domain": False,
        "grid": True,
        "tickBand": "extent",
        "labelLimit": 0,
        "labelPadding": 4,
    }
    crowded = len(colors) > 20
    # Long names often differ only at the end, so they lose their middle.
    letters = 19 if width == "container" else 60
    axis["labelExpr"] = f"isValid(datum.value) ? truncate(datum.value, {letters}, 'center') : ''"
    x_axis = axis | ({"labelAngle": -90, "labelFontSize": 9} if crowded else {"labelAngle": -50})
    x_axis |= {"orient": "top", "labelPadding": 10, "title": None}
    x = name("label", scale={"domain": list(colors)}, axis=x_axis)
    y = name("group", scale={"domain": groups}, axis=axis | {"title": title})
    tooltip = [name("group"), name("label"), number("cells", format=","), number("share", format=".1%")]
    return {
        "data": cells,
        "width": width,
        "height": {"step": 18 if len(groups) <= 20 else 13},
        "layer": [
            _layer(
                {"type": "rect", "style": "pick", "cornerRadius": 2, "strokeWidth": 1.5},
                x=x,
                y=y,
                fill={"condition": {"test": f"datum.label === '{UNKNOWN}'", "value": UNKNOWN_COLOR}, "value": FILL},
                fillOpacity=number(
                    "share", scale={"type": "sqrt", "domain": [0, 1], "range": [0.1, 0.85]}, legend=None
                ),
                stroke={"condition": {"test": "datum.selected > 0", "value": INK}, "value": None},
                tooltip=[*tooltip, number("selected", format=",")],
            ),
            _layer(
                {"type": "text", "fontSize": 10, "aria": False},
                x=x,
                y=y,
                text=number("text", format="~s"),
                opacity={"condition": {"test": f"{_pixels(width)} > {21 * len(colors)}", "value": 1}, "value": 0},
            )
            | {"transform": [{"calculate": "+format(datum.cells, datum.cells < 1000 ? 'd' : '.2r')", "as": "text"}]},
            {"data": {"values": [{"label": label, "color": color} for label, color in colors.items()]}}
            | _layer({"type": "rect", "y": -7, "y2": -2, "aria": False}, x=x, color=name("color", scale=None)),
        ],
    }


def bars(rows: Spec, width: int | str) -> Spec:
    """A bar for each row (name, size, note, color), with its name written over it so that long names fit."""
    y = name(
        "name", sort={"field": "size", "op": "max", "order": "descending"}, axis=None, scale={"paddingInner": 0.15}
    )
    text = {"type": "text", "aria": False}
    letters = f"max(4, floor(({_pixels(width)} - 14) / 6.5) - length(datum.note))"
    return {
        "data": rows,
        "width": width,
        "height": {"step": 19},
        "encoding": {"y": y},
        "layer": [
            _layer(
                {"type": "bar", "opacity": 0.45, "cornerRadius": 2, "aria": False},
                x=number("size", axis=None, scale={"nice": False}),
                color=name("color", scale=None),
            ),
            _layer(text | {"align": "left", "x": 4}, text=name("short"))
            | {"transform": [{"calculate": f"truncate(datum.name, {letters}, 'center')", "as": "short"}]},
            _layer(text | {"align": "right", "x": "width", "dx": -4}, text=name("note")),
            _layer({"type": "rect", "color": "transparent", "style": "pick"}, tooltip=[name("name"), name("note")]),
        ],
    }


def count_bars(counts: pd.DataFrame) -> pd.DataFrame:
    """`selection.counted` as rows for `bars`."""
    return counts.assign(size=counts["cells"], note=[f"{cells:,}" for cells in counts["cells"]])


def gene_bars(tests: pd.DataFrame, n_genes: int) -> pd.DataFrame:
    """The genes of a `differential` table that are highest in its first group, as rows for `bars`."""
    top = tests[tests["score"] > 0].nlargest(n_genes, "score")
    notes = [f"in {a:.0%}; others {b:.0%}" for a, b in zip(top["share_a"], top["share_b"], strict=True)]
    return pd.DataFrame({"name": top["gene"], "size": top["score"], "note": notes, "color": FILL})
