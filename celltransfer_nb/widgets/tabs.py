"""The matrix, and the views that are worked out only when their tab is opened."""

import functools
from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np

from ..analysis import coloring
from ..analysis.composition import samples_of
from ..analysis.corrections import log_table
from ..analysis.differential import differential
from ..analysis.discovery import discover
from ..analysis.markers import markers
from ..errors import InputError
from ..transfer.fields import UNKNOWN
from . import parts
from .chart import Chart, Row
from .matrix_panel import MatrixPanel

if TYPE_CHECKING:
    from .explorer import Explorer

Page = list[w.Widget]
MATRIX, OTHER_CELLS = "Matrix", ""
MAX_NOVEL_GROUPS = 20


class Tabs(w.VBox):
    def __init__(self, explorer: "Explorer") -> None:
        self.explorer, self.fields, self.query = explorer, explorer.fields, explorer.query
        # Each page, and whether it shows the selection.
        self.pages: dict[str, tuple[Callable[[], Page], bool]] = {
            "Novel groups": (self._novel_groups, False),
            "Samples": (self._samples, False),
            "Markers": (self._markers, explorer.model is not None),
            "Differences": (self._differences, True),
            "Log": (self._log, False),
            "Input": (self._input, False),
        }
        self.switch = parts.styled(w.ToggleButtons(options=[MATRIX, *self.pages]), "tabs")
        self.switch.observe(lambda _: self.draw(), "value")
        self.matrix, self.page = parts.styled(MatrixPanel(explorer), "scroll"), parts.styled(w.VBox(), "scroll")
        self.update = parts.button("The thresholds have moved: update", self._fill, button_style="warning")
        self._menus: dict[str, w.Dropdown] = {}
        self._shown: tuple = (MATRIX,)
        self._offering = False
        self._cells, self._thresholds = explorer.cells, self.fields.thresholds
        super().__init__([self.switch, self.update, self.matrix, self.page])
        parts.styled(self, "card wide")

    def draw(self) -> None:
        name, shown = self.switch.value, self._shown
        self._shown = name, self.fields.record["corrections"]
        parts.show(self.matrix, name == MATRIX)
        parts.show(self.page, name != MATRIX)
        if name == MATRIX:
            self.matrix.draw()
        elif shown != self._shown or (self.pages[name][1] and self._cells is not self.explorer.cells):
            self._fill()
        # These pages are too slow to follow a slider.
        parts.show(self.update, name not in (MATRIX, "Log", "Input") and self._thresholds is not self.fields.thresholds)

    def _fill(self) -> None:
        self._cells, self._thresholds = self.explorer.cells, self.fields.thresholds
        parts.show(self.update, False)
        self._put([_message("Working…")])
        try:
            self._put(self.pages[self.switch.value][0]())
        except InputError as error:
            self._put([*filter(None, [self._menus.get(self.switch.value)]), _message(str(error))])

    def _put(self, page: Page) -> None:
        old, self.page.children = self.page.children, page
        for widget in old:
            if widget not in self._menus.values():
                parts.close(widget)

    def _menu(self, label: str, options: list[tuple[str, str]], first: str) -> w.Dropdown:
        """The page's own menu, which keeps its choice from one filling to the next."""
        if (name := self.switch.value) not in self._menus:
            self._menus[name] = parts.menu(label, options, lambda: None, value=first)
            self._menus[name].observe(lambda _: None if self._offering else self._fill(), "value")
        self._offering = True
        parts.offer(self._menus[name], options)
        self._offering = False
        return self._menus[name]

    def _chart(self, label: str, chart: Any, on_pick: Callable[[Row, Row, bool], None] | None = None) -> Chart:
        """An Altair chart. Unless `on_pick` says otherwise, a click on a gene colours the map by it."""
        widget, spec = Chart(label, on_pick or self._color_by_gene), chart.to_dict(validate=False)
        del spec["$schema"]
        spec["config"] |= {"rect": {"cursor": "pointer"}, "bar": {"cursor": "pointer"}}
        widget.show(spec)
        return widget

    def _color_by_gene(self, row: Row, *_: Any) -> None:
        if "gene" in row:
            self.explorer.map.try_gene(row["gene"].removesuffix(" *"))

    def _novel_groups(self) -> Page:
        groups = discover(self.query, sample_key=self.explorer.sample_key, key=self.fields.key)
        if groups.empty:
            return [_message("No group of cells is unlike the reference. Lower the novelty line to look further.")]
        page = [w.HTML(parts.text("Select a group, read its genes, and name it as a new type."))]
        for group in groups[:MAX_NOVEL_GROUPS].itertuples():
            words = f"<b>{parts.counted(group.size)}</b>, nearest to {escape(group.nearest_type)}"
            words += parts.text(", ".join(group.markers)) + (parts.text(group.note, "warning") if group.note else "")
            choose = parts.button(f"Select {group.group}", functools.partial(self._name_group, group))
            page.append(parts.styled(w.HBox([choose, w.HTML(words)]), "group"))
        return page

    def _name_group(self, group: Any) -> None:
        self.explorer.select(group.cells, caption=group.group)
        self.explorer.bar.ask_for_name()

    def _samples(self) -> Page:
        from ..plots.comparison import composition

        names = [name for name in coloring.own_columns(self.fields) if coloring.is_grouping(self.query.obs[name])]
        first = self.explorer.sample_key or coloring.likely_column(names, "sample|donor|patient|batch|orig.ident")
        names = list(dict.fromkeys([*names, first or ""]))
        menu = self._menu("Samples in", [(name or "the whole query", name) for name in names], first or "")
        samples = samples_of(self.fields, menu.value or None)

        def select(row: Row, _: Row, add: bool) -> None:
            cells = (samples.astype(str) == str(row["sample"])) & (self.fields.labels == row["label"])
            self.explorer.select(cells, add=add, caption=f"{row['label']} in {row['sample']}")

        chart = composition(self.query, menu.value or None, key=self.fields.key)
        chart.width, chart.encoding.color.legend = "container", None
        note = parts.text("The colours are those of the map's labels, and Unknown is grey. Click a bar to select it.")
        return [menu, self._chart("Labels in each sample", chart, select), w.HTML(note)]

    def _markers(self) -> Page:
        from ..plots.genes import gene_scores, marker_heatmap

        model, key, page = self.explorer.model, self.fields.key, []
        if model is not None and len(self.explorer.cells):
            scores = gene_scores(markers(self.query, model, selection=self.explorer.cells, n_genes=10, key=key))
            page = [
                self._chart("Attributions", scores.properties(title="The genes that the selection's labels rest on"))
            ]
        return [*page, self._chart("Marker genes", marker_heatmap(self.query, model, key=key))]

    def _differences(self) -> Page:
        from ..plots.genes import differential_heatmap

        options = [("all other cells", OTHER_CELLS), *((name, name) for name in self.fields.categories)]
        menu, cells = self._menu("Selection against", options, OTHER_CELLS), self.explorer.cells
        if not len(cells):
            return [menu, _message("Select some cells to test which genes differ in them.")]
        others = np.flatnonzero((self.fields.labels == menu.value) & ~self.explorer.selected) if menu.value else None
        settings: dict[str, Any] = {"max_cells": 1000, "key": self.fields.key}
        note = differential(self.query, cells, others, n_splits=5, **settings).attrs["note"]
        chart = differential_heatmap(self.query, cells, others, names=["selection", menu.label], **settings)
        for part in chart.vconcat:
            part.width = 320
        return [menu, self._chart("Genes that differ", chart), w.HTML(parts.text(note))]

    def _log(self) -> Page:
        log = log_table(self.fields)
        if log.empty:
            return [_message(f"No corrections yet. Select cells, choose a label or {UNKNOWN}, and press Relabel.")]
        replay = "<code>ct.replay(query, 'corrections.json')</code> makes the downloaded corrections again."
        return [w.HTML(parts.table(log.fillna("(the model's label)")[::-1])), w.HTML(replay)]

    def _input(self) -> Page:
        record = self.fields.record
        settings = ", ".join(f"{name}={value}" for name, value in record["params"].items())
        return [w.HTML(parts.table(record["report"][["side", "level", "message"]])), w.HTML(parts.text(settings))]


def _message(words: str) -> w.HTML:
    return w.HTML(parts.text(words, "empty"))
