"""Bars of labels, and of a selection's runners-up and genes."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ...analysis.differential import differential
from ...analysis.selection import labels_hide_guesses, runners_up
from ...results.fields import Fields
from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY
from ...results.selection import positions
from ..short_names import short_names
from ..spec import FILL, Data, Spec, marks, name, number, pixels


def labels(query: AnnData, *, level: str | None = None, key: str = DEFAULT_KEY) -> Spec:
    """How many cells have each label."""
    fields = fields_at(query, key, level)
    return _titled(label_bars(fields, fields.labels.codes), "Labels")


def selection(query: AnnData, cells: Any, *, key: str = DEFAULT_KEY) -> Spec:
    """The labels and runner-up types of some cells (a mask, positions or barcodes), and the genes that mark them.

    The model's best guesses are shown too where they are not the labels, as for Unknown cells.
    """
    fields, rows = Fields(query, key), positions(query, cells)
    charts = [_titled(label_bars(fields, fields.labels.codes[rows]), "Labels")]
    if labels_hide_guesses(fields, rows):
        charts.append(_titled(label_bars(fields, fields.best[rows]), "Best guesses"))
    charts += [
        _titled(label_bars(fields, runners_up(fields, rows)), "Runners-up"),
        _titled(
            gene_bars(differential(query, rows, sample_key=False, n_splits=0, key=key), 10), "Genes that set them apart"
        ),
    ]
    return {"hconcat": charts}


def _titled(rows: pd.DataFrame, title: str) -> Spec:
    return bars(rows, 240) | {"title": title}


def label_bars(fields: Fields, codes: np.ndarray, letters: int = 28) -> pd.DataFrame:
    """How many of `codes` point to each label, the commonest first, as rows for `bars`."""
    colors = fields.colors
    table = pd.DataFrame({"name": list(colors), "color": list(colors.values()), "code": range(len(colors))})
    table["title"] = table["name"].map(short_names(colors, letters))
    table["size"] = np.bincount(codes, minlength=len(colors))
    table["note"] = [f"{size:,}" for size in table["size"]]
    return table[table["size"] > 0].sort_values("size", ascending=False, kind="stable", ignore_index=True)


def gene_bars(tests: pd.DataFrame, n_genes: int) -> pd.DataFrame:
    """The genes of a `differential` table that are highest in its first group, as rows for `bars`."""
    top = tests[tests["score"] > 0].nlargest(n_genes, "score")
    notes = [f"in {a:.0%}; others {b:.0%}" for a, b in zip(top["share_a"], top["share_b"], strict=True)]
    return pd.DataFrame({"name": top["gene"], "title": top["gene"], "size": top["score"], "note": notes, "color": FILL})


def bars(rows: Data, width: int | str) -> Spec:
    """A bar for each row (name, title, size, note, color), with its title written over it so that long ones fit."""
    y = name(
        "name", sort={"field": "size", "op": "max", "order": "descending"}, axis=None, scale={"paddingInner": 0.15}
    )
    text = {"type": "text", "aria": False}
    letters = f"max(4, floor(({pixels(width)} - 14) / 6.5) - length(datum.note))"
    return {
        "data": rows,
        "width": width,
        "height": {"step": 19},
        "encoding": {"y": y},
        "layer": [
            marks(
                {"type": "bar", "opacity": 0.45, "cornerRadius": 2, "aria": False},
                x=number("size", axis=None, scale={"nice": False}),
                color=name("color", scale=None),
            ),
            marks(text | {"align": "left", "x": 4}, text=name("short"))
            | {"transform": [{"calculate": f"truncate(datum.title, {letters}, 'center')", "as": "short"}]},
            marks(text | {"align": "right", "x": "width", "dx": -4}, text=name("note")),
            marks({"type": "rect", "color": "transparent", "style": "pick"}, tooltip=[name("name"), name("note")]),
        ],
    }
