"""Columns of names as codes. pandas has most of these, but they are too slow for a slider on a million cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd


def from_codes(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype=str), validate=False)


def blank(n_cells: int) -> pd.Categorical:
    return from_codes(np.full(n_cells, -1, np.int8), [])


def as_text(column: Any) -> pd.Categorical:
    values = pd.Categorical(column)
    if values.categories.inferred_type in ("string", "empty"):
        return values
    codes, names = pd.factorize(values.categories.map(str))  # 1 and "1" become one
    return from_codes(_looked_up(codes, values.codes), names)


def codes_in(values: pd.Categorical, names: Sequence[str]) -> np.ndarray:
    """Each value's position in `names`, or -1. Subsetting and joining change a column's own codes."""
    own = values.categories.tolist()
    if own == list(names[: len(own)]):
        return values.codes
    positions = {name: position for position, name in enumerate(names)}
    return _looked_up(np.array([positions.get(name, -1) for name in own], int), values.codes)


def used_only(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    """With no category that has no cells. scanpy's plots and tests fail on those."""
    used = np.zeros(len(names) + 1, bool)
    used[codes] = True  # -1 marks the spare last place
    used = used[:-1]
    if used.all():
        return from_codes(codes, names)
    return from_codes(_looked_up(used.cumsum() - 1, codes), [names[code] for code in np.flatnonzero(used).tolist()])


def _looked_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`table[codes]`, where -1 stays -1."""
    smallest_type = np.min_scalar_type(-2 - int(table.max(initial=0)))
    return np.append(table, -1).astype(smallest_type).take(codes)
