"""How the types of several references were joined."""

import pandas as pd
from anndata import AnnData

from ...errors import InputError
from ...palette import UNKNOWN_COLOR
from ...results.columns import Columns
from ...results.names import DEFAULT_KEY
from ..short_names import WIDGET_LETTERS, short_labels, short_names
from ..spec import FILL, Spec, marks, name, number

WAYS = {"expression: check it": "#e69f00", "its name": FILL, "nothing": UNKNOWN_COLOR}


def matches(table: pd.DataFrame | AnnData, *, key: str = DEFAULT_KEY) -> Spec:
    """A row for each joined name, with what each reference calls it. Parts are indented under their whole.

    `table` is from `match_types`, or is a query that several references have labelled.
    """
    rows = table if isinstance(table, pd.DataFrame) else Columns.of(table, key).record.matches
    if rows is None:
        raise InputError("This query was labelled by one reference, so no types were matched.")
    rows = rows.dropna(subset="name").fillna({"parent": "", "by": ""})
    places = {joined: place for place, joined in enumerate(rows["name"].unique())}
    parents = dict(zip(rows["name"], rows["parent"], strict=True))
    order = sorted(places, key=lambda one: (places.get(parents[one], places[one]), bool(parents[one]), places[one]))
    titles = {one: f"{parents[one]} \u203a {one}" if parents[one] else one for one in order}

    tiles = rows.groupby(["reference", "name"], sort=False, as_index=False).agg(
        type=("type", ", ".join), by=("by", "first"), share=("share", "min")
    )
    is_joined = tiles["name"].duplicated(keep=False) | tiles["name"].isin(parents.values()) | (tiles["by"] != "")
    proposed, named, alone = WAYS
    tiles["way"] = is_joined.map({True: named, False: alone}).mask(tiles["by"] == "expression", proposed)
    tiles["title"] = tiles["name"].map(titles)
    shares = tiles["share"].map(lambda share: "" if pd.isna(share) else f" ({share:.0%})")
    tiles["text"] = tiles["type"].map(short_names(tiles["type"], WIDGET_LETTERS)) + shares
    axis = {"ticks": False, "domain": False, "title": None}
    tile = marks(
        {"type": "rect", "opacity": 0.4, "cornerRadius": 3},
        color=name(
            "way",
            title="Matched by",
            scale={"domain": list(WAYS), "range": list(WAYS.values())},
            legend={"orient": "bottom"},
        ),
        tooltip=[name("reference"), name("type"), name("name"), name("by"), number("share", format=".0%")],
    )
    return {
        "data": tiles,
        "encoding": {
            "x": name(
                "reference", sort=None, axis=axis | {"orient": "top", "labelAngle": 0}, scale={"paddingInner": 0.04}
            ),
            "y": name(
                "title",
                axis=axis | short_labels(titles.values()),
                scale={"domain": list(titles.values()), "paddingInner": 0.12},
            ),
        },
        "layer": [tile, marks({"type": "text", "aria": False}, text=name("text"))],
        "width": {"step": 185},
        "height": {"step": 19},
    }
