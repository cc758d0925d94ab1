"""The explorer's four cards, in two columns that fit a laptop's screen."""

import ipywidgets as w

from ..components import controls


class EnlargeButton(w.ToggleButton):
    def __init__(self) -> None:
        super().__init__(description="Enlarge", tooltip="Fill the explorer with this. Press again to go back")
        controls.styled(self, "enlarge")


class Cards(w.HBox):
    def __init__(self) -> None:
        super().__init__([controls.styled(w.VBox(), f"column {width}") for width in ("wide", "narrow")])
        self._buttons: dict[str, w.ToggleButton] = {}

    def arrange(self, cell_map: w.Widget, tabs: w.Widget, thresholds: w.Widget, details: w.Widget) -> None:
        """The first two have an `EnlargeButton`, as `enlarge`."""
        left, right = self.children
        left.children, right.children = [cell_map, tabs], [thresholds, details]
        self._buttons = {"map-large": cell_map.enlarge, "tabs-large": tabs.enlarge}
        for button in self._buttons.values():
            button.observe(self._resize, "value")
        self._resize()

    def _resize(self, _: object = None) -> None:
        """The style sheet gives an enlarged card its neighbours' room."""
        enlarged = [name for name, button in self._buttons.items() if button.value]
        controls.styled(self, " ".join(["columns", *enlarged[:1]]))
