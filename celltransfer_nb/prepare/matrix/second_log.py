"""Values that were logged twice, and the way back."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .rows import as_sparse
from .scales import HIGHEST_LOG, from_totals
from .steps import BASES, are_logs, are_scattered, log_rates


@dataclass(frozen=True)
class UndoLog:
    base: float

    def __call__(self, cells: sparse.csr_array) -> sparse.csr_array:
        cells = as_sparse(cells).copy()
        # The cap keeps a wild value finite, so that it is refused by name later.
        cells.data = np.expm1(np.minimum(cells.data * np.float32(math.log(self.base)), 80))
        return cells


def find_second_log(cells: sparse.csr_array) -> UndoLog | None:
    """What undoes the outer logarithm, if these cells are still logs without it. No cell may be empty."""
    if not cells.nnz:
        return None
    for undo in map(UndoLog, BASES.values()):
        inner = undo(cells)
        rates = log_rates(inner)
        if are_scattered(rates) or are_logs(rates).sum() >= min(3, len(rates)):
            return undo
        if _have_one_total_as_logs(inner) and not from_totals(cells):
            return undo
    return None


def _have_one_total_as_logs(cells: sparse.csr_array) -> bool:
    """Values that never were whole, such as TPM, have no steps to go by."""
    if cells.shape[0] < 10 or cells.data.max() > HIGHEST_LOG:
        return False
    scale = from_totals(cells)
    return scale is not None and scale.kind == "log" and scale.base in BASES.values()
