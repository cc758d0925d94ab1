"""One label for each of the query's clusters."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..results.columns import Columns
from ..results.names import DEFAULT_KEY, UNKNOWN
from .composition import composition


def cluster_labels(
    query: AnnData, groupby: str | None = None, *, level: str | None = None, key: str = DEFAULT_KEY
) -> pd.DataFrame:
    """Each cluster's commonest label, and how far its cells agree. Corrections count.

    Parameters
    ----------
    query
        An annotated query.
    groupby
        The `obs` column of clusters. By default the `groupby` that `annotate` was given.
    level, key
        As for `composition`.

    Returns
    -------
    A row for each cluster: its `n_cells`, its `label`, the share of its cells with that label as `purity`, the share
    that are `unknown`, and the `second` label with its `second_share`.
    """
    if (groupby := groupby or Columns.of(query, key).record.params.get("groupby")) is None:
        raise InputError('Name the column of clusters, as in cluster_labels(query, "leiden").')
    counts = composition(query, groupby, counts=True, level=level, key=key)
    n_cells, names = counts.sum(axis=1), counts.columns.to_numpy(object)
    shares = counts.div(n_cells, axis=0)
    order = np.argsort(-shares.to_numpy(), axis=1, kind="stable")[:, :2]
    purity, second_share = np.take_along_axis(shares.to_numpy(), order, axis=1).T
    columns = {
        "n_cells": n_cells,
        "label": names[order[:, 0]],
        "purity": purity,
        "unknown": shares[UNKNOWN],
        "second": np.where(second_share > 0, names[order[:, 1]], None),
        "second_share": second_share,
    }
    return pd.DataFrame(columns).rename_axis("cluster")
