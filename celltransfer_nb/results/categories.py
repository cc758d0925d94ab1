"""Columns of names as codes. pandas has most of these, but they are too slow for a slider on a million cells."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from ..prepare.groups import renamed


def from_codes(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, dtype=_dtype(tuple(names)), validate=False)


@lru_cache(32)
def _dtype(names: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(names, dtype=str))


def blank(n_cells: int) -> pd.Categorical:
    return from_codes(np.full(n_cells, -1, np.int8), [])


def as_text(column: pd.Series) -> pd.Categorical:
    values = column.array if isinstance(column.dtype, pd.CategoricalDtype) else pd.Categorical(column)
    if values.categories.inferred_type in ("string", "empty"):
        return values
    return renamed(values, [str(name) for name in values.categories])


def codes_in(values: pd.Categorical, names: Sequence[str]) -> np.ndarray:
    """Each value's position in `names`, or -1. Subsetting and joining change a column's own codes."""
    own = values.categories.tolist()
    if own == list(names[: len(own)]):
        return values.codes
    positions = {name: position for position, name in enumerate(names)}
    return recoded(values.codes, np.array([positions.get(name, -1) for name in own], int))


def cells_by_name(codes: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The positions of the cells that have each name in use."""
    rows = np.flatnonzero(codes >= 0)
    return {names[code]: rows[places] for code, places in pd.Series(rows).groupby(codes[rows]).indices.items()}


def used_only(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    """With no category that has no cells. scanpy's plots and tests fail on those."""
    used = np.zeros(len(names) + 1, bool)
    if len(names):
        used[codes] = True  # -1 marks the spare last place
    used = used[:-1]
    if used.all():
        return from_codes(codes, names)
    return from_codes(recoded(codes, used.cumsum() - 1), [names[code] for code in np.flatnonzero(used).tolist()])


def recoded(codes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[codes]` in the smallest type, where -1 stays -1."""
    smallest = np.min_scalar_type(-2 - int(table.max(initial=0)))
    if codes.dtype != np.int8 or smallest != np.int8:
        return np.concatenate([table, [-1]]).astype(smallest)[codes]
    # Translating bytes is several times as fast as indexing, which first widens every code to 64 bits.
    by_byte = np.full(256, -1, np.int8)
    by_byte[: min(len(table), 128)] = table[:128]
    return np.frombuffer(bytearray(codes.tobytes()).translate(by_byte.tobytes()), np.int8)
