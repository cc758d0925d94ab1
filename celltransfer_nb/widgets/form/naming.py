"""The form's steps between choosing references and running: auditing one, and matching the types of several."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets as widgets
import pandas as pd

from ...analysis.audit import audit
from ...plots.spec import as_json
from ...plots.views.audit import audit as audit_chart
from ...plots.views.matches import matches as matches_chart
from ..components import controls
from ..components.chart import Chart

SAME, PART, OWN = "the same as", "a part of", "a type of its own"


def audit_view(reference: Any, label_key: Any) -> widgets.Widget:
    result, chart = audit(reference, label_key=label_key), Chart("What each label's cells look like")
    chart.show(as_json(audit_chart(result)))
    return _card(widgets.HTML(result._repr_html_()), chart)


class MatchEditor(widgets.VBox):
    """The chart of matches, and a menu for each type that no name settles. `table` is what to pass as `label_map`."""

    def __init__(self, proposed: pd.DataFrame, changed: Callable[[], None]) -> None:
        self.proposed, self.table, self._changed = proposed, proposed.copy(), changed
        self.chart = Chart("Matched types")
        is_alone = ~proposed["name"].duplicated(keep=False) & ~proposed["name"].isin(proposed["parent"])
        is_proposed = proposed["by"] == "expression"
        rows = [*proposed.index[is_proposed], *proposed.index[is_alone & ~is_proposed & (proposed["parent"] == "")]]
        self.menus = {row: self._menu(row) for row in rows}
        hint = "Orange types were matched by their expression. Run accepts them; change any that is wrong."
        super().__init__([_card(widgets.HTML(controls.text(hint)), self.chart, *map(self._line, rows))])
        self._draw()

    def _menu(self, row: str) -> widgets.Dropdown:
        match = self.proposed.loc[row]
        others = self.proposed["name"][self.proposed["reference"] != match["reference"]].unique()
        is_same = match["by"] == "expression" and match["name"] in others
        now = (SAME, match["name"]) if is_same else (PART, match["parent"]) if match["parent"] else (OWN, "")
        choices = [(OWN, ""), *((relation, name) for relation in (SAME, PART) for name in others)]
        options = [(" ".join(choice).strip(), choice) for choice in choices]
        return controls.menu("is", options, lambda: self._edit(row), value=now)

    def _line(self, row: str) -> widgets.HBox:
        """The name stands beside the menu, since ipywidgets 7 would read a description as HTML."""
        match = self.proposed.loc[row]
        name = widgets.HTML(f"<b>{escape(match['type'])}</b> of {escape(match['reference'])}")
        return controls.row(name, self.menus[row])

    def _edit(self, row: str) -> None:
        (relation, other), own = self.menus[row].value, self.proposed.loc[row]
        taken = self.proposed["name"][self.proposed["reference"] != own["reference"]]
        own_name = f"{own['reference']}: {own['type']}" if (taken == own["type"]).any() else own["type"]
        name, parent = (other, "") if relation == SAME else (own_name, other)
        self.table.loc[row, ["name", "parent", "by", "share"]] = [
            name,
            parent,
            "label_map" if other else "",
            float("nan"),
        ]
        self._draw()
        self._changed()

    def _draw(self) -> None:
        self.chart.show(as_json(matches_chart(self.table)))

    @property
    def code(self) -> str:
        """The Python that makes these edits to a table called `matches`."""
        columns = ["name", "parent"]
        edited = self.table.index[(self.table[columns] != self.proposed[columns]).any(axis=1)]
        return "".join(f"matches.loc[{row!r}, {columns}] = {self.table.loc[row, columns].tolist()}\n" for row in edited)


def _card(*parts: widgets.Widget) -> widgets.VBox:
    return controls.styled(widgets.VBox(parts), "explorer")
