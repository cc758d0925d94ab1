"""Choosing one reference or several, with their labels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets
from anndata import AnnData

from ...prepare.labels import likely_label_columns
from ..components import controls
from ..components.messages import Message
from .naming import audit_view
from .source import FIELD, Source


class ReferenceChoice(widgets.VBox):
    """A source, its column of labels and any coarser ones, and a button that audits them."""

    def __init__(self, folder: Path, changed: Callable[[], None], side: str = "reference") -> None:
        self._changed, self._offering = changed, False
        self.source = Source(side, folder, self._offer_labels)
        self.label_key = widgets.Dropdown(description="Label column", disabled=True, **FIELD)
        self.coarser = widgets.SelectMultiple(description="Coarser levels", rows=3, **FIELD)
        self.audit = controls.button("Audit", self._audit, "See which of its types and cells can be trusted")
        self.message, self.findings = Message(), widgets.VBox()
        super().__init__(
            [self.source, widgets.HBox([self.label_key, self.audit]), self.coarser, self.message, self.findings]
        )
        self.label_key.observe(lambda _: self._offer_levels(), "value")
        self.coarser.observe(lambda _: None if self._offering else self._changed(), "value")
        self._show_fields()

    @property
    def columns(self) -> Any:
        """As `label_key`: the column, or all the chosen ones from coarse to fine."""
        if not self.coarser.value or not isinstance(reference := self.source.loaded, AnnData):
            return self.label_key.value
        return [*sorted(self.coarser.value, key=lambda column: reference.obs[column].nunique()), self.label_key.value]

    def _offer_labels(self) -> None:
        reference = self.source.loaded
        columns = likely_label_columns(reference) if isinstance(reference, AnnData) else []
        self._offering = True
        self.label_key.options = [(str(column), column) for column in columns]
        self.label_key.index, self._offering = 0 if columns else None, False
        self._offer_levels()

    def _offer_levels(self) -> None:
        """The columns that the labels nest in."""
        if self._offering:
            return
        reference, key = self.source.loaded, self.label_key.value
        others = [column for _, column in self.label_key.options if column != key]
        self._offering = True
        self.coarser.options = [
            (str(column), column)
            for column in others
            if isinstance(reference, AnnData) and _is_coarser(reference, column, key)
        ]
        self.coarser.value, self._offering = (), False
        controls.empty(self.findings)
        self.message.say()
        self._show_fields()
        self._changed()

    def _show_fields(self) -> None:
        self.label_key.disabled = self.audit.disabled = self.label_key.value is None
        controls.show(self.coarser, bool(self.coarser.options))

    def _audit(self) -> None:
        controls.empty(self.findings)
        self.message.say("Auditing…")
        with self.message.catching():
            self.findings.children = [audit_view(self.source.loaded, self.label_key.value)]
            self.message.say()


def _is_coarser(reference: AnnData, column: Any, key: Any) -> bool:
    pairs = reference.obs[[column, key]].dropna().drop_duplicates()
    return pairs[key].is_unique and not pairs[column].is_unique
