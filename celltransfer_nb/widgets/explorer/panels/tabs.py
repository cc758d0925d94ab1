"""The row of tabs, which shows one view at a time."""

import ipywidgets as w

from ...components import controls
from ..state import State
from ..views.registry import view_classes


class Tabs(w.VBox):
    def __init__(self, state: State, first: str | None = None) -> None:
        self.views = {view.title: view(state) for view in view_classes() if view.applies(state)}
        self.switch = controls.styled(
            w.ToggleButtons(options=list(self.views), value=first or next(iter(self.views))), "tabs"
        )
        self.switch.observe(lambda _: self._open(), "value")
        self.enlarge = controls.styled(w.ToggleButton(description="Enlarge", tooltip="Use the whole width"), "enlarge")
        super().__init__([controls.styled(w.HBox([self.switch, self.enlarge]), "tab-row"), *self.views.values()])
        controls.styled(self, "card wide")

    def draw(self) -> None:
        for title, view in self.views.items():
            controls.show(view, title == self.switch.value)
        self.views[self.switch.value].draw()

    def _open(self) -> None:
        self.views[self.switch.value].forget()
        self.draw()
