"""Changes to a matrix that lose what it takes to label its cells: made binary, rounded, or min-max scaled."""

import numpy as np
from scipy import sparse

from .scales import HIGHEST_LOG, Scale
from .steps import two_smallest


def find_loss(cells: sparse.csr_array, scale: Scale) -> str | None:
    """What was done to these cells and how it shows, or None. They have no stored zeros, and none is empty."""
    # Copies of a cell are no more evidence than the cell.
    cells = cells[np.unique(cells @ np.sin(np.arange(cells.shape[1])), return_index=True)[1]]
    is_deep = _expected_twos(cells) > 20  # very shallow counts stop at 1 too
    if is_deep and np.isinf(two_smallest(cells)[1]).all():
        return "binary values: a gene is either on or off in each cell"
    if scale.kind == "counts" and _is_rounded(cells):
        return "logs that were rounded: its whole numbers vary less from cell to cell than counts can"
    if is_deep and not scale.proven and _is_min_max(cells):
        return "min-max scaled values: they stop at 1, which many of them reach"
    return None


def _expected_twos(cells: sparse.csr_array) -> float:
    """How often chance would draw a gene twice in one cell, even if all genes were equally likely."""
    return float((np.diff(cells.indptr).astype(float) ** 2).sum() / (2 * cells.shape[1]))


def _is_rounded(cells: sparse.csr_array) -> bool:
    """Counting molecules has noise, which gives a gene a variance of at least its mean. The log takes that away.

    Each cell weighs by its count, which keeps that bound and ignores the cells in which the gene is off.
    """
    if cells.data.max() > HIGHEST_LOG:
        return False
    counts = cells.data.astype(float)
    terms = (None, counts, counts * (counts - 1), counts * (counts - 1) * (counts - 2))
    n_cells, first, second, third = (np.bincount(cells.indices, term, cells.shape[1]) for term in terms)
    strong = np.flatnonzero((n_cells >= 10) & (second >= first))
    strong = strong[np.argsort(second[strong] / first[strong])[-50:]]
    variance_to_mean = 1 + third[strong] / second[strong] - second[strong] / first[strong]
    return bool(len(strong) >= 10 and np.median(variance_to_mean) < 0.5)


def _is_min_max(cells: sparse.csr_array) -> bool:
    return bool(cells.data.max() < 1 + 1e-6 and np.count_nonzero(cells.data > 0.9) >= 5)
