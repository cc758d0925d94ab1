"""Matrices in which some cells are counts and others logs, as when samples from two pipelines were joined."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .rows import Block, as_sparse
from .scales import HIGHEST_LOG, Scale, recognise
from .steps import are_logs, log_rates

_WITNESSES = 32  # cells of each kind that are looked at


@dataclass(frozen=True, eq=False)
class LogCounts:
    """Takes the log of the cells that hold whole numbers, to the base that the others have."""

    base: float
    genes: np.ndarray  # the columns that decide; antibodies are often left as counts

    def __call__(self, cells: sparse.csr_array) -> sparse.csr_array:
        cells = as_sparse(cells).copy()
        counts = np.repeat(whole_rows(cells[:, self.genes]), np.diff(cells.indptr)) & (cells.data > 0)
        cells.data[counts] = np.log1p(cells.data[counts]) / math.log(self.base)
        return cells


def whole_rows(cells: sparse.csr_array) -> np.ndarray:
    return _per_row(cells, cells.data != np.rint(cells.data)) == 0


def witnesses(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """A few rows that look whole, and a few that do not, going by a value or two of each."""
    if block.dtype.kind != "f" or not block.size:
        return np.empty(0, int), np.empty(0, int)
    if isinstance(block, np.ndarray):
        probes = block.max(axis=1)[None]
        rows = np.flatnonzero(probes[0])
        probes = probes[:, rows]
    else:
        rows = np.flatnonzero(np.diff(block.indptr))
        probes = block.data[np.stack([block.indptr[rows], block.indptr[rows + 1] - 1])]
    whole = (probes == np.rint(probes)).all(axis=0)
    first, second = (kind[:: 1 + len(kind) // _WITNESSES] for kind in (rows[whole], rows[~whole]))
    return first, second


def has_counts(cells: sparse.csr_array) -> bool:
    """Whether a cell is whole beyond chance: in base 2, the logs of 1, 3 and 7 molecules are whole too."""
    telling = (_per_row(cells, cells.data > 1) >= 20) | (_per_row(cells, cells.data > HIGHEST_LOG) > 0)
    return bool((whole_rows(cells) & telling).any())


def scale_of_logs(cells: sparse.csr_array, noted_base: float | None) -> Scale | None:
    """The scale of the cells that are not whole, if they are logs and not fractional counts."""
    cells = cells[~whole_rows(cells)]
    if not cells.nnz:
        return None
    scale = recognise(cells, (float(cells.data.min()), float(cells.data.max())), given=None, noted_base=noted_base)
    if scale.kind != "log":
        return None
    is_shown = scale.proven and (cells.shape[0] >= 10 or are_logs(log_rates(cells)).any())
    return scale if is_shown or are_flat(cells).mean() > 0.5 else None


def are_flat(cells: sparse.csr_array) -> np.ndarray:
    """Which cells have hundreds of values well above one, and none that stands out. Linear expression never does."""
    sizes = np.diff(cells.indptr)
    peaks = cells.max(axis=1).toarray().ravel()
    near_peak = _per_row(cells, cells.data > np.repeat(np.maximum(peaks / 5, 2), sizes))
    return (peaks <= HIGHEST_LOG) & (near_peak >= np.maximum(100, sizes / 2))


def _per_row(cells: sparse.csr_array, marked: np.ndarray) -> np.ndarray:
    """How many of each row's stored values are marked."""
    return np.diff(np.searchsorted(np.flatnonzero(marked), cells.indptr))
