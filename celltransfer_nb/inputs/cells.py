"""One side's cells on a space's genes, normalised a block at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .expression import Expression
from .scales import ROUNDING
from .space import GeneSpace
from .storage import Block, as_block, as_sparse

TOTAL = 10_000


class Cells:
    """Reads log1p(counts per 10,000 over the matched genes), or scaled values as they are. Never changes its source."""

    def __init__(self, expression: Expression, space: GeneSpace, columns: np.ndarray, slots: np.ndarray) -> None:
        self.expression, self.space, self.n_cells = expression, space, expression.n_cells
        sources = np.bincount(slots, minlength=len(space))
        self.present = sources > 0
        # Most columns are just picked. Only the few that are summed or shared need a matrix product.
        targets = np.bincount(columns)
        plain = (sources[slots] == 1) & (targets[columns] == 1)
        order = np.argsort(slots[plain])
        self._plain, plain_slots = columns[plain][order], slots[plain][order]
        self._mixed, rows = np.unique(columns[~plain], return_inverse=True)
        mixed_slots, mixed_columns = np.unique(slots[~plain], return_inverse=True)
        weights = 1 / (sources[slots[~plain]] if space.scaled else targets[columns[~plain]])
        entries = weights.astype(np.float32), (rows.astype(np.int32), mixed_columns.astype(np.int32))
        self._mixer = sparse.csr_array(entries, (len(self._mixed), len(mixed_slots)))
        self._slots = np.r_[plain_slots, mixed_slots].astype(np.int32)

    @property
    def matrix(self) -> Any:
        return self.expression.rows.matrix

    def blocks(self) -> Iterator[slice]:
        """Consecutive row ranges that each fit in a bounded amount of memory."""
        return self.expression.rows.blocks()

    def read(self, rows: slice | np.ndarray) -> sparse.csr_array:
        """These rows (a slice, or ascending positions) as float32, with no stored zeros and unsorted column indices."""
        source = self.expression.rows
        positions = range(self.n_cells)[rows] if isinstance(rows, slice) else np.asarray(rows)
        step = source.block_rows
        if len(positions) <= 2 * step:
            return self._normalise(source.read(rows if isinstance(rows, slice) else np.asarray(rows)), positions)
        # The raw rows may be dense, or hold ten times the genes that are kept.
        parts = [positions[start : start + step] for start in range(0, len(positions), step)]
        wanted = [slice(part.start, part.stop, part.step) if isinstance(part, range) else part for part in parts]
        return sparse.vstack([self.read(part) for part in wanted], format="csr")

    def normalise(self, block: Any, start: int = 0) -> sparse.csr_array:
        """The same for raw rows that the caller has read, the first of which is row `start`."""
        return self._normalise(as_block(block), range(start, start + block.shape[0]))

    def _normalise(self, block: Block, rows: range | np.ndarray) -> sparse.csr_array:
        expression = self.expression
        if block.dtype.kind in "if" and not expression.rows.in_memory:
            expression.extremes(block, rows)
        if expression.has_repeated_entries and sparse.issparse(block):
            block = as_sparse(block).copy()
            block.sum_duplicates()
        values = self._linear(block, self._plain, rows)
        if len(self._mixed):
            values = sparse.hstack([values, self._linear(block, self._mixed, rows) @ self._mixer], format="csr")
        in_place = len(self._plain) == len(self.space)
        indices = values.indices if in_place else self._slots.take(values.indices)
        values = sparse.csr_array((values.data, indices, values.indptr), (block.shape[0], len(self.space)))
        if not self.space.scaled and values.nnz:
            sizes = np.diff(values.indptr)
            totals = np.add.reduceat(values.data, values.indptr[:-1][sizes > 0])
            values.data *= np.repeat(TOTAL / totals, sizes[sizes > 0])
            np.log1p(values.data, out=values.data)
        return values

    def _linear(self, block: Block, columns: np.ndarray, rows: range | np.ndarray) -> sparse.csr_array:
        """A copy of these columns with any logarithm undone."""
        expression, scale = self.expression, self.expression.scale
        picked = block.take(columns, axis=1) if isinstance(block, np.ndarray) else block[:, columns]
        if expression.restore:
            factor, offset = (figures[columns] for figures in expression.restore)
            picked = (picked if isinstance(picked, np.ndarray) else picked.toarray()) * factor + offset
            picked[picked < 10 * ROUNDING] = 0
        values = as_sparse(picked)
        low = values.data.min(initial=1)
        if low < -ROUNDING and not expression.scaled:
            raw = block if isinstance(block, np.ndarray) else block.data
            remedy = f"They cannot be {scale}. Supply counts or log data, or pass scale='scaled'."
            expression.refuse(block, rows, raw < -ROUNDING, "negative", remedy)
        if low <= 0:
            if not expression.scaled:
                np.maximum(values.data, 0, out=values.data)
            values.eliminate_zeros()
        if scale.kind == "log":
            if scale.base != math.e:
                values.data *= np.float32(math.log(scale.base))
            if values.data.max(initial=0) > 60:  # its exponential would overflow the totals
                raw = block if isinstance(block, np.ndarray) else block.data
                remedy = f"They cannot be {scale}. Pass the right scale=, or supply counts."
                expression.refuse(block, rows, raw * math.log(scale.base) > 60, "very large", remedy)
            np.expm1(values.data, out=values.data)
        return values
