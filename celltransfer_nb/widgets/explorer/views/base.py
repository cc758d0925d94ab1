"""What a tab must provide."""

from collections.abc import Callable
from typing import Any, ClassVar

import ipywidgets as w

from ....errors import InputError
from ....plots.spec import Spec, as_json
from ....results.snapshot import Snapshot
from ...components import controls
from ...components.chart import Chart, Row
from ..state import State


class View(w.VBox):
    """A tab. `draw` is called on every change while it is open."""

    title: ClassVar[str]

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state, self.fields, self.query = state, state.fields, state.query
        controls.styled(self, "scroll")

    @staticmethod
    def applies(state: State) -> bool:
        """Whether this query gets the tab."""
        return True

    def draw(self) -> None:
        raise NotImplementedError

    def forget(self) -> None:
        """The tab is being opened, so whatever it has kept may be out of date."""


class Page(View):
    """A tab that is too slow to follow a slider. Its `content` is worked out on opening, and after a correction."""

    follows_selection = False
    depends_on_thresholds = True

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.update = controls.button("The thresholds have moved: update", self._fill, button_style="warning")
        self.body = w.VBox()
        self.children = [self.update, self.body]
        self._menu: w.Dropdown | None = None
        self._offering = False
        self._shown: Snapshot | None = None
        self._shown_cells = state.cells

    def content(self) -> list[w.Widget]:
        """An InputError is shown in its place."""
        raise NotImplementedError

    def draw(self) -> None:
        now, shown = self.state.snapshot, self._shown
        newly_selected = self.follows_selection and self._shown_cells is not self.state.cells
        if shown is None or newly_selected or not now.same_corrections(shown):
            self._fill()
        else:
            controls.show(self.update, self.depends_on_thresholds and not now.same_record(shown))

    def forget(self) -> None:
        self._shown = None

    def menu(self, label: str, options: list[tuple[str, str]], first: str) -> w.Dropdown:
        """The page's own menu, which keeps its choice from one filling to the next."""
        if self._menu is None:
            self._menu = controls.menu(label, options, lambda: None if self._offering else self._fill(), value=first)
        self._offering = True
        controls.offer(self._menu, options)
        self._offering = False
        return self._menu

    def chart(self, label: str, spec: Spec, on_pick: Callable[[Row, Row, bool], None] | None = None) -> Chart:
        """Unless `on_pick` says otherwise, a click on a gene colours the map by it."""
        widget = Chart(label, on_pick or self._pick_gene)
        widget.show(as_json(spec))
        return widget

    def _pick_gene(self, row: Row, *_: Any) -> None:
        if "gene" in row:
            self.state.pick_gene(row["gene"].removesuffix(" *"))

    def _fill(self) -> None:
        self._shown, self._shown_cells = self.state.snapshot, self.state.cells
        controls.show(self.update, False)
        self._put([message("Working…")])
        try:
            self._put(self.content())
        except InputError as error:
            self._put([*filter(None, [self._menu]), message(self.state.options.reword(str(error)))])

    def _put(self, widgets: list[w.Widget]) -> None:
        old, self.body.children = self.body.children, widgets
        for widget in old:
            if widget is not self._menu:
                controls.close(widget)


def message(words: str) -> w.HTML:
    return w.HTML(controls.text(words, "empty"))
