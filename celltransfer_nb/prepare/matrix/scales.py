"""Recognising what a matrix's values are: counts, a linear scale, logarithms or scaled values."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from ...errors import InputError
from .steps import BASES, LINEAR, first_step, two_smallest

ROUNDING = 1e-3  # values this little below zero are zeros
HIGHEST_NATURAL_LOG = math.log1p(1e6)
HIGHEST_LOG = 25.0


@dataclass(frozen=True)
class Scale:
    kind: Literal["counts", "linear", "log", "scaled"]
    evidence: str
    base: float = math.e
    proven: bool = True  # by the values, and not just likely from their range

    @property
    def is_given(self) -> bool:
        return self.evidence == _GIVEN

    def __str__(self) -> str:
        log = next((name for name, base in BASES.items() if base == self.base), f"log base {self.base:.3g}")
        names = {"counts": "counts", "linear": LINEAR, "log": log, "scaled": "scaled values"}
        return f"{names[self.kind]} ({self.evidence})"


_GIVEN = "as given"
_NAMED = {
    "counts": Scale("counts", _GIVEN),
    **dict.fromkeys(["linear", "cpm", "tpm", "rpkm", "fpkm"], Scale("linear", _GIVEN)),
    **dict.fromkeys(["log1p", "ln"], Scale("log", _GIVEN)),
    "log2": Scale("log", _GIVEN, 2.0),
    "log10": Scale("log", _GIVEN, 10.0),
    "scaled": Scale("scaled", _GIVEN),
}


def recognise(
    sample: sparse.csr_array, extremes: tuple[float, float], *, given: str | float | None, noted_base: float | None
) -> Scale:
    """`sample` holds some cells, with no stored zeros. `noted_base` is what scanpy's log1p recorded, if it ran."""
    low, high = extremes
    name = given.lower() if isinstance(given, str) else None
    if name in _NAMED:
        return _NAMED[name]
    if isinstance(given, int | float) and given > 1:
        return Scale("log", _GIVEN, float(given))
    if given is not None and name not in ("log", "auto"):
        raise InputError(f"Unknown scale {given!r}. Use one of {', '.join([*_NAMED, 'log'])}, or the base of the log.")
    if name != "log":
        if (sample.data == np.rint(sample.data)).all() and high == round(high):
            return Scale("counts", "whole numbers")
        if low < -ROUNDING:
            return Scale("scaled", "some are negative")
    large = Scale("linear", f"fractional values up to {high:,.0f}", proven=False)
    if name != "log" and high > 4 * HIGHEST_LOG:
        return large
    cells = sample[np.diff(sample.indptr) > 2]
    found = _from_smallest_values(cells) or from_totals(cells)
    if found and (found.kind == "log" or name != "log"):
        return found
    if name != "log" and high > HIGHEST_LOG:
        return large
    if noted_base:
        return Scale("log", "as uns['log1p'] records", noted_base, proven=False)
    rule = f"assumed: the values do not show the base, and the largest, {high:.1f}, is"
    if high > HIGHEST_NATURAL_LOG:
        return Scale("log", f"{rule} above any natural log of CPM; scale= overrides this", 2.0, proven=False)
    return Scale("log", f"{rule} within the range of a natural log; scale= overrides this", proven=False)


def _log_scale(rate: float, evidence: str) -> Scale:
    """The scale whose base is exp(rate), allowing for rounded values."""
    usual = [base for base in BASES.values() if abs(rate / math.log(base) - 1) < 0.02]
    return Scale("log", evidence, usual[0] if usual else math.exp(rate))


def _from_smallest_values(cells: sparse.csr_array) -> Scale | None:
    """A cell's two smallest values usually stand for one and two molecules, whichever genes were kept."""
    if not cells.nnz:
        return None
    smallest, two = two_smallest(cells)
    usable = np.isfinite(two) & (smallest > 0)
    one, ratio = smallest[usable], two[usable] / smallest[usable]
    if not len(one):
        return None
    evidence = "each cell's smallest values step like counts"
    if np.mean(abs(ratio - 2) < 2e-4) > 0.5 or np.mean((ratio >= 2) & (ratio < 2.01)) > 0.5:
        return Scale("linear", evidence)
    rates = first_step(ratio) / one
    for rate in np.log(list(BASES.values())):
        if np.mean(abs(rates / rate - 1) < 0.015) >= 0.25:
            return _log_scale(rate, evidence)
    # Any curve has a solution, a square root too, so an unusual base must turn the next values into counts as well.
    # Logs that were divided by their largest value are of such a base.
    if 0.05 < (rate := np.median(rates)) < min(HIGHEST_LOG, 500 / cells.data.max()):
        counts = np.expm1(rate * cells.data.astype(float)) / np.repeat(np.expm1(rate * smallest), np.diff(cells.indptr))
        counts = counts[(counts > 2.5) & (counts < 8)]
        if len(counts) > 30 and np.mean(abs(counts - counts.round()) < 0.05) > 0.8:
            return _log_scale(rate, evidence)
    return None


def from_totals(cells: sparse.csr_array) -> Scale | None:
    """Normalising gave every cell one total, which shows again once the right logarithm is undone."""
    if cells.shape[0] < 3:
        return None
    values, starts, evidence = cells.data.astype(float), cells.indptr[:-1], "every cell has the same total"

    def spread(linear: np.ndarray) -> np.ndarray:
        totals = np.log(np.maximum(np.add.reduceat(linear, starts), 1e-30))
        return totals - np.median(totals)

    def is_even(residuals: np.ndarray) -> bool:
        return bool(np.quantile(abs(residuals), 0.8) < 2e-3)

    if is_even(spread(values)):
        return Scale("linear", evidence)
    rate = min(np.log(list(BASES.values())), key=lambda rate: spread(np.expm1(rate * values)).std())
    for _ in range(5):  # Gauss-Newton, for a base that is none of the usual three
        residuals = spread(np.expm1(rate * values))
        if is_even(residuals):
            return _log_scale(rate, evidence)
        slopes = (spread(np.expm1((rate + 1e-4) * values)) - residuals) / 1e-4
        rate = np.clip(rate - residuals @ slopes / (slopes @ slopes + 1e-12), 0.1, 5)
    return None
