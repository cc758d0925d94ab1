"""What each sample is made of."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..prepare.groups import read_groups, renamed
from ..results.columns import Columns
from ..results.names import DEFAULT_KEY
from .groups import crosstab


def samples_of(fields: Columns, sample_key: str | None) -> pd.Categorical:
    """The samples in `sample_key`, or else those that `annotate` knew of, or else one sample."""
    known = fields.record.sample_key
    if sample_key is None and known not in fields.query.obs:
        return pd.Categorical.from_codes(np.zeros(fields.query.n_obs, int), ["all cells"])
    return read_groups(fields.query, sample_key or str(known))


def composition(
    query: AnnData,
    sample_key: str | None = None,
    *,
    counts: bool = False,
    level: str | None = None,
    key: str = DEFAULT_KEY,
) -> pd.DataFrame:
    """The share of each type in each sample, and the share that is Unknown. Corrections count.

    Parameters
    ----------
    query
        An annotated query.
    sample_key
        The `obs` column of samples. By default `annotate`'s `batch_key` or a study's samples, or else the whole query.
    counts
        Give numbers of cells instead of shares.
    level
        Count at this level of the types. By default the finest.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    A row for each sample and a column for each type, then each parent, with "Unknown" last. A parent's column
    has the cells that got no finer name, so the shares in a row add up to 1.
    """
    fields = Columns.of(query, key)
    samples, labels = samples_of(fields, sample_key), fields.labels
    if level is not None:
        position = fields.tree.position_of(level)
        labels = renamed(labels, [fields.tree.name_at(name, position) for name in labels.categories])
    cells = crosstab(samples.codes, labels.codes, (len(samples.categories), len(labels.categories)))
    table = pd.DataFrame(cells, samples.categories, labels.categories)[cells.any(1)]
    return (table if counts else table.div(table.sum(axis=1), axis=0)).rename_axis(index="sample", columns="label")
