"""A test's top genes, and its control."""

import pandas as pd

from ...errors import InputError
from ...palette import UNKNOWN_COLOR, type_colors
from ..spec import Spec, marks, name, number


def gene_scores(table: pd.DataFrame, *, n_genes: int = 15) -> Spec:
    """Bars for the first genes of a table from `differential`, or from `markers` for a selection or one type."""
    top = table.head(n_genes).assign(significant=lambda rows: rows.get("significant", True))
    scale = {"domain": [True, False], "range": [type_colors(1)[0], UNKNOWN_COLOR]}
    chart = marks(
        {"type": "bar", "style": "pick"},
        x=number("score"),
        y=name("gene", sort=None, title=None),
        color=name("significant", scale=scale, legend=None if top["significant"].all() else {}),
        tooltip=[name("gene"), number("score", format=".3~g")],
    )
    return chart | {"data": top[["gene", "score", "significant"]], "width": 260, "height": {"step": 16}}


def random_splits(table: pd.DataFrame) -> Spec:
    """The number of significant genes in a table from `differential`, beside those in its random splits."""
    if not (splits := table.attrs.get("random_splits")):
        raise InputError(
            "This table has no random splits. Pass one from differential, with n_splits and sample_key=False."
        )
    counts = pd.DataFrame({"split": ["the two groups"] + [f"{len(splits)} random splits"] * len(splits)})
    counts["genes"] = [int(table["significant"].sum()), *splits]
    chart = marks(
        {"type": "circle", "size": 140, "color": type_colors(1)[0]},
        x=number("genes", title="Significant genes", axis={"tickMinStep": 1}, scale={"padding": 12, "nice": False}),
        y=name("split", sort=None, title=None),
        tooltip=[number("genes"), {"aggregate": "count", "type": "quantitative", "title": "splits"}],
    )
    return chart | {"data": counts, "title": "Is it more than chance?", "width": 420, "height": {"step": 32}}
