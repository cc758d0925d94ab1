"""The one way that charts are described: as Vega-Lite, the language that Altair writes.

They are plain dictionaries because importing Altair takes longer than opening the explorer. A chart's data is a table,
or `{"name": ...}` for rows that a widget keeps replacing. In a widget, marks with the style "pick" can be clicked, and
"currentColor" is the page's text colour, light or dark.
"""

import json
from typing import Any, TypeAlias

import pandas as pd

Spec = dict[str, Any]
Data: TypeAlias = pd.DataFrame | Spec

INK, FILL = "currentColor", "#5b9bd0"
AXIS_COLOR = "#8888884d"
_TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 11, "titleFontSize": 11, "titleFontWeight": "normal"}
CONFIG: Spec = {
    "view": {"stroke": None},
    "axis": {**_TEXT, "domainColor": AXIS_COLOR, "tickColor": AXIS_COLOR, "gridColor": "#88888826", "tickSize": 3},
    "legend": {**_TEXT, "labelLimit": 220, "symbolLimit": 120},
    "header": _TEXT,
    "title": {"color": INK, "subtitleColor": INK, "anchor": "start", "fontSize": 13},
    "text": {"color": INK, "fontSize": 11},
}


def number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def name(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "nominal", **more}


def ordinal(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "ordinal", **more}


def when(test: str, then: Any, otherwise: Any) -> Spec:
    return {"condition": {"test": test, "value": then}, "value": otherwise}


def marks(mark: Spec, where: str | None = None, /, **encoding: Any) -> Spec:
    """A mark for each row, or for each that passes the test `where`."""
    spec: Spec = {"mark": mark, "encoding": encoding}
    if where:
        spec["transform"] = [{"filter": where}]
    return spec


def pixels(width: int | str) -> int | str:
    """A chart's width in an expression. The signal "width" is gone once a chart stands beside another."""
    return "width" if width == "container" else width


def live_domain(data: Data, field: str, *, zero: bool) -> Spec:
    """Live rows get a scale whose ends are plain numbers, so that Vega redraws no axis unless one of them changes."""
    if isinstance(data, pd.DataFrame):
        return {}
    low, high = ({"expr": f"extent(pluck(data('{data['name']}'), '{field}'))[{end}]"} for end in (0, 1))
    return {"domain": [0 if zero else low, high]}


def long_table(wide: pd.DataFrame, row: str, column: str, value: str) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([wide.index, wide.columns], names=[row, column])
    return pd.DataFrame({value: wide.to_numpy(float).ravel()}, index).reset_index()


def rows_as_json(table: pd.DataFrame) -> str:
    return table.to_json(orient="records", double_precision=4)


def as_json(part: Any) -> Any:
    """A chart, or a part of one, with its tables written out as rows."""
    if isinstance(part, pd.DataFrame):
        return {"values": json.loads(rows_as_json(part))}
    if isinstance(part, dict):
        return {key: as_json(value) for key, value in part.items()}
    return [as_json(value) for value in part] if isinstance(part, list) else part
