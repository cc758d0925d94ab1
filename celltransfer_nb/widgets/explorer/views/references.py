"""How the names of several references were joined."""

import ipywidgets as w

from ....plots.views.matches import matches
from ...components import controls
from ..state import State
from .base import Page

HINT = (
    "The map's Colour menu shows which references support each label, and what each one alone would say. "
    "To change a match, edit the table from ct.match_types and pass it as label_map."
)


class References(Page):
    title = "References"
    depends_on_thresholds = False

    @staticmethod
    def applies(state: State) -> bool:
        return state.fields.record.matches is not None

    def content(self) -> list[w.Widget]:
        return [self.chart("Matched types", matches(self.query, key=self.state.key)), w.HTML(controls.text(HINT))]
