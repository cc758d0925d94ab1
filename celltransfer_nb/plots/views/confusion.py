"""The labels against a truth or a clustering, as a matrix."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from ...analysis.groups import crosstab, subsample
from ...analysis.layouts.quick_layout import closest_centres
from ...analysis.metrics import Truth
from ...errors import InputError
from ...palette import UNKNOWN_COLOR
from ...prepare.groups import read_groups
from ...prepare.missing import is_missing
from ...results.fields import Fields
from ...results.levels import fields_at
from ...results.names import DEFAULT_KEY, UNKNOWN
from ..coloring import MAX_GROUPS, in_tree_order
from ..short_names import CHART_LETTERS, WIDGET_LETTERS, short_labels
from ..spec import FILL, INK, Data, Spec, marks, name, number, pixels

CROWDED = 20  # with more rows or columns than this, the squares are smaller


def confusion(
    query: AnnData,
    groupby: str | None = None,
    *,
    label_map: Mapping | None = None,
    level: str | None = None,
    key: str = DEFAULT_KEY,
) -> Spec:
    """The labels (columns, with Unknown last) against a truth or any clustering (rows). Corrections count.

    Parameters
    ----------
    query
        An annotated query.
    groupby
        The `obs` column for the rows. Without one, k-means clusters of the query.
    label_map
        As for `evaluate`.
    level
        The level of the types to show. By default the finest.
    key
        The `key_added` that `annotate` was given.
    """
    fields = fields_at(query, key, level)
    groups, colors = rows_of(fields, groupby, label_map), columns_of(fields)
    table = count_table(groups, fields.labels.set_categories(list(colors)), np.zeros(query.n_obs, bool))
    step = 30 if len(colors) <= CROWDED else 22
    return matrix(table, list(groups.categories), colors, title=groupby, width=step * len(colors))


def rows_of(fields: Fields, groupby: str | None, label_map: Mapping | None = None) -> pd.Categorical:
    """The groups of an `obs` column, or quick clusters, ordered so that agreement runs down the diagonal."""
    if groupby is None:
        return quick_clusters(fields)
    groups = read_groups(fields.query, groupby)
    if len(groups.categories) > max(MAX_GROUPS, 2 * len(fields.types)):
        raise InputError(f"obs[{groupby!r}] has {len(groups.categories):,} different values, too many to be groups.")
    try:
        truth = Truth.read(fields, groupby, label_map)
    except InputError:  # a clustering: its names say nothing
        return _in_label_order(fields, groups)
    # A group such as "Unknown" is no truth, but is still a row.
    others = [group for group in groups.categories if group not in truth.names and not is_missing(group)]
    names = [*truth.names, *others]
    codes = np.where(truth.actual >= 0, truth.actual, groups.set_categories(names).codes)
    rows = pd.Categorical.from_codes(codes, names).remove_unused_categories()
    return rows.reorder_categories(in_tree_order(fields.tree, rows.categories))


def quick_clusters(fields: Fields) -> pd.Categorical:
    """k-means on the query's own components: something to hold the labels against when there is nothing else."""
    from scipy.cluster.vq import kmeans2

    points = fields.components.astype(np.float32)
    sample = np.unique(points[subsample(np.arange(len(points)), 4000)], axis=0)
    n_clusters = min(len(np.unique(fields.best)) + 2, 20, len(sample))
    with warnings.catch_warnings(action="ignore"):  # about a cluster that ends empty
        centres = kmeans2(sample, n_clusters, minit="++", seed=0)[0]
    codes = closest_centres(points, centres)
    ordered = _in_label_order(fields, pd.Categorical(codes))
    return ordered.rename_categories([f"cluster {number + 1}" for number in range(len(ordered.categories))])


def _in_label_order(fields: Fields, groups: pd.Categorical) -> pd.Categorical:
    counts = crosstab(groups.codes, fields.best, (len(groups.categories), len(fields.types)))
    places = pd.Index(fields.tree.order).get_indexer(fields.types)[counts.argmax(1)]
    return groups.reorder_categories(groups.categories[np.lexsort((-counts.sum(1), places))])


def columns_of(fields: Fields) -> dict[str, str]:
    """The colours of the labels that any threshold could give, so that the matrix keeps its shape under a slider."""
    tree, colors = fields.tree, fields.colors
    guessed = (name for code in np.flatnonzero(np.bincount(fields.best)) for name in tree.paths[code])
    possible = {*guessed, *fields.labels_in_use, UNKNOWN}
    return {name: colors[name] for name in in_tree_order(tree, colors) if name in possible}


def count_table(groups: pd.Categorical, labels: pd.Categorical, selected: np.ndarray) -> pd.DataFrame:
    """A row for each group and label that have cells in common. `share` is of the group."""
    shape = len(groups.categories), 2 * len(labels.categories)
    counts = crosstab(groups.codes, 2 * labels.codes.astype(np.intp) + selected, shape)
    cells = counts[:, ::2] + counts[:, 1::2]
    row, column = cells.nonzero()
    return pd.DataFrame(
        {
            "group": groups.categories[row],
            "label": labels.categories[column],
            "row": row,
            "column": column,
            "cells": cells[row, column],
            "share": (cells[row, column] / cells.sum(1)[row]).round(4),
            "selected": counts[row, 2 * column + 1],
        }
    )


def matrix(cells: Data, groups: list[str], colors: dict[str, str], *, title: str | None, width: int | str) -> Spec:
    """`count_table`, with a column for each label in `colors`. Darker squares hold more of their row."""
    axis: Spec = {
        "ticks": False,
        "domain": False,
        "grid": True,
        "tickBand": "extent",
        "labelPadding": 4,
        "maxExtent": 400,
    }
    is_live, crowded = width == "container", len(colors) > CROWDED
    axis |= short_labels([*groups, *colors], WIDGET_LETTERS if is_live else CHART_LETTERS)
    axis |= {"labelFontSize": 10} if is_live else {}
    x_axis = axis | ({"labelAngle": -90, "labelFontSize": 9} if crowded else {"labelAngle": -45})
    x_axis |= {"orient": "top", "labelPadding": 10, "title": None}
    x = name("label", scale={"domain": list(colors)}, axis=x_axis)
    y = name("group", scale={"domain": groups}, axis=axis | {"title": title})
    tooltip = [name("group"), name("label"), number("cells", format=","), number("share", format=".1%")]
    rounded = "+format(datum.cells, datum.cells < 1000 ? 'd' : '.2r')"
    return {
        "data": cells,
        "width": width,
        "height": {"step": 13 if is_live or len(groups) > CROWDED else 18},
        "layer": [
            marks(
                {"type": "rect", "style": "pick", "cornerRadius": 2, "strokeWidth": 1.5},
                x=x,
                y=y,
                fill={"condition": {"test": f"datum.label === '{UNKNOWN}'", "value": UNKNOWN_COLOR}, "value": FILL},
                fillOpacity=number(
                    "share", scale={"type": "sqrt", "domain": [0, 1], "range": [0.1, 0.85]}, legend=None
                ),
                stroke={"condition": {"test": "datum.selected > 0", "value": INK}, "value": None},
                tooltip=[*tooltip, number("selected", format=",")],
            ),
            marks(
                {"type": "text", "fontSize": 10, "aria": False},
                x=x,
                y=y,
                text=number("text", format="~s"),
            )
            | {
                "transform": [{"filter": f"{pixels(width)} > {21 * len(colors)}"}, {"calculate": rounded, "as": "text"}]
            },
            {"data": {"values": [{"label": label, "color": color} for label, color in colors.items()]}}
            | marks({"type": "rect", "y": -7, "y2": -2, "aria": False}, x=x, color=name("color", scale=None)),
        ],
    }
