"""Choosing a reference: a file, as for the query, or a ready-made one, or marker lists."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

from ...datasets import catalogue, ready_made
from ...errors import InputError
from ...io.name_table import read_marker_file
from ...io.reading import SHEET_SUFFIXES
from ...transfer.references.marker_lists import read_markers
from ..components import controls
from ..components.file_buttons import Upload
from .layout import FIELD
from .listing import Listing
from .picker import Picker
from .source import Source

READY_MADE, MARKERS = "A ready-made reference…", "Marker genes for each type…"
EXAMPLE = "B: MS4A1, CD79A\nNK: GNLY, NKG7, CD3E-\n(a minus marks a gene that must be absent)"


class ReferenceSource(Source):
    """`loaded` can also be a ready-made reference's name, or marker lists as a table."""

    more_choices = (READY_MADE, MARKERS)
    takes_models = True

    def __init__(self, side: str, listing: Listing, changed: Callable[[], None]) -> None:
        self._name: str | None = None
        self._more = widgets.VBox()
        self.picker: Picker | None = None  # made when it is first asked for
        self.markers = widgets.Textarea(
            description="Markers", placeholder=EXAMPLE, rows=6, continuous_update=False, **FIELD
        )
        self._marker_row = widgets.HBox()
        super().__init__(side, listing, changed, [self._more, self._marker_row])
        upload = Upload("Upload marker table", self.message, self._read_marker_file)
        self._marker_row.children = [self.markers, upload]
        self.markers.observe(lambda _: self.load(), "value")

    def use(self, name: str) -> None:
        """Take this ready-made reference."""
        self._name = name
        if self.choice.value == READY_MADE:
            self.load()
        self.choice.value = READY_MADE
        if self.picker is not None:
            self.picker.point_at(name)

    def _read_marker_file(self, picked: list[Path]) -> None:
        path = self.uploads.keep_table(picked[0], (*SHEET_SUFFIXES, ".json"))
        lists = _as_lists(read_marker_file(path))
        self.markers.value = "\n".join(f"{name}: {', '.join(genes)}" for name, genes in lists.items())

    def _show_fields(self) -> None:
        super()._show_fields()
        if self.choice.value == READY_MADE and self.picker is None:
            self.picker = Picker(self.use)
            self._more.children = [self.picker]
        controls.show(self._more, self.choice.value == READY_MADE)
        controls.show(self._marker_row, self.choice.value == MARKERS)

    def _recipe(self) -> tuple[str, Callable[[], Any]]:
        if self.choice.value == READY_MADE and (name := self._name):
            ready_made.fetch_references(name)
            return repr(name), lambda: name
        if self.choice.value == MARKERS and self.markers.value.strip():
            table = _typed(self.markers.value)
            return repr(_as_lists(table)), lambda: table
        return super()._recipe()

    def _summary(self, loaded: Any) -> str:
        if isinstance(loaded, str):
            return f"Using {loaded}, with {len(catalogue.entry(loaded).type_names)} types."
        if isinstance(loaded, pd.DataFrame):
            return f"Marker lists of {loaded['type'].nunique()} types."
        return super()._summary(loaded)


def _typed(text: str) -> pd.DataFrame:
    """A line for each type. A tab does for the colon, as in cells pasted from a spreadsheet."""
    lines = [
        (line if ":" in line else line.replace("\t", ":", 1)).rpartition(":")
        for line in text.splitlines()
        if line.strip()
    ]
    if bare := [genes for name, _, genes in lines if not name.strip()]:
        raise InputError(f"The line {bare[0]!r} names no type. Write each as in B: MS4A1, CD79A")
    return pd.DataFrame([(name.strip(), genes) for name, _, genes in lines], columns=["type", "gene"])


def _as_lists(given: Any) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for marker in read_markers(given):
        lists.setdefault(marker.type, []).append(marker.gene + "-" * (marker.sign < 0))
    return lists
