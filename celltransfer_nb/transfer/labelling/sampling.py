"""Choosing the query cells that a model is fitted to."""

import numpy as np
from scipy import sparse
from torch import Tensor

from ...methods.rejection.droplets import Droplets
from ...methods.training.run import Run
from ...prepare.cells import Cells

SAMPLE_CELLS = 6000


def sample_cells(query: Cells, profiles: Tensor | None, run: Run) -> tuple[np.ndarray, sparse.csr_array, Droplets]:
    """Rows and values of a random sample of distinct cells, and the test that told them from empty droplets."""
    random = np.random.default_rng(run.generator.initial_seed())

    def drawn(rows: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        if len(rows) > SAMPLE_CELLS:
            rows = np.sort(random.choice(rows, SAMPLE_CELLS, replace=False))
        return rows, query.read(rows)

    rows, cells = drawn(np.arange(query.n_cells))
    droplets = Droplets.fit(cells, None if query.space.scaled else profiles)
    empty = droplets(cells)
    if empty.mean() > 0.5 and len(rows) < query.n_cells:  # an unfiltered matrix: look for the cells in all of it
        filled = ~np.concatenate([droplets(query.read(block)) for block in query.blocks()])
        if filled.any():
            rows, cells = drawn(np.flatnonzero(filled))
            empty = np.zeros(len(rows), bool)
    kept = _distinct(cells, np.flatnonzero(~empty | empty.all()))
    return (rows, cells, droplets) if len(kept) == len(rows) else (rows[kept], cells[kept], droplets)


def _distinct(cells: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    """The first of each set of equal rows. Copies of a cell are no more evidence than the cell."""
    weights = np.random.default_rng(0).random((2, cells.shape[1]), np.float32)
    sums = np.column_stack([cells @ own for own in weights])  # twice as fast as one product with both
    return rows[np.sort(np.unique(sums[rows], axis=0, return_index=True)[1])]
