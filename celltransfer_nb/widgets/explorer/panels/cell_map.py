"""The map of cells, and its menus."""

import functools
from typing import Any

import ipywidgets as w
import numpy as np
import pandas as pd

from ....analysis.expression import all_genes, own_name
from ....analysis.layouts import layout as layouts
from ....analysis.selection import describe_cell, inside
from ....errors import InputError
from ....plots import coloring
from ....plots.positions import map_positions, map_titles
from ....prepare.cells import Cells
from ....prepare.groups import read_groups
from ....prepare.types.tree import Tree
from ....results.fields import Fields
from ....results.names import CALL
from ...components import controls
from ...components.inputs import TextBox
from ...components.scatter import Scatter
from ..cards import EnlargeButton
from ..outside import layout_checksum
from ..state import State

STAGES = {"Before alignment": 1, "After alignment": 2}  # positions in what `layouts.aligned` returns
BATCH, GENE = ("batch", ""), ("gene", "")
LABEL_LIKE = ("label", "best guess", "before alignment")


class MapPanel(w.VBox):
    def __init__(self, state: State, layout: str, color: str) -> None:
        self.state, self.scatter = state, Scatter()
        self._first_layout = layout = next(iter(map_titles(state.query))) if layout == "auto" else layout
        self._first_was_stored, self._offering = layout in state.query.obsm, False
        self.layout_menu = controls.menu(
            "Map", self._layout_options(), lambda: None if self._offering else self._move(), value=layout
        )
        self.color_menu = controls.menu("Colour", self._color_options(), self.draw)
        self.gene_box = TextBox(placeholder="Type a gene", options=self._suggestions(""))
        self.note, self._gene, self._ready = w.HTML(), ("", np.array([])), False
        self.gene_box.observe(lambda _: self._typed(), "value")
        controls.on_enter(self.gene_box, lambda: self._typed(done=True))
        self.scatter.on_msg(lambda _, message, __: self._heard(**message))
        levels = self.fields.finest.tree.levels
        self.level_menu = controls.menu(
            "Level", zip(levels, levels, strict=True), self._switch_level, value=self.fields.tree.levels[-1]
        )
        self.level_menu.layout.flex = "1 1 160px"
        controls.show(self.level_menu, len(levels) > 1)
        self.enlarge = EnlargeButton()
        menus = controls.row(self.level_menu, self.color_menu, self.gene_box, self.layout_menu, self.enlarge)
        super().__init__([menus, self.scatter, self.note])
        controls.styled(self, "card wide")
        self._place()
        self.color_by(color)
        self._ready = True

    @property
    def fields(self) -> Fields:
        return self.state.fields

    def color_by(self, color: str) -> None:
        """One of the built-in colourings, an `obs` column or a gene."""
        if color in coloring.BUILT_IN:
            self.color_menu.value = ("built in", color)
        elif color in self.fields.query.obs:
            coloring.column_values(self.fields.query, color)  # refuses what cannot be drawn
            controls.offer(self.color_menu, dict.fromkeys([*self.color_menu.options, (color, ("obs", color))]))
            self.color_menu.value = ("obs", color)
        elif not self.try_gene(color):
            raise InputError(f"{color!r} is not a gene or an obs column of the query.")

    def try_gene(self, gene: str) -> bool:
        """Colour by a gene, or say that there is none of that name."""
        gene = coloring.own_spelling(self.fields, self._genes, gene)
        if (values := coloring.gene_values(self._genes, gene)) is None:
            self._say(f"The query has no gene named {gene}.")
            return False
        self._gene = gene, values
        self.gene_box.value, self.color_menu.value = gene, GENE
        self.draw()
        return True

    def draw(self) -> None:
        if not self._ready:
            return
        if (columns := coloring.own_columns(self.fields)) != self._columns:
            controls.offer(self.color_menu, self._color_options(columns))
        self.level_menu.value = self.fields.tree.levels[-1]
        scatter, selected = self.scatter, self.state.selected
        self.values = self._values()
        with scatter.hold_sync():
            scatter.highlight(selected)
            if isinstance(self.values, pd.Categorical):
                scatter.color_groups(
                    self.values, coloring.colors_of(self.fields, self.values.categories), selected, self._tree
                )
            else:
                scatter.color_numbers(self.values, self._title)
        self._say(self._layout_note)

    def follow_layouts(self) -> None:
        """Code may have added, recomputed or deleted one in `obsm`."""
        query = self.state.query
        self._offering = True
        controls.offer(self.layout_menu, self._layout_options())
        self._offering = False
        name = self.layout_menu.value
        if self._placed != (name, layout_checksum(query, name)):
            self._move()

    def _layout_options(self) -> list[tuple[str, str]]:
        """With the one that `explore` was given, unless that has left `obsm` since."""
        query, first = self.state.query, self._first_layout
        names = map_titles(query) | {stage: stage for stage in STAGES}
        if first in query.obsm or not self._first_was_stored:
            names.setdefault(first, first)
        return [(title, name) for name, title in names.items()]

    def _switch_level(self) -> None:
        if self.level_menu.value != self.fields.tree.levels[-1]:
            self.state.show_level(self.level_menu.value)

    @property
    def _tree(self) -> Tree | None:
        """What the legend's names are nested by."""
        is_label = self.color_menu.value == ("built in", "label")
        return self.fields.tree if is_label and self.fields.tree.has_levels else None

    def _say(self, words: str) -> None:
        if self.color_menu.value == GENE and not self._gene[0]:
            words = words or "Type a gene's name in the box above."
        self.note.value = controls.text(words)
        controls.show(self.note, bool(words))

    @property
    def _title(self) -> str:
        return self._gene[0] if self.color_menu.value == GENE else self.color_menu.label

    @functools.cached_property
    def _genes(self) -> Cells:
        return all_genes(self.fields.query, key=self.fields.key)

    def _color_options(self, columns: list[str] | None = None) -> list[tuple[str, Any]]:
        self._columns, obs = columns or coloring.own_columns(self.fields), self.fields.query.obs
        drawable = [name for name in self._columns if obs[name].dtype.kind in "fiu" or coloring.is_grouping(obs[name])]
        titles = {self.fields.name("group"): "Label per cluster", self.fields.name("support"): "Supported by"}
        titles |= {self.fields.name(CALL + name): f"Best guess of {name}" for name in self.fields.calls}
        return [
            *((name.capitalize(), ("built in", name)) for name in coloring.BUILT_IN),
            ("Reference or query", BATCH),
            ("Gene", GENE),
            *((titles.get(name, f"obs: {name}"), ("obs", name)) for name in drawable),
        ]

    def _suggestions(self, start: str) -> list[str]:
        names = pd.Index(self._genes.space.names if start else self.fields.genes[:, :2].ravel())
        names = names[names.str.upper().str.startswith(start.upper())].unique()
        return sorted(names, key=len)[:30]

    def _typed(self, done: bool = False) -> None:
        name = self.gene_box.value.strip()
        try:
            self.gene_box.options = self._suggestions(name)
        except InputError as error:  # a query that was saved without its expression
            return self._say(str(error))
        if name and (done or (name != self._gene[0] and name.upper() in map(str.upper, self.gene_box.options))):
            self.try_gene(name)
        elif not name and self.color_menu.value == GENE:
            self._gene = "", np.array([])
            self.color_by("label")
        return None

    def _place(self) -> None:
        name = self.layout_menu.value
        self._placed = name, layout_checksum(self.state.query, name)
        if name in STAGES:
            planes = layouts.aligned(self.fields)
            self.scatter.place(
                np.concatenate([planes[STAGES[name]], planes[0]]), len(planes[0]), np.concatenate(planes)
            )
            self._layout_note = "Rings are reference cells, and dots are query cells."
        else:
            xy, in_tissue, self._layout_note = map_positions(self.fields, name)
            self.scatter.place(xy * [1, -1] if in_tissue else xy, equal_axes=in_tissue)

    def _move(self) -> None:
        self._say("Laying out the cells. The first UMAP or tSNE can take a minute…")
        with self.scatter.hold_sync():
            self._place()
            self.draw()

    def _values(self) -> coloring.Values:
        """For the query's cells, and then for the reference's where they are shown."""
        (kind, name), n_cells, n_reference = self.color_menu.value, self.fields.query.n_obs, self.scatter.n_reference
        if kind == "batch":
            return pd.Categorical.from_codes(np.repeat([0, 1], [n_cells, n_reference]), ["query", "reference"])
        if kind == "gene":
            values = self._gene[1] if self._gene[0] else np.full(n_cells, np.nan)
        elif kind == "obs":
            values = coloring.column_values(self.fields.query, name)
        else:
            values = coloring.BUILT_IN[name](self.fields)
        if n_reference:
            values = coloring.joined(values, self._reference_values(kind, name), n_reference)
        return np.where(values == 0, np.nan, values) if kind == "gene" else values  # silent cells fade

    def _reference_values(self, kind: str, name: str) -> coloring.Values | None:
        stored, reference = self.fields.reference, self.state.reference
        if kind == "built in":
            return pd.Categorical.from_codes(stored.type, self.fields.tree.names) if name in LABEL_LIKE else None
        if reference is not None and kind == "gene":
            return self._reference_gene(self._gene[0])
        if reference is not None and name in reference.obs and coloring.is_grouping(reference.obs[name]):
            return read_groups(reference, name)[stored.row]
        return None

    def _reference_gene(self, gene: str) -> np.ndarray | None:
        cells, names = self._reference_genes, self._genes.space.names
        gene = gene and own_name(cells, gene, names[:: 1 + len(names) // 500].tolist())  # enough to tell the species
        return coloring.gene_values(cells, gene, self.fields.reference.row)

    @functools.cached_property
    def _reference_genes(self) -> Cells:
        return all_genes(self.state.reference, **self.fields.record.matrix("reference"))

    def _heard(self, event: str, add: bool = False, **details: Any) -> None:
        state, n_cells = self.state, self.fields.query.n_obs
        if event == "hover":
            self.scatter.send({"cell": details["cell"], "facts": list(self._facts(details["cell"]).items())})
        elif event == "lasso":
            state.select(inside(self.scatter.xy[:n_cells], np.array(details["outline"])), add=add)
        elif event == "click":
            state.select([details["cell"]] if 0 <= details["cell"] < n_cells else [], add=add)
        elif event == "legend" and isinstance(self.values, pd.Categorical):
            names = list(self.values.categories)
            codes = [details["code"]]
            if self._tree is not None:  # a parent stands for its whole branch
                codes = np.flatnonzero(self._tree.within(names, [names[details["code"]]])).tolist()
            cells = np.isin(self.values.codes[:n_cells], codes)
            if np.array_equal(cells, state.selected):  # a second click clears
                state.select([], add=add)
            else:
                state.select(cells, add=add, caption=self.values.categories[details["code"]])
        elif event == "clear":
            state.select([])
        elif event in ("undo", "redo"):
            state.by_hand(getattr(state, event))

    def _facts(self, cell: int) -> dict[str, str]:
        if (place := cell - self.fields.query.n_obs) < 0:
            facts = describe_cell(self.fields, cell)
        else:
            stored, reference = self.fields.reference, self.state.reference
            facts = {"Reference": self.fields.tree.names[stored.type[place]]}
            facts |= {} if reference is None else {"Cell": str(reference.obs_names[stored.row[place]])}
        facts.setdefault(self._title, _as_shown(self.values[cell]))
        return facts


def _as_shown(value: Any) -> str:
    if pd.isna(value):
        return "none"
    return value if isinstance(value, str) else f"{value:.4g}"
