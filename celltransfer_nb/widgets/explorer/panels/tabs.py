"""The row of tabs, which shows one view at a time."""

from typing import Any

import ipywidgets as w

from ...components import controls
from ..cards import EnlargeButton
from ..state import State
from ..views.matrix import Matrix
from ..views.registry import view_classes


class Tabs(w.VBox):
    def __init__(self, state: State) -> None:
        self.views: dict[str, Any] = {view.title: view(state) for view in view_classes() if view.applies(state)}
        self.switch = controls.styled(w.ToggleButtons(options=list(self.views)), "tabs")
        self.switch.observe(lambda _: self._open(), "value")
        self.enlarge = EnlargeButton()
        super().__init__([controls.styled(w.HBox([self.switch, self.enlarge]), "tab-row"), *self.views.values()])
        controls.styled(self, "card wide")

    def resume(self, earlier: "Tabs") -> None:
        """Keep what a person chose in the tabs that these replace."""
        self.enlarge.value = earlier.enlarge.value
        menu, rows = self.views[Matrix.title].menu, earlier.views[Matrix.title].menu.value
        if rows in dict(menu.options).values():
            menu.value = rows
        if earlier.switch.value in self.views:
            self.switch.value = earlier.switch.value

    def draw(self) -> None:
        for title, view in self.views.items():
            controls.show(view, title == self.switch.value)
        self.views[self.switch.value].draw()

    def _open(self) -> None:
        self.views[self.switch.value].forget()
        self.draw()
