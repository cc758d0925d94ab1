"""Groups that are unlike the reference, ready to be selected and named."""

import functools
from html import escape
from typing import Any

import ipywidgets as w

from ....analysis.discovery import discover
from ...components import controls
from .base import Page, message


class NovelGroups(Page):
    title = "Novel groups"

    def content(self) -> list[w.Widget]:
        groups = discover(self.query, sample_key=self.state.sample_key, key=self.state.key)
        if groups.empty:
            return [message("No unnamed group is unlike the reference. Lower the novelty line to look further.")]
        hint = f"{controls.counted(len(groups), 'group')}. Select one, read its genes, and name it as a new type."
        return [w.HTML(controls.text(hint)), *map(self._row, groups.itertuples())]

    def _row(self, group: Any) -> w.HBox:
        words = f"<b>{controls.counted(group.size)}</b>, nearest to {escape(group.nearest_type)}"
        words += controls.text(", ".join(group.markers))
        if group.note:
            words += controls.text(group.note, "warning")
        choose = controls.button(f"Select {group.group}", functools.partial(self._name, group))
        return controls.styled(w.HBox([choose, w.HTML(words)]), "group")

    def _name(self, group: Any) -> None:
        self.state.select(group.cells, caption=group.group)
        self.state.on_naming()
