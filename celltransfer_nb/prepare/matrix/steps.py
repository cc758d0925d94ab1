"""What a cell's smallest values say of its scale. They usually stand for one, two and three molecules."""

import math

import numpy as np
from scipy import sparse

BASES = {"natural log": math.e, "log base 2": 2.0, "log base 10": 10.0}
LINEAR = "a linear scale"


def two_smallest(cells: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's smallest value, and the next that differs or else infinity. No cell may be empty."""
    starts, sizes = cells.indptr[:-1], np.diff(cells.indptr)
    one = np.minimum.reduceat(cells.data, starts)
    two = np.minimum.reduceat(np.where(cells.data > np.repeat(one, sizes) * 1.0001, cells.data, np.inf), starts)
    return one.astype(float), two.astype(float)


def first_step(ratio: np.ndarray) -> np.ndarray:
    """The natural log1p of one molecule, if that of two is `ratio` times as large."""
    # Solve expm1(ratio * x) = 2 expm1(x) by bisection.
    low, high = np.zeros_like(ratio), np.full_like(ratio, 20.0)
    for _ in range(30):
        middle = (low + high) / 2
        above = np.expm1(np.minimum(ratio, 2) * middle) > 2 * np.expm1(middle)
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return low


def log_rates(cells: sparse.csr_array) -> np.ndarray:
    """For each cell, the log of the base that turns its values into counts: 0 if they are linear, NaN if none does."""
    rates = np.full(cells.shape[0], np.nan)
    filled = np.diff(cells.indptr) > 0
    if not filled.any():
        return rates
    cells = cells[filled]
    starts, sizes = cells.indptr[:-1], np.diff(cells.indptr)
    one, two = two_smallest(cells)
    step = np.maximum(first_step(two / one), 1e-9)
    with np.errstate(all="ignore"):
        counts = np.expm1(np.repeat(step / one, sizes) * cells.data) / np.repeat(np.expm1(step), sizes)
        counts = np.where((counts > 2.5) & (counts < 10.5), counts, 0)
    # Any two values have a solution, so the next few must come out whole too.
    fits = np.maximum.reduceat(abs(counts - counts.round()), starts) < 0.01
    fits &= np.logical_or.reduceat(counts.round() == 3, starts) & (np.maximum.reduceat(counts, starts) > 3.5)
    fits &= np.isfinite(two) & (one > 0)
    # Between these limits, a logarithm is too nearly straight to show its base.
    rates[filled] = np.select([fits & (step < 2e-5), fits & (step > 5e-3)], [0, step / one], np.nan)
    return rates


def scale_names(rates: np.ndarray) -> np.ndarray:
    """The usual scale that each rate stands for, or ""."""
    names = np.where(rates == 0, LINEAR, "").astype(object)
    for name, base in BASES.items():
        names[abs(rates / math.log(base) - 1) < 0.005] = name
    return names


def are_logs(rates: np.ndarray) -> np.ndarray:
    return np.isin(scale_names(rates), list(BASES))


def are_scattered(rates: np.ndarray) -> bool:
    """Whether the cells are logs, but each of another base, as when logs were normalised like counts."""
    found = rates[np.isfinite(rates)]
    if len(found) < max(3, len(rates) / 4):
        return False
    explained = (scale_names(found) != "") | np.isclose(found, np.median(found), rtol=0.005)
    return bool(explained.mean() < 0.5)
