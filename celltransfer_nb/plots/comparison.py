"""Charts that compare samples, or methods."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd
from anndata import AnnData

from ..analysis.composition import composition as count_labels
from ..errors import InputError
from ..palette import type_colors
from ..transfer.fields import DEFAULT_KEY, Fields
from .style import finish

SEPARATE_PAIRS = 4


def composition(query: AnnData, sample_key: str | None = None, *, key: str = DEFAULT_KEY) -> alt.TopLevelMixin:
    """The share of each label in each sample, with Unknown last. The arguments are those of `ct.composition`."""
    counts, colors = count_labels(query, sample_key, counts=True, key=key), Fields(query, key).colors
    table = counts.stack().rename("cells").reset_index().query("cells > 0")
    table["share"] = table["cells"] / table["sample"].map(counts.sum(axis=1))
    table["order"] = counts.columns.get_indexer(table["label"])
    present = counts.columns[counts.any()].tolist()
    chart = alt.Chart(table, width=460, height=alt.Step(26)).mark_bar()
    return finish(
        chart.encode(
            alt.X("share:Q", title="Share of the sample's cells").axis(format="%").scale(domain=[0, 1]),
            alt.Y("sample:N", sort=None, title=None),
            alt.Color("label:N", title=None)
            .scale(domain=present, range=[colors[name] for name in present])
            .legend(symbolLimit=0, columns=1 + len(present) // 16),
            alt.Order("order:Q"),
            tooltip=["sample:N", "label:N", "cells:Q", alt.Tooltip("share:Q", format=".1%")],
        )
    )


def benchmark(table: pd.DataFrame, metric: str | Sequence[str] = ("raw", "rejected", "effective")) -> alt.TopLevelMixin:
    """A panel for each figure in a table from `ct.benchmark`: a dot for each run, and a tick at each method's mean.

    Up to four pairs get a row of panels each; more are pooled.
    """
    metrics = [metric] if isinstance(metric, str) else list(metric)
    if absent := [name for name in ["pair", "method", *metrics] if name not in table]:
        raise InputError(f"The table has no column {absent[0]!r}. It has {', '.join(table.columns)}.")
    runs = table.melt(["pair", "method"], metrics, "figure").dropna()
    methods = list(table["method"].unique())
    base = alt.Chart(width=190, height=alt.Step(22)).encode(
        alt.Y("method:N", title=None).scale(domain=methods),
        alt.Color("method:N", legend=None).scale(domain=methods, range=type_colors(len(methods))),
    )
    dots = base.mark_circle(size=45, opacity=0.6).encode(
        alt.X("value:Q", title=None).scale(zero=False, padding=8).axis(tickCount=3, domain=True),
        tooltip=["pair:N", "method:N", alt.Tooltip("value:Q", format=".3f")],
    )
    means = base.mark_tick(thickness=2, opacity=1).encode(alt.X("mean(value):Q", title=None))
    pairs, facets = (
        list(table["pair"].unique()),
        dict[str, Any](column=alt.Column("figure:N", sort=metrics, title=None)),
    )
    if len(pairs) <= SEPARATE_PAIRS:
        facets["row"] = alt.Row("pair:N", sort=pairs, title=None).header(labelAngle=0, labelAlign="left")
    panels = alt.layer(dots, means, data=runs).facet(**facets, spacing={"column": 36, "row": 16})
    return finish(panels.resolve_scale(x="independent"))
