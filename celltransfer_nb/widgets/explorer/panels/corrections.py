"""Relabelling the selection."""

import json
from pathlib import Path

import ipywidgets as w

from ....plots.coloring import in_tree_order
from ....results.log import corrections
from ...components import controls
from ...components.file_buttons import Download
from ...components.messages import Message
from ..state import State

NEW_TYPE, PREDICTION = 0, 1  # beside the labels, which are text


class CorrectionBar(w.HBox):
    def __init__(self, state: State) -> None:
        self.state, self.fields = state, state.fields
        self.clear = controls.button("Clear", lambda: state.select([]), "Select nothing")
        doubtful = controls.button(
            "Most doubtful", state.select_doubtful, "Select the most doubtful group; again for the next"
        )
        self.label_menu = controls.menu(
            "Label as", [("a new type:", NEW_TYPE)], self.draw, layout={"flex": "1 1 170px"}
        )
        self.name_box = w.Text(placeholder="New type's name")
        self.apply = controls.button(
            "Relabel", self._relabel, "Write this label to the selected cells", button_style="primary"
        )
        self.spread = controls.button("Spread", state.spread, "Give your labels to the cells that are like them")
        self.undo, self.redo = controls.button("Undo", state.undo), controls.button("Redo", state.redo)
        message = Message()
        self.download = Download("Download log", message, "corrections.json", self._save_log)
        self.name_box.observe(lambda _: self.draw(), "value")
        controls.on_enter(self.name_box, self._relabel)
        edits = [self.label_menu, self.name_box, self.apply, self.spread, self.undo, self.redo, self.download]
        super().__init__([doubtful, self.clear, *edits, message])
        controls.styled(self, "card row wide")

    def ask_for_name(self) -> None:
        self.label_menu.value = NEW_TYPE

    def draw(self) -> None:
        state, names = self.state, in_tree_order(self.fields.tree, self.fields.categories)
        options = [("a new type:", NEW_TYPE), *((name, name) for name in names), ("the model's label", PREDICTION)]
        controls.offer(self.label_menu, options)
        n_cells = len(state.cells)
        controls.show(self.name_box, self.label_menu.value == NEW_TYPE)
        self.clear.disabled = not n_cells
        self.apply.disabled = not n_cells or self._label() == ""
        self.spread.disabled = not self.fields.manual.notna().any()
        self.undo.disabled = not self.fields.was_corrected
        self.redo.disabled = not state.undone

    def _label(self) -> str | None:
        if self.label_menu.value == NEW_TYPE:
            return self.name_box.value.strip()
        return None if self.label_menu.value == PREDICTION else self.label_menu.value

    def _relabel(self) -> None:
        if not self.apply.disabled:
            self.state.relabel(self._label())
            self.name_box.value = ""

    def _save_log(self, path: Path) -> None:
        path.write_text(json.dumps(corrections(self.state.query, key=self.state.key)), encoding="utf-8")
