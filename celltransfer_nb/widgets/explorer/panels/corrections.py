"""Relabelling the selection."""

import json
from functools import partial
from pathlib import Path

import ipywidgets as w

from ....plots.coloring import in_tree_order
from ....results.log import corrections
from ...components import controls
from ...components.file_buttons import Download
from ...components.inputs import InputRules, LabelPicker
from ...components.messages import Message
from ..state import State


class CorrectionBar(w.HBox):
    def __init__(self, state: State) -> None:
        self.state, self.fields = state, state.fields
        self.clear = controls.button("Clear", lambda: state.select([]), "Select nothing")
        doubtful = controls.button(
            "Most doubtful", state.select_doubtful, "Select the most doubtful group; again for the next"
        )
        self.picker = LabelPicker(self._relabel)
        spread, undo, redo = (partial(state.by_hand, change) for change in (state.spread, state.undo, state.redo))
        self.spread = controls.button("Spread", spread, "Give your labels to the cells that are like them")
        self.undo, self.redo = controls.button("Undo", undo), controls.button("Redo", redo)
        self.message = Message()
        self.download = Download("Download log", self.message, "corrections.json", self._save_log)
        self._given: list[str | None] = []  # the label of the last Relabel, until anything else happens
        edits = [self.picker, self.spread, self.undo, self.redo, self.download]
        super().__init__([InputRules(), doubtful, self.clear, *edits, self.message])
        controls.styled(self, "card row wide")

    def ask_for_name(self) -> None:
        self.picker.ask_for_name()

    def draw(self) -> None:
        state, self._given = self.state, []
        self.picker.labels = in_tree_order(self.fields.tree, self.fields.categories)
        self.message.say()
        self.clear.disabled = not len(state.cells)
        self.spread.disabled = not self.fields.manual.notna().any()
        self.undo.disabled = not self.fields.was_corrected
        self.redo.disabled = not state.undone

    def _relabel(self, label: str | None) -> None:
        if label in self._given:  # pressed again, because a busy kernel gave no sign
            return
        with self.message.catching():
            self.state.by_hand(self.state.relabel, label)
            self._given = [label]
            if label is not None:
                self.picker.clear_name(label)
                if (spelled := self.fields.finest.spelled(label)) != label:
                    self.message.say(f"Labelled “{spelled}”, as the list of labels spells it.")

    def _save_log(self, path: Path) -> None:
        path.write_text(json.dumps(corrections(self.state.query, key=self.state.key)), encoding="utf-8")
