"""Each type's important genes, under each label."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData

from ...analysis.expression import all_genes, mean_expression, own_genes
from ...analysis.groups import thinned
from ...analysis.markers import SELECTION, markers
from ...palette import RAMP
from ...results.fields import Fields
from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY
from ..coloring import in_tree_order
from ..short_names import CHART_LETTERS, short_labels
from ..spec import Spec, long_table, marks, name, number

if TYPE_CHECKING:
    from ...transfer.models.model import Model

PROFILE_CELLS = 300
MOST_TYPES, TYPES_PER_PART = 20, 12  # more types than the first are shown in parts, where a page has to hold them


def marker_heatmap(
    query: AnnData, model: "Model | None" = None, *, n_genes: int = 5, level: str | None = None, key: str = DEFAULT_KEY
) -> Spec:
    """Each type's most important genes, and how strongly the cells under each label express them.

    The arguments are those of `markers`. Each gene is scaled from its lowest to its highest label.
    """
    levels = marker_levels(fields_at(query, key, level), markers(query, model, n_genes=n_genes, level=level, key=key))
    return heatmap(levels, levels.index) | {"title": f"The top {n_genes} genes of each type"}


def heatmap(levels: pd.DataFrame, labels: Iterable[str], letters: int = CHART_LETTERS) -> Spec:
    """These labels' rows of `marker_levels`, with each gene scaled over all the rows."""
    low, high, shown = levels.min(), levels.max(), levels.loc[list(labels)]
    table = long_table(shown, "label", "gene", "mean")
    table["level"] = ((shown - low) / (high - low).clip(lower=1e-9)).to_numpy().ravel()
    chart = marks(
        {"type": "rect", "style": "pick"},
        x=name("gene", sort=None, title=None),
        y=name("label", sort=None, title=None, axis=short_labels(levels.index, letters)),
        color=number("level", title=["Relative", "expression"], scale={"range": list(RAMP), "domain": [0, 1]}),
        tooltip=[name("label"), name("gene"), number("mean", title="mean log expression", format=".2f")],
    )
    size = {"width": {"step": 13}, "height": {"step": 17}}
    return chart | size | {"data": table}


def in_parts(fields: Fields, table: pd.DataFrame) -> list[tuple[list[str], pd.DataFrame]]:
    """Some labels at a time, with the `marker_levels` of their own genes. All at once grow with the labels' square."""
    levels, spellings = _levels_and_spellings(fields, table)
    size = len(levels) if len(levels) <= MOST_TYPES + 1 else TYPES_PER_PART  # Unknown is no type
    genes, parts = table["gene"].map(spellings), []
    for start in range(0, len(levels), size):
        labels = levels.index[start : start + size].tolist()
        own = genes[table["type"].isin(labels)].dropna().unique()
        parts.append((labels, levels[own]))
    return [part for part in parts if not part[1].empty] or parts[:1]


def marker_levels(fields: Fields, table: pd.DataFrame) -> pd.DataFrame:
    """Mean log expression under each label (rows) of the genes in a `markers` table, spelled as in the query."""
    return _levels_and_spellings(fields, table)[0]


def _levels_and_spellings(fields: Fields, table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    cells, labels = all_genes(fields.query, key=fields.key), fields.labels.remove_unused_categories()
    labels = labels.reorder_categories(in_tree_order(fields.tree, labels.categories))
    wanted = table.loc[table["type"].isin([*labels.categories, SELECTION]), "gene"].drop_duplicates().tolist()
    if not wanted:
        return pd.DataFrame(index=labels.categories), {}
    means = mean_expression(cells, thinned(labels.codes, PROFILE_CELLS), len(labels.categories))
    # All the stored genes are matched at once, since a few names do not tell their species.
    matches = own_genes(cells, list(dict.fromkeys([*wanted, *map(str, np.ravel(fields.record.genes))])))
    strongest = matches.iloc[np.argsort(-means[:, matches].max(0), kind="stable")]
    found = strongest[~strongest.index.duplicated()].reindex(wanted).dropna().astype(int)
    columns, names = found.unique(), cells.space.names
    spellings = dict(zip(found.index, names[found.to_numpy()], strict=True))
    return pd.DataFrame(means[:, columns], labels.categories, names[columns]), spellings
