"""Cells as positions and as group codes: finding, sampling and counting them."""

import numpy as np
import pandas as pd
from scipy import sparse


def subsample(rows: np.ndarray, limit: int, seed: int = 0) -> np.ndarray:
    """`rows`, or a sorted random sample of them."""
    return rows if len(rows) <= limit else np.sort(np.random.default_rng(seed).choice(rows, limit, replace=False))


def thinned(codes: np.ndarray, limit: int) -> np.ndarray:
    """Group codes with all but `limit` random cells of each group set to -1."""
    return np.where(shuffled_places(codes) < limit, codes, -1)


def crosstab(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How often each pair of codes occurs. A row code of -1 is left out."""
    pairs = (rows.astype(np.intp) + 1) * shape[1] + columns
    return np.bincount(pairs, minlength=(shape[0] + 1) * shape[1]).reshape(-1, shape[1])[1:]


def membership(codes: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Groups by cells. Multiplying a matrix of cells by it gives each group's sum."""
    return sparse.csr_array((np.ones(len(codes), "f4"), (codes, np.arange(len(codes)))), (n_groups, len(codes)))


def shuffled_places(codes: np.ndarray, seed: int = 0) -> np.ndarray:
    """Each cell's place in a random order of its group."""
    shuffled = pd.Series(codes).sample(frac=1, random_state=seed)
    return shuffled.groupby(shuffled).cumcount().sort_index().to_numpy()
