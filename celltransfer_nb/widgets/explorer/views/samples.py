"""Each sample's labels."""

import ipywidgets as w

from ....analysis.composition import samples_of
from ....plots import coloring
from ....plots.views.composition import composition
from ...components import controls
from ...components.chart import Row
from .base import Page

HINT = "The colours are those of the map's labels, and Unknown is grey. Click a bar to select it."


class Samples(Page):
    title = "Samples"

    def content(self) -> list[w.Widget]:
        names = self.state.groupings
        first = self.state.sample_key or coloring.likely_column(names, "sample|donor|patient|batch|orig.ident") or ""
        options = [(name or "the whole query", name) for name in dict.fromkeys([*names, first])]
        menu = self.menu("Samples in", options, first)
        samples = samples_of(self.fields, menu.value or None)

        def select(row: Row, _: Row, add: bool) -> None:
            cells = (samples.astype(str) == str(row["sample"])) & (self.fields.labels == row["label"])
            self.state.select(cells, add=add, caption=f"{row['label']} in {row['sample']}")

        spec = composition(self.query, menu.value or None, level=self.fields.level, key=self.state.key)
        spec["width"] = "container"
        spec["encoding"]["color"]["legend"] = None
        return [menu, self.chart("Labels in each sample", spec, select), w.HTML(controls.text(HINT))]
