"""Each type's important genes and, with a model, the selection's."""

import ipywidgets as w

from ....analysis.markers import markers
from ....plots.views.gene_scores import gene_scores
from ....plots.views.marker_heatmap import marker_heatmap
from ..state import State
from .base import Page


class Markers(Page):
    title = "Markers"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.follows_selection = state.options.model is not None

    def content(self) -> list[w.Widget]:
        model, cells, key = self.state.options.model, self.state.cells, self.state.key
        heatmap = self.chart("Marker genes", marker_heatmap(self.query, model, level=self.fields.level, key=key))
        if model is None or not len(cells):
            return [heatmap]
        scores = gene_scores(markers(self.query, model, selection=cells, n_genes=10, key=key))
        return [
            self.chart("Attributions", scores | {"title": "The genes that the selection's labels rest on"}),
            heatmap,
        ]
