"""Each type's important genes and, with a model, the selection's."""

import ipywidgets as w

from ....analysis.markers import markers
from ....plots.short_names import WIDGET_LETTERS, short_names
from ....plots.views.gene_scores import gene_scores
from ....plots.views.marker_heatmap import heatmap, in_parts
from ..state import State
from .base import Page

N_GENES = 5


class Markers(Page):
    title = "Markers"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.follows_selection = state.options.model is not None

    def content(self) -> list[w.Widget]:
        model, cells, key = self.state.options.model, self.state.cells, self.state.key
        if model is None or not len(cells):
            return self._heatmap()
        scores = gene_scores(markers(self.query, model, selection=cells, n_genes=10, key=key))
        return [
            self.chart("Attributions", scores | {"title": "The genes that the selection's labels rest on"}),
            *self._heatmap(),
        ]

    def _heatmap(self) -> list[w.Widget]:
        """Every label has a row. Of many types, a menu chooses whose genes are the columns."""
        model, key = self.state.options.model, self.state.key
        parts = in_parts(self.fields, markers(self.query, model, n_genes=N_GENES, level=self.fields.level, key=key))
        (own, levels), menus = parts[0], []
        if len(parts) > 1:
            short = short_names(levels.index, WIDGET_LETTERS)
            titles = [f"{short[labels[0]]} to {short[labels[-1]]}" for labels, _ in parts]
            menus = [self.menu("Genes of", [(title, str(place)) for place, title in enumerate(titles)], "0")]
            own, levels = parts[int(menus[0].value)]
        spec = heatmap(levels, [*own, *levels.index.drop(own)], WIDGET_LETTERS)
        spec["encoding"]["x"]["axis"] = {
            "orient": "top",
            "labelFontSize": 10,
        }  # in sight without scrolling past the rows
        look = {"title": f"The top {N_GENES} genes of each type", "width": {"step": 11}, "height": {"step": 14}}
        return [*menus, self.chart("Marker genes", spec | look)]
