"""The labels against a truth, a clustering or the samples."""

import ipywidgets as w

from ....plots import coloring
from ....plots.views import confusion
from ...components import controls
from ...components.chart import Chart, Row
from ..state import State
from .base import View

K_MEANS = ""


class Matrix(View):
    title = "Matrix"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.first = state.groupby or K_MEANS
        self.menu = controls.menu("Rows", self._options(), self._regroup, value=self.first)
        self.chart = Chart("Matrix of groups against labels", self._select)
        self.groups = confusion.rows_of(self.fields, self.first or None, state.options.label_map)
        self.children = [controls.row(self.menu, w.HTML(controls.text("Columns are the labels."))), self.chart]

    def draw(self) -> None:
        if coloring.own_columns(self.fields) != self._columns:
            controls.offer(self.menu, self._options())
        colors = confusion.columns_of(self.fields)
        self.labels = self.fields.labels.set_categories(list(colors))
        spec = confusion.matrix({"name": "cells"}, list(self.groups.categories), colors, title=None, width="container")
        spec["usermeta"] = {"leastWidth": 170 + 10 * len(colors)}
        self.chart.show(spec, cells=confusion.count_table(self.groups, self.labels, self.state.selected))

    def _options(self) -> list[tuple[str, str]]:
        self._columns, names = coloring.own_columns(self.fields), self.state.groupings
        if self.first in self.query.obs:
            names.append(self.first)
        truth_key = self.state.options.truth_key
        titles = {truth_key: f"{truth_key} (truth)", self.fields.name("group"): "Label per cluster"}
        return [("k-means clusters", K_MEANS), *((titles.get(name, name), name) for name in dict.fromkeys(names))]

    def _regroup(self) -> None:
        self.groups = confusion.rows_of(self.fields, self.menu.value or None, self.state.options.label_map)
        self.draw()

    def _select(self, first: Row, last: Row, add: bool) -> None:
        top, bottom = sorted([first["row"], last["row"]])
        left, right = sorted([first["column"], last["column"]])
        rows, columns = self.groups.codes, self.labels.codes
        cells = (rows >= top) & (rows <= bottom) & (columns >= left) & (columns <= right)
        caption = f"{first['group']}, labelled {first['label']}" if first == last else ""
        self.state.select(cells, add=add, caption=caption)
