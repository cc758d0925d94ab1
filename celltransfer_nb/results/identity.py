"""Telling cells apart where barcodes do not: they repeat between samples, and joining renames them."""

import numpy as np
import pandas as pd

from .columns import Columns


def numbered(barcodes: pd.Index) -> pd.Index:
    """The barcodes, with "#2" and so on where one repeats."""
    names = pd.Series(barcodes.to_numpy(object))
    while not names.is_unique:
        repeat = names.groupby(names).cumcount()
        names = names.where(repeat == 0, names + "#" + (repeat + 1).astype(str))
    return pd.Index(names)


def ids(columns: Columns) -> pd.Index:
    """Each cell's numbered barcode from when it was first annotated."""
    if not columns.has("id"):
        return numbered(columns.query.obs_names)
    return pd.Index(columns.query.obs[columns.name("id")].to_numpy(object))


def full_ids(origins: pd.Categorical, own_ids: pd.Index) -> pd.Index:
    """Ids with their sample's origin in front. They repeat only if one sample is joined to itself."""
    prefixes = np.array([*(f"{origin}/" for origin in origins.categories), "/"], object)
    return pd.Index(prefixes[origins.codes] + own_ids.fillna("").to_numpy(object))


def unique_names(columns: Columns) -> pd.Index:
    """What a log calls each cell: its barcode or, where those repeat, its id."""
    for names in (columns.query.obs_names, ids(columns)):
        if names.is_unique and not names.hasnans:
            return names
    return numbered(columns.query.obs_names)
