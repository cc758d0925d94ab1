"""Choosing one reference or several, with their labels."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
from anndata import AnnData

from ...prepare.groups import read_groups
from ...prepare.label_columns import likely_label_columns, result_keys
from ...results.names import COLUMNS
from ...transfer.match_types import match_types
from ...transfer.models.model import Model
from ...transfer.references.given import name_of
from ...transfer.references.marker_lists import are_markers
from ..components import controls
from .layout import FIELD
from .listing import Listing
from .naming import MatchEditor, audit_view
from .reference_source import ReferenceSource
from .wording import FormMessage

MAX_NAMES = 60
_NO_LABELS = set(COLUMNS) - {"best", "manual", "group", "ontology_id"}  # of the columns beside a result


class ReferenceStep(widgets.VBox):
    """All the references, and how their types are matched."""

    def __init__(self, listing: Listing, changed: Callable[[], None]) -> None:
        self.listing, self._changed = listing, changed
        self.editor: MatchEditor | None = None
        self.choices = [ReferenceChoice(listing, self._match)]
        self._rows, self._matching = widgets.VBox(self.choices), widgets.VBox()
        self.add = controls.button("Add another reference", self._add, layout={"width": "auto"})
        self.ontology = widgets.Checkbox(description="Take levels from the Cell Ontology", indent=False)
        self.ontology.observe(lambda _: changed(), "value")
        super().__init__([self._rows, widgets.HBox([self.add, self.ontology]), self._matching])

    @property
    def loaded(self) -> Any:
        """One reference, a model, several references by name, or None."""
        return self._of_each(lambda choice: choice.source.loaded)

    @property
    def lacks_labels(self) -> bool:
        return any(isinstance(choice.source.loaded, AnnData) and choice.columns is None for choice in self.choices)

    @property
    def naming(self) -> dict[str, Any]:
        """The arguments of `annotate` that say what the references' cells are."""
        if isinstance(self.loaded, Model):
            return {}
        arguments = {} if self._label_key is None else {"label_key": self._label_key}
        if self.ontology.value:
            arguments["hierarchy"] = "ontology"
        if self.editor is not None:
            arguments["label_map"] = self.editor.table.copy()
        return arguments

    @property
    def name(self) -> str | None:
        """What a report calls the references. None leaves that to the result, which knows the ready-made ones."""
        sources = [choice.source for choice in self.choices if choice.source.loaded is not None]
        if isinstance(self.loaded, Model) or not any(source.name for source in sources):
            return None
        return "; ".join(source.name or name_of(source.loaded, "marker lists") for source in sources)

    @property
    def code(self) -> str:
        """The Python that makes `reference` and, for several, `matches`."""
        code = self._of_each(lambda choice: choice.source.code) or self.choices[0].source.code or "..."
        if isinstance(code, dict):
            code = "{" + ", ".join(f"{name!r}: {own}" for name, own in code.items()) + "}"
        if self.editor is None:
            return f"reference = {code}\n"
        matching = f"matches = ct.match_types(reference, label_key={self._label_key!r})"
        return f"reference = {code}\n{matching}\n{self.editor.code}"

    @property
    def _label_key(self) -> Any:
        keys = self._of_each(lambda choice: choice.columns)
        return {name: key for name, key in keys.items() if key is not None} or None if isinstance(keys, dict) else keys

    def _of_each(self, value_of: Callable[["ReferenceChoice"], Any]) -> Any:
        """By the references' names, or plainly for one. A choice that is left empty plays no part."""
        values = {
            name_of(one.source.loaded, f"reference {number}"): value_of(one)
            for number, one in enumerate(self.choices, 1)
            if one.source.loaded is not None
        }
        return values if len(values) > 1 else next(iter(values.values()), None)

    def _add(self) -> None:
        self.choices.append(ReferenceChoice(self.listing, self._match, f"reference {len(self.choices) + 1}"))
        self._rows.children = self.choices

    def _match(self) -> None:
        self.editor, self.ontology.disabled = None, isinstance(self.loaded, Model)
        controls.empty(self._matching)
        # Marker lists have no cells to compare until there is a query, so `annotate` matches those.
        if isinstance(self.loaded, dict) and not (self.lacks_labels or any(map(are_markers, self.loaded.values()))):
            self._matching.children = [message := FormMessage()]
            message.say("Matching the references' types…")
            with message.catching():
                self.editor = MatchEditor(match_types(self.loaded, label_key=self._label_key), self._changed)
                self._matching.children = [message, self.editor]
                message.say()
        self._changed()


class ReferenceChoice(widgets.VBox):
    """A source, its column of labels and any coarser ones, and a button that audits them."""

    def __init__(self, listing: Listing, changed: Callable[[], None], side: str = "reference") -> None:
        self._changed, self._offering = changed, False
        self.source = ReferenceSource(side, listing, self._offer_labels)
        self.label_key = widgets.Dropdown(description="Label column", disabled=True, **FIELD)
        self.coarser = widgets.SelectMultiple(description="Coarser levels", rows=3, **FIELD)
        self.audit = controls.button("Audit", self._audit, "See which of its types and cells can be trusted")
        self.names, self.message, self.findings = FormMessage(), FormMessage(), widgets.VBox()
        self._label_row = widgets.HBox([self.label_key, self.audit])
        super().__init__([self.source, self._label_row, self.names, self.coarser, self.message, self.findings])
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
        columns = _label_columns(reference) if isinstance(reference, AnnData) else []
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
        with self.names.catching():
            self.names.say("" if key is None else _names_in(reference, key))
        self._show_fields()
        self._changed()

    def _show_fields(self) -> None:
        self.label_key.disabled = self.audit.disabled = self.label_key.value is None
        controls.show(self._label_row, self.source.choice.value not in self.source.more_choices)
        controls.show(self.coarser, bool(self.coarser.options))

    def _audit(self) -> None:
        controls.empty(self.findings)
        self.message.say("Auditing…")
        with self.message.catching():
            self.findings.children = [audit_view(self.source.loaded, self.label_key.value)]
            self.message.say()


def _label_columns(reference: AnnData) -> list[str]:
    others = {f"{key}_{field}" for key in result_keys(reference.obs) for field in _NO_LABELS}
    return [column for column in likely_label_columns(reference) if column not in others]


def _names_in(reference: AnnData, key: str) -> str:
    """The commonest first, each with its number of cells."""
    names = read_groups(reference, key, "reference")
    sizes = names.value_counts().sort_values(ascending=False, kind="stable")
    shown = ", ".join(f"{name} ({size:,})" for name, size in sizes[:MAX_NAMES].items())
    more = f" and {len(sizes) - MAX_NAMES:,} more" if len(sizes) > MAX_NAMES else ""
    blank = f" It is empty for {controls.counted(n_blank)}." if (n_blank := names.isna().sum()) else ""
    return f"This column has {controls.counted(len(sizes), 'name')}: {shown}{more}.{blank}"


def _is_coarser(reference: AnnData, column: Any, key: Any) -> bool:
    pairs = reference.obs[[column, key]].dropna().drop_duplicates()
    return pairs[key].is_unique and not pairs[column].is_unique
