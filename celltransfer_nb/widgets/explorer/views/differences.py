"""The selection's genes against the other cells', or one label's."""

from typing import Any

import ipywidgets as w
import numpy as np

from ....analysis.differential import differential
from ....plots.views.differential_heatmap import differential_heatmap
from ...components import controls
from .base import Page, message

OTHER_CELLS = ""


class Differences(Page):
    title = "Differences"
    follows_selection = True

    def content(self) -> list[w.Widget]:
        options = [("all other cells", OTHER_CELLS), *((name, name) for name in self.fields.categories)]
        menu, cells = self.menu("Selection against", options, OTHER_CELLS), self.state.cells
        if not len(cells):
            return [menu, message("Select some cells to test which genes differ in them.")]
        others = np.flatnonzero((self.fields.labels == menu.value) & ~self.state.selected) if menu.value else None
        settings: dict[str, Any] = {"max_cells": 1000, "key": self.state.key}
        note = differential(self.query, cells, others, n_splits=5, **settings).attrs["note"]
        spec = differential_heatmap(self.query, cells, others, names=["selection", menu.label], **settings)
        for part in spec["vconcat"]:
            part["width"] = 320
        return [menu, self.chart("Genes that differ", spec), w.HTML(controls.text(note))]
