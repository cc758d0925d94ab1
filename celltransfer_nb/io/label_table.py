"""The two tables of labelled cells: every column, or only what Loupe and Seurat need."""

import re
import warnings
from pathlib import Path

import pandas as pd

from ..errors import InputError, InputWarning
from ..prepare.label_columns import result_keys
from ..prepare.notes import some

_FULL_TITLES = re.compile(r"cell[,\t].*_confidence")
_SHORT_TITLES = re.compile(r"Barcode,[^,]+$")
_LONGEST_TITLES = 100_000


def full_table(obs: pd.DataFrame, key: str | None) -> pd.DataFrame:
    """The cells' names, their labels if they have any, and then the other columns."""
    label = _label_column(obs, key)
    order = sorted(range(obs.shape[1]), key=lambda at: obs.columns[at] != label)
    return obs.iloc[:, order].rename_axis(None).reset_index(names="cell", allow_duplicates=True)


def short_table(obs: pd.DataFrame, key: str | None) -> pd.DataFrame:
    """With no figures, since Loupe makes a group of each distinct value in a column."""
    label = _label_column(obs, key)
    if label is None:
        raise InputError("These cells have no labels to write. Run annotate(query, reference, ...) first.")
    if obs.index.has_duplicates:
        repeated = obs.index[obs.index.duplicated()].unique()
        message = f"The barcodes {some(repeated, 3)} repeat, so Loupe and Seurat cannot match this table to cells."
        warnings.warn(f"{message} Write one for each sample.", InputWarning, stacklevel=3)
    return obs[[label]].rename_axis(None).reset_index(names="Barcode", allow_duplicates=True)


def is_label_table(path: Path) -> bool:
    """Whether a file begins as one of these two tables does."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        titles = file.readline(_LONGEST_TITLES)
    return bool(_FULL_TITLES.match(titles) or _SHORT_TITLES.match(titles))


def _label_column(obs: pd.DataFrame, key: str | None) -> str | None:
    """`key`, or else the last column that has an annotation's best guesses and confidence beside it."""
    if key is not None:
        if key not in obs:
            raise InputError(f"The cells have no column {key!r}. Pass the key_added that annotate was given.")
        return key
    labels = result_keys(obs)
    return labels[-1] if labels else None
