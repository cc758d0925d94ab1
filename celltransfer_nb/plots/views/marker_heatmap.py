"""Each type's important genes, under each label."""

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
from ..spec import Spec, long_table, marks, name, number

if TYPE_CHECKING:
    from ...transfer.models.model import Model

PROFILE_CELLS = 300


def marker_heatmap(
    query: AnnData, model: "Model | None" = None, *, n_genes: int = 5, level: str | None = None, key: str = DEFAULT_KEY
) -> Spec:
    """Each type's most important genes, and how strongly the cells under each label express them.

    The arguments are those of `markers`. Each gene is scaled from its lowest to its highest label.
    """
    levels = marker_levels(fields_at(query, key, level), markers(query, model, n_genes=n_genes, level=level, key=key))
    table = long_table(levels, "label", "gene", "mean")
    table["level"] = ((levels - levels.min()) / (levels.max() - levels.min()).clip(lower=1e-9)).to_numpy().ravel()
    chart = marks(
        {"type": "rect", "style": "pick"},
        x=name("gene", sort=None, title=None),
        y=name("label", sort=None, title=None),
        color=number("level", title=["Relative", "expression"], scale={"range": list(RAMP), "domain": [0, 1]}),
        tooltip=[name("label"), name("gene"), number("mean", title="mean log expression", format=".2f")],
    )
    size = {"width": {"step": 13}, "height": {"step": 17}}
    return chart | size | {"data": table, "title": f"The top {n_genes} genes of each type"}


def marker_levels(fields: Fields, table: pd.DataFrame) -> pd.DataFrame:
    """Mean log expression under each label (rows) of the genes in a `markers` table, spelled as in the query."""
    cells, labels = all_genes(fields.query, key=fields.key), fields.labels.remove_unused_categories()
    labels = labels.reorder_categories(in_tree_order(fields.tree, labels.categories))
    wanted = table.loc[table["type"].isin([*labels.categories, SELECTION]), "gene"].drop_duplicates().tolist()
    if not wanted:
        return pd.DataFrame(index=labels.categories)
    means = mean_expression(cells, thinned(labels.codes, PROFILE_CELLS), len(labels.categories))
    # All the stored genes are matched at once, since a few names do not tell their species.
    matches = own_genes(cells, list(dict.fromkeys([*wanted, *map(str, np.ravel(fields.record.genes))])))
    strongest = matches.iloc[np.argsort(-means[:, matches].max(0), kind="stable")]
    columns = strongest[~strongest.index.duplicated()].reindex(wanted).dropna().astype(int).unique()
    return pd.DataFrame(means[:, columns], labels.categories, cells.space.names[columns])
