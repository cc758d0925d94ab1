"""Finding a ready-made reference: by searching the catalogue, or from the query."""

from collections.abc import Callable, Iterable
from functools import partial

import ipywidgets as widgets
from anndata import AnnData

from ...datasets.catalogue import at_hand, entries, entry, search
from ...transfer.suggest import suggest
from ..components import controls
from .layout import FIELD, WRAPPING
from .wording import FormMessage

N_OFFERED = 3


class Picker(widgets.VBox):
    """Looking at a reference downloads nothing. Only the button hands its name to `chosen`."""

    def __init__(self, chosen: Callable[[str], None]) -> None:
        every = entries().values()
        self.words = widgets.Text(description="Search", placeholder="a tissue or a cell type", **FIELD)
        self.species = controls.menu("Species", _any_of(one.species for one in every), self._search, **FIELD)
        self.tissue = controls.menu("Tissue", _any_of(one.tissue for one in every), self._search, **FIELD)
        self.found = widgets.Select(description="Found", rows=6, **FIELD)
        self.about = FormMessage()
        self.use = controls.button("Use this reference", lambda: chosen(self.found.value), layout={"width": "auto"})
        super().__init__([self.words, self.species, self.tissue, self.found, self.about, widgets.HBox([self.use])])
        self.words.observe(lambda _: self._search(), "value")
        self.found.observe(lambda _: self._describe(), "value")
        self._search()

    def point_at(self, name: str) -> None:
        if name not in dict(self.found.options).values():
            self.words.value, self.species.value, self.tissue.value = "", "", ""
        self.found.value = name
        self._describe()

    def _search(self) -> None:
        found = [
            (f"{one.name} ({len(one.type_names)} types)", one.name)
            for one in search(self.words.value)
            if self.species.value in ("", one.species) and self.tissue.value in ("", one.tissue)
        ]
        controls.offer(self.found, found)
        self._describe()

    def _describe(self) -> None:
        self.use.disabled = self.found.value is None
        if self.found.value is None:
            self.about.say("No reference matches. Try another word, or use marker lists.")
            return
        one = entry(self.found.value)
        self.about.say(f"{one.covers} Types: {', '.join(one.type_names)}. From {one.citation}. It is {one.status}.")


class Suggestion(widgets.VBox):
    """The references that fit the query best, each with a button that hands its name to `chosen`."""

    def __init__(self, chosen: Callable[[str], None]) -> None:
        self._chosen = chosen
        self._query: AnnData | None = None
        self.message, self.offers, wide = FormMessage(), widgets.HBox(layout=WRAPPING), {"width": "auto"}
        self.ask = controls.button("Suggest a reference", self.compare, layout=wide)
        self.download = controls.button(
            "Download all (150 MB) and compare", partial(self.compare, download=True), layout=wide
        )
        super().__init__([self.message, widgets.HBox([self.offers, self.ask, self.download])])
        self.reset(None)

    def reset(self, query: AnnData | None) -> None:
        self._query = query
        self.message.say()
        controls.empty(self.offers)
        controls.show(self.ask, query is not None)
        controls.show(self.download, False)

    def compare(self, *, download: bool = False) -> None:
        if (query := self._query) is None:
            return
        self.reset(query)
        self.message.say(f"{'Downloading and comparing' if download else 'Comparing'} the ready-made references…")
        with self.message.catching():
            table = suggest(query, download=download)
            best, n_absent = table.iloc[0], len(entries()) - len(at_hand())
            absent = f" {n_absent} more are not downloaded, and your tissue may be among them." if n_absent else ""
            self.message.say(
                f"Of {len(table)} ready-made references, {best['name']} fits best. {best['covers']}{absent}"
            )
            self.offers.children = [
                controls.button(f"Use {name} (fit {fit:.2f})", partial(self._chosen, name), layout={"width": "auto"})
                for name, fit in table[["name", "fit"]][:N_OFFERED].to_numpy()
            ]
            controls.show(self.ask, False)
            controls.show(self.download, n_absent > 0)


def _any_of(values: Iterable[str]) -> list[tuple[str, str]]:
    return [("any", ""), *((value, value) for value in sorted(set(values)))]
