"""A scatter plot for a million cells: positions are sent once, and then a byte a cell."""

from typing import Any

import anywidget
import numpy as np
import pandas as pd
import traitlets

from ...analysis.groups import crosstab
from ...palette import RAMP, UNKNOWN_COLOR, ramp_colors
from ...plots.coloring import in_tree_order, value_range
from ...plots.positions import anchors
from ...plots.short_names import WIDGET_LETTERS, short_names
from ...prepare.types.tree import Tree, ancestry
from ...results.names import UNKNOWN
from . import svg
from .script import script

NO_VALUE_COLOR = UNKNOWN_COLOR + "55"
N_SHADES = 63
STILL_CELLS, STILL_NAMES = 4000, 22


class Scatter(anywidget.AnyWidget):
    """The query's cells, and after them `n_reference` cells of the reference. Code 0 is for cells with no value."""

    _esm = script("plane.js", "legend.js", "scatter.js")
    positions = traitlets.Bytes().tag(sync=True)
    aspect = traitlets.Float().tag(sync=True)  # width over height, or 0 to take the plane's shape
    n_reference = traitlets.Int().tag(sync=True)
    codes = traitlets.Bytes().tag(sync=True)
    colors = traitlets.List([NO_VALUE_COLOR]).tag(sync=True)
    selected = traitlets.Bytes().tag(sync=True)
    legend: Any = traitlets.Dict({"entries": []}).tag(sync=True)

    def place(
        self, xy: np.ndarray, n_reference: int = 0, frame: np.ndarray | None = None, *, equal_axes: bool = False
    ) -> None:
        """Fill the plane with `frame`, or else with the points themselves."""
        frame = xy if frame is None else frame
        low, high = (np.array([extreme(frame[:, 0]), extreme(frame[:, 1])]) for extreme in (np.min, np.max))
        shares = np.where(high > low, (xy - low) / np.where(high > low, high - low, 1), 0.5)
        self.xy = (shares * 65535).astype("<u2")
        width, height = high - low
        self.aspect = float(width / height) if equal_axes and width and height else 0
        self.n_reference, self.positions = n_reference, self.xy.tobytes()

    def highlight(self, selected: np.ndarray) -> None:
        self.selected = np.packbits(selected).tobytes()

    def color_groups(
        self, groups: pd.Categorical, colors: list[str], selected: np.ndarray, tree: Tree | None = None
    ) -> None:
        """The legend counts the query's cells, which `selected` is a mask of. In a tree, a parent counts its branch."""
        names = groups.categories
        self._color(groups.codes, colors)
        counts = crosstab(groups.codes[: len(selected)], selected, (len(names), 2))
        own_cells = counts.sum(1).tolist()
        counts = (counts if tree is None else tree.within(list(names), list(names)).T @ counts).tolist()
        # In a tissue, which has a shape of its own, the types lie mixed and names would only cover them.
        densest = {} if self.aspect else anchors(self.xy, groups.codes)
        places = {code: place.astype(int).tolist() for code, place in densest.items()}
        short = short_names(names, WIDGET_LETTERS)
        entries = [
            {"name": name, "code": code, "color": colors[code], "cells": sum(counts[code]), "selected": counts[code][1]}
            | {"anchor": None if name == UNKNOWN else places.get(code), "own": own_cells[code], "short": short[name]}
            for code, name in enumerate(names)
        ]
        if tree is not None:
            parents = set(tree.parents.values())
            for code in np.flatnonzero(names.isin(tree.names[len(tree.types) :])):
                entries[code]["anchor"] = None  # its own cells lie scattered between its types
            entries = [
                entries[names.get_loc(name)]
                | {"depth": len(ancestry(name, tree.parents)) - 1, "branches": name in parents}
                for name in in_tree_order(tree, names)
            ]
        self.legend = {"entries": sorted(entries, key=lambda entry: entry["name"] != UNKNOWN)}

    def color_numbers(self, values: np.ndarray, title: str) -> None:
        low, high = value_range(values)
        shades = ((values - low) * ((N_SHADES - 1) / (high - low))).clip(0, N_SHADES - 1).round()
        self._color(np.where(np.isnan(shades), -1, shades).astype(np.int8), ramp_colors(N_SHADES))
        ticks = [f"{tick:,.0f}" if abs(tick) >= 100 else f"{tick:.3g}" for tick in np.linspace(low, high, 3)]
        self.legend = {"entries": [], "ramp": {"title": title, "colors": list(RAMP), "ticks": ticks}}

    def picture(self) -> str:
        """The map and its legend as they stand, in SVG."""
        step = 1 + len(self.xy) // STILL_CELLS
        xy = self.xy[::step] / 65535 * [400, -340] + [10, 350]
        entries = sorted(self.legend["entries"], key=lambda entry: -entry["own"])[:STILL_NAMES]
        names = [f"{entry['own']:,} {entry['short']}" for entry in entries if entry["own"]]
        body = '<rect width="100%" height="100%" fill="white"/>'
        body += svg.dots(xy, self.shades[::step], self.colors, size=4)
        body += svg.legend(names, [entry["color"] for entry in entries], (430, 16), limit=WIDGET_LETTERS + 10)
        return svg.svg(f'<g fill="black">{body}</g>', 640, 360)

    def _color(self, codes: np.ndarray, colors: list[str]) -> None:
        self.shades = codes.astype("<u2" if len(colors) > 255 else "u1") + 1  # -1 wraps round to 0
        self.colors, self.codes = [NO_VALUE_COLOR, *colors], self.shades.tobytes()
