"""Chosen genes under each label: how many cells express them, and how strongly."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from ...analysis.expression import all_genes, own_genes, read_blocks
from ...analysis.groups import membership, thinned
from ...analysis.markers import markers
from ...errors import InputError
from ...palette import RAMP
from ...prepare.notes import some
from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY
from ..coloring import in_tree_order
from ..short_names import short_labels
from ..spec import Spec, long_table, marks, name, number
from .marker_heatmap import marker_levels

MAX_GENES = 200
CELLS_PER_LABEL = 2000
MARKERS_PER_TYPE = 3


def dot_plot(
    query: AnnData, genes: str | Iterable[str] | None = None, *, level: str | None = None, key: str = DEFAULT_KEY
) -> Spec:
    """A dot for each label and gene. Its size is the share of cells that express the gene, and its colour the mean.

    `genes` are your own, in either species' spelling, or else three markers of each type. The colour runs from none
    to the gene's highest label. Each label is shown by up to 2,000 of its cells.
    """
    fields = fields_at(query, key, level)
    if genes is None:
        genes = marker_levels(fields, markers(query, n_genes=MARKERS_PER_TYPE, level=level, key=key)).columns[
            :MAX_GENES
        ]
    wanted = list(dict.fromkeys([genes] if isinstance(genes, str) else map(str, genes)))
    if not 0 < len(wanted) <= MAX_GENES:
        raise InputError(f"A dot plot takes from 1 to {MAX_GENES} genes, and was given {len(wanted):,}.")
    cells = all_genes(query, key=key)
    if cells.space.scaled:
        raise InputError("Scaled values do not show which cells express a gene. Supply counts or log data.")
    found = own_genes(cells, wanted)
    if found.empty:
        raise InputError(f"The query has none of these genes: {some(wanted)}.")
    columns = found.loc[[gene for gene in wanted if gene in found.index]].unique()

    labels = fields.labels.remove_unused_categories()
    labels = labels.reorder_categories(in_tree_order(fields.tree, labels.categories))
    codes, n_labels = thinned(labels.codes, CELLS_PER_LABEL), len(labels.categories)
    sums, expressing = np.zeros((2, n_labels, len(columns)))
    for rows, block in read_blocks(cells, np.flatnonzero(codes >= 0)):
        members, values = membership(codes[rows], n_labels), block[:, columns].toarray()
        sums += members @ values
        expressing += members @ (values > 0)
    sizes = np.bincount(codes[codes >= 0])[:, None]
    table = long_table(
        pd.DataFrame(sums / sizes, labels.categories, cells.space.names[columns]), "label", "gene", "mean"
    )
    table["share"] = (expressing / sizes).ravel()
    table["level"] = table["mean"] / table.groupby("gene")["mean"].transform("max").clip(lower=1e-9)

    share_scale = {"domainMin": 0, "domainMax": 1, "range": [0, 240]}  # with the colour's `domain`, legends merge
    chart = marks(
        {"type": "circle", "opacity": 1},
        x=name("gene", sort=None, title=None),
        y=name("label", sort=None, title=None, axis=short_labels(labels.categories)),
        size=number("share", title=["Cells that", "express it"], scale=share_scale, legend={"format": "%"}),
        color=number("level", title=["Relative", "expression"], scale={"range": list(RAMP), "domain": [0, 1]}),
        tooltip=[name("label"), name("gene"), number("share", format=".0%"), number("mean", format=".2f")],
    )
    chart |= {"data": table, "width": {"step": 19}, "height": {"step": 19}}
    absent = [gene for gene in wanted if gene not in found.index]
    return chart | ({"title": f"Not in the query: {some(absent, 10)}"} if absent else {})
