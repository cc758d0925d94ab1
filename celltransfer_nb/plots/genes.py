"""Charts of the genes behind labels and selections."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd
from anndata import AnnData

from ..analysis.differential import differential, two_groups
from ..analysis.heatmaps import clustered_levels, marker_levels
from ..analysis.markers import markers
from ..analysis.profiles import all_genes
from ..errors import InputError
from ..palette import RAMP, UNKNOWN_COLOR, type_colors
from ..transfer.fields import DEFAULT_KEY
from .style import finish

if TYPE_CHECKING:
    from ..transfer.model import Model

WIDTH = 620


def marker_heatmap(
    query: AnnData, model: "Model | None" = None, *, n_genes: int = 5, key: str = DEFAULT_KEY
) -> alt.TopLevelMixin:
    """Each type's most important genes, and how strongly the cells under each label express them.

    The arguments are those of `markers`. Each gene is scaled from its lowest to its highest label.
    """
    levels = marker_levels(query, markers(query, model, n_genes=n_genes, key=key), key=key)
    table = _long(levels, "label", "mean")
    table["level"] = ((levels - levels.min()) / (levels.max() - levels.min()).clip(lower=1e-9)).to_numpy().ravel()
    chart = alt.Chart(table, title=f"The top {n_genes} genes of each type", width=alt.Step(13), height=alt.Step(17))
    return finish(
        chart.mark_rect().encode(
            alt.X("gene:N", sort=None, title=None),
            alt.Y("label:N", sort=None, title=None),
            alt.Color("level:Q", title=["Relative", "expression"]).scale(range=list(RAMP), domain=[0, 1]),
            tooltip=["label:N", "gene:N", alt.Tooltip("mean:Q", title="mean log expression", format=".2f")],
        )
    )


def differential_heatmap(
    adata: AnnData,
    group_a: Any,
    group_b: Any = None,
    *,
    n_genes: int = 25,
    names: Sequence[str] = ("group a", "group b"),
    **options: Any,
) -> alt.TopLevelMixin:
    """The top genes of `differential` in up to 80 cells of each group, with genes and cells clustered.

    The arguments are those of `differential`, and `names` for the two groups. A star marks a significant gene.
    """

    def given(*wanted: str) -> dict[str, Any]:
        return {name: options[name] for name in wanted if name in options}

    groups = two_groups(adata, group_a, group_b, **given("groupby", "key"))
    options["n_splits"] = 0
    test = differential(adata, group_a, group_b, **options)
    top = test.head(n_genes)
    levels = clustered_levels(all_genes(adata, **given("layer", "scale", "key")), groups, top["gene"].tolist())
    legend = [f"{name} ({len(rows):,} cells)" for name, rows in zip(names, groups, strict=True)]
    strip = pd.DataFrame({"cell": range(len(levels)), "group": np.array(legend)[levels.index]})
    stars = {gene: f"{gene} *" for gene in top.loc[top["significant"], "gene"]}
    table = _long(levels.reset_index(drop=True).rename(columns=stars), "cell", "score").round(2)
    cell = alt.X("cell:O", axis=None)
    width = len(levels) * max(WIDTH // len(levels), 1)  # whole pixels leave no seams
    groups_above = alt.Chart(strip, width=width, height=12).mark_rect()
    colors = alt.Scale(domain=legend, range=type_colors(2)[::-1])
    heat = alt.Chart(table, width=width, height=alt.Step(14)).mark_rect()
    chart = alt.vconcat(
        groups_above.encode(cell, alt.Color("group:N", title=None, scale=colors).legend(orient="top", labelLimit=300)),
        heat.encode(
            cell,
            alt.Y("gene:N", sort=None, title=None),
            alt.Color("score:Q", title=["Expression", "(standard score)"]).scale(
                range=list(RAMP), domain=[-2, 2], clamp=True
            ),
            tooltip=["gene:N", "score:Q"],
        ),
        spacing=3,
        title=f"The top {len(top)} genes; {test['significant'].sum():,} of all genes are significant (*)",
    )
    return finish(chart.resolve_scale(color="independent"))


def gene_scores(table: pd.DataFrame, *, n_genes: int = 15) -> alt.TopLevelMixin:
    """Bars for the first genes of a table from `differential`, or from `markers` for a selection or one type."""
    top = table.head(n_genes).assign(significant=lambda rows: rows.get("significant", True))
    chart = alt.Chart(top[["gene", "score", "significant"]], width=260, height=alt.Step(16)).mark_bar()
    colors = alt.Scale(domain=[True, False], range=[type_colors(1)[0], UNKNOWN_COLOR])
    return finish(
        chart.encode(
            alt.X("score:Q"),
            alt.Y("gene:N", sort=None, title=None),
            alt.Color("significant:N", scale=colors, legend=None if top["significant"].all() else alt.Legend()),
            tooltip=["gene:N", alt.Tooltip("score:Q", format=".3~g")],
        )
    )


def random_splits(table: pd.DataFrame) -> alt.TopLevelMixin:
    """The number of significant genes in a table from `differential`, beside those in its random splits."""
    if not (splits := table.attrs.get("random_splits")):
        raise InputError(
            "This table has no random splits. Pass one from differential, with n_splits and no sample_key."
        )
    counts = pd.DataFrame({"split": ["the two groups"] + [f"{len(splits)} random splits"] * len(splits)})
    counts["genes"] = [int(table["significant"].sum()), *splits]
    chart = alt.Chart(counts, title="Is it more than chance?", width=420, height=alt.Step(32))
    return finish(
        chart.mark_circle(size=140, color=type_colors(1)[0]).encode(
            alt.X("genes:Q", title="Significant genes").axis(tickMinStep=1).scale(padding=12, nice=False),
            alt.Y("split:N", sort=None, title=None),
            tooltip=["genes:Q", alt.Tooltip("count():Q", title="splits")],
        )
    )


def _long(levels: pd.DataFrame, row: str, value: str) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([levels.index, levels.columns], names=[row, "gene"])
    return pd.DataFrame({value: levels.to_numpy(float).ravel()}, index).reset_index()
