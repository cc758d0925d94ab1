"""The genes that differ between two groups, cell by cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ...analysis.differential import differential, two_groups
from ...analysis.expression import all_genes
from ...analysis.groups import subsample
from ...palette import RAMP, type_colors
from ...prepare.cells import Cells
from ...prepare.colors import own_colors
from ...prepare.groups import read_groups
from ...results.columns import Columns
from ...results.names import DEFAULT_KEY
from ..spec import Spec, long_table, marks, name, number, ordinal

WIDTH = 620
CELLS_SHOWN = 80
N_GENES = 25


def differential_heatmap(
    adata: AnnData,
    group_a: Any,
    group_b: Any = None,
    *,
    n_genes: int = N_GENES,
    names: Sequence[str] = ("group a", "group b"),
    **options: Any,
) -> Spec:
    """The top genes of `differential` in up to 80 cells of each group, with genes and cells clustered.

    The arguments are those of `differential`, and `names` for the two groups. A star marks a significant gene.
    A group of one type has that type's colour, and any other group a colour that no type has.
    """
    return heatmap_and_test(adata, group_a, group_b, n_genes=n_genes, names=names, **options | {"n_splits": 0})[0]


def heatmap_and_test(
    adata: AnnData, group_a: Any, group_b: Any, *, names: Sequence[str], n_genes: int = N_GENES, **options: Any
) -> tuple[Spec, pd.DataFrame]:
    """The chart, and the table of `differential` that it shows."""

    def given(*wanted: str) -> dict[str, Any]:
        return {option: options[option] for option in wanted if option in options}

    groups = two_groups(adata, group_a, group_b, **given("groupby", "key"))
    test = differential(adata, group_a, group_b, **options)
    top = test.head(n_genes)
    levels = clustered_levels(all_genes(adata, **given("layer", "scale", "key")), groups, top["gene"].tolist())
    titles = [f"{title} ({len(rows):,} cells)" for title, rows in zip(names, groups, strict=True)]
    stars = {gene: f"{gene} *" for gene in top.loc[top["significant"], "gene"]}
    width = len(levels) * max(WIDTH // len(levels), 1)  # whole pixels leave no seams
    strip = _group_strip(levels.index, titles, _group_colors(adata, groups, **given("groupby", "key")))
    parts = [strip, _scores(levels.reset_index(drop=True).rename(columns=stars))]
    chart = {
        "vconcat": [part | {"width": width} for part in parts],
        "spacing": 3,
        "title": f"The top {len(top)} genes; {test['significant'].sum():,} of all genes are significant (*)",
        "resolve": {"scale": {"color": "independent"}},
    }
    return chart, test


def _group_colors(
    adata: AnnData, groups: tuple[np.ndarray, ...], groupby: str | None = None, key: str = DEFAULT_KEY
) -> list[str]:
    column = groupby or key
    if column not in adata.obs:
        return type_colors(2)
    types = read_groups(adata, column)
    known = _colors_by_type(adata, column, types, key)
    spare = (color for color in type_colors(len(known) + 2) if color not in known.values())
    first, second = (known.get(types[rows[0]]) if len(types[rows].unique()) == 1 else None for rows in groups)
    if first == second:  # two parts of one type
        first = None
    return [first or next(spare), second or next(spare)]


def _colors_by_type(adata: AnnData, column: str, types: pd.Categorical, key: str) -> dict[str, str]:
    """As the maps have them or, for a reference, as a model that is trained on it will."""
    if (annotation := Columns(adata, key)).has("best"):
        return annotation.colors
    colors = own_colors(adata, column, types) or type_colors(len(types.categories))
    return dict(zip(types.categories, colors, strict=True))


def _group_strip(groups: pd.Index, titles: list[str], colors: list[str]) -> Spec:
    scale, legend = {"domain": titles, "range": colors}, {"orient": "top", "labelLimit": 300}
    color = name("group", title=None, scale=scale, legend=legend)
    table = pd.DataFrame({"cell": range(len(groups)), "group": np.array(titles)[groups]})
    return marks({"type": "rect"}, x=ordinal("cell", axis=None), color=color) | {"data": table, "height": 12}


def _scores(levels: pd.DataFrame) -> Spec:
    scale = {"range": list(RAMP), "domain": [-2, 2], "clamp": True}
    chart = marks(
        {"type": "rect", "style": "pick"},
        x=ordinal("cell", axis=None),
        y=name("gene", sort=None, title=None),
        color=number("score", title=["Expression", "(standard score)"], scale=scale),
        tooltip=[name("gene"), number("score")],
    )
    return chart | {"data": long_table(levels, "cell", "gene", "score").round(2), "height": {"step": 14}}


def clustered_levels(cells: Cells, groups: tuple[np.ndarray, ...], genes: list[str]) -> pd.DataFrame:
    """Standard scores of some of each group's cells (rows, indexed by group), with cells and genes clustered."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    shown, columns = [subsample(rows, CELLS_SHOWN) for rows in groups], pd.Index(cells.space.names).get_indexer(genes)
    values = np.vstack([cells.read(rows)[:, columns].toarray() for rows in shown])
    scores = (values - values.mean(0)) / values.std(0).clip(1e-6)
    rows, columns = (
        leaves_list(linkage(side, "ward")) if len(side) > 1 else slice(None) for side in (scores, scores.T)
    )
    return pd.DataFrame(scores, np.repeat(range(len(shown)), list(map(len, shown))), genes).iloc[rows, columns]
