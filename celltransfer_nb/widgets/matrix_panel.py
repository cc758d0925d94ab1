"""The labels against a truth, a clustering or the samples."""

from typing import TYPE_CHECKING

import ipywidgets as w

from ..analysis import coloring, overview
from ..plots import specs
from . import parts
from .chart import Chart, Row

if TYPE_CHECKING:
    from .explorer import Explorer

K_MEANS = ""


class MatrixPanel(w.VBox):
    def __init__(self, explorer: "Explorer") -> None:
        self.explorer, self.fields = explorer, explorer.fields
        self.first = explorer.groupby or K_MEANS
        self.menu = parts.menu("Rows", self._options(), self._regroup, value=self.first)
        self.chart = Chart("Matrix of groups against labels", self._select)
        self.groups = overview.rows_of(self.fields, explorer.groupby, explorer.label_map)
        super().__init__([parts.row(self.menu, w.HTML(parts.text("Columns are the labels."))), self.chart])

    def draw(self) -> None:
        if coloring.own_columns(self.fields) != self._columns:
            parts.offer(self.menu, self._options())
        colors = overview.columns_of(self.fields)
        self.labels = self.fields.labels.set_categories(list(colors))
        spec = specs.matrix({"name": "cells"}, list(self.groups.categories), colors, title=None, width="container")
        spec["usermeta"] = {"leastWidth": 130 + 8 * len(colors)}
        self.chart.show(spec, cells=overview.confusion(self.groups, self.labels, self.explorer.selected))

    def _options(self) -> list[tuple[str, str]]:
        self._columns, obs = coloring.own_columns(self.fields), self.fields.query.obs
        names = [name for name in self._columns if coloring.is_grouping(obs[name])] + [self.first] * (self.first in obs)
        titles = {
            self.explorer.truth_key: f"{self.explorer.truth_key} (truth)",
            self.fields.name("group"): "Label per cluster",
        }
        return [("k-means clusters", K_MEANS), *((titles.get(name, name), name) for name in dict.fromkeys(names))]

    def _regroup(self) -> None:
        self.groups = overview.rows_of(self.fields, self.menu.value or None, self.explorer.label_map)
        self.draw()

    def _select(self, first: Row, last: Row, add: bool) -> None:
        (top, bottom), (left, right) = (sorted([first[side], last[side]]) for side in ("row", "column"))
        rows, columns = self.groups.codes, self.labels.codes
        cells = (rows >= top) & (rows <= bottom) & (columns >= left) & (columns <= right)
        self.explorer.select(cells, add=add, caption=f"{first['group']}, labelled {first['label']}" * (first == last))
