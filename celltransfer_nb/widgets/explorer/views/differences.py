"""The selection's genes against the other cells', or one label's."""

import ipywidgets as w
import numpy as np

from ....plots.views.differential_heatmap import heatmap_and_test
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
        if others is not None and not len(others):
            return [menu, message(f"No cell outside the selection is labelled {menu.label}. Choose another label.")]
        spec, test = heatmap_and_test(
            self.query, cells, others, names=["selection", menu.label], n_splits=5, max_cells=1000, key=self.state.key
        )
        for part in spec["vconcat"]:
            part["width"] = 320
        # The note comes first, since the chart is taller than the tab.
        return [menu, w.HTML(controls.text(test.attrs["note"])), self.chart("Genes that differ", spec)]
