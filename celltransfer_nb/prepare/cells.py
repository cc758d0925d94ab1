"""One side's cells on a space's genes, normalised a block at a time."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .genes.space import GeneSpace
from .matrix.expression import Expression
from .matrix.rows import Block, as_block, as_sparse, row_range
from .matrix.scales import ROUNDING

TOTAL = 10_000
_LARGEST_EXPONENT = 60  # beyond it, a cell's total overflows float32
_UNUSED = -1
_PIECE_VALUES = 250_000


class Cells:
    """Reads log1p(counts per 10,000 over the matched genes), or scaled values as they are. Never changes its source."""

    def __init__(self, expression: Expression, space: GeneSpace, columns: np.ndarray, slots: np.ndarray) -> None:
        self.expression, self.space, self.n_cells = expression, space, expression.n_cells
        self._columns, self._slots = columns, slots
        sources, targets = np.bincount(slots, minlength=len(space)), np.bincount(columns)
        self.present = sources > 0
        # Most columns only move. The few that are summed or shared get a code below _UNUSED, and a matrix product.
        mixed = (sources[slots] > 1) | (targets[columns] > 1)
        mixed_columns, mixer_rows = np.unique(columns[mixed], return_inverse=True)
        self._codes = np.full(expression.rows.n_columns, _UNUSED, np.int32)
        self._codes[columns] = slots
        self._codes[mixed_columns] = _UNUSED - 1 - np.arange(len(mixed_columns))
        weights = 1 / (sources[slots[mixed]] if space.scaled else targets[columns[mixed]])
        entries = weights.astype(np.float32), (mixer_rows.astype(np.int32), slots[mixed].astype(np.int32))
        self._mixer = sparse.csr_array(entries, (len(mixed_columns), len(space)))

    @property
    def matrix(self) -> Any:
        return self.expression.rows.matrix

    @cached_property
    def on_all_genes(self) -> "Cells":
        """The same cells, also with the genes that were not matched."""
        space = GeneSpace.of(self.expression.genes, scaled=self.space.scaled)
        return Cells(self.expression, space, space.members.columns, space.slots)

    def blocks(self) -> Iterator[slice]:
        """Consecutive row ranges that each fit in a bounded amount of memory."""
        return self.expression.rows.blocks()

    def read(self, rows: slice | np.ndarray) -> sparse.csr_array:
        """These rows (a slice, or ascending positions) as float32, with no stored zeros and unsorted column indices."""
        source = self.expression.rows
        positions = range(self.n_cells)[rows] if isinstance(rows, slice) else np.asarray(rows)
        step = source.block_rows
        if len(positions) <= 2 * step:
            return self._normalise(source.read(positions), positions)
        # The raw rows may be dense, or hold ten times the genes that are kept.
        parts = (positions[start : start + step] for start in range(0, len(positions), step))
        return sparse.vstack([self._normalise(source.read(part), part) for part in parts], format="csr")

    def normalise(self, block: Any, start: int = 0) -> sparse.csr_array:
        """The same for raw rows that the caller has read, the first of which is row `start`."""
        return self._normalise(as_block(block), range(start, start + block.shape[0]))

    def gene(self, slot: int) -> np.ndarray:
        """One column of `read`, for all cells. After the first call, only that gene's values are looked at."""
        sources, found = self._columns[self._slots == slot], []
        for rows in self._ranges():
            raw = self.expression.rows.read(rows)
            if isinstance(raw, np.ndarray) or not self.expression.is_read_as_stored:
                raw = self._checked(raw, rows)
            kept = np.flatnonzero(np.isin(raw.indices, sources, kind="sort"))
            few = sparse.csr_array((raw.data[kept], raw.indices[kept], np.searchsorted(kept, raw.indptr)), raw.shape)
            found.append(sparse.csr_array(self._matched(few), (len(rows), len(self.space)))[:, [slot]].toarray()[:, 0])
        return np.concatenate(found) if self.space.scaled else np.log1p(np.concatenate(found) * self._factors)

    def _ranges(self) -> Iterator[range]:
        return (range(self.n_cells)[rows] for rows in self.blocks())

    @cached_property
    def _factors(self) -> np.ndarray:
        pieces = (piece for rows in self._ranges() for piece in self._pieces(self.expression.rows.read(rows), rows))
        return np.concatenate([_factors(data, indptr) for data, _, indptr in pieces])

    def _normalise(self, block: Block, rows: range | np.ndarray) -> sparse.csr_array:
        # Memory that is reserved but never written costs nothing.
        room = self._n_stored(block) + len(rows) * (self._mixer.nnz - self._mixer.shape[0])
        data, indices, indptr = np.empty(room, np.float32), np.empty(room, np.int32), np.zeros(len(rows) + 1, np.int32)
        row = 0
        for values, columns, ends in self._pieces(block, rows):
            if not self.space.scaled:
                values *= np.repeat(_factors(values, ends), np.diff(ends))
                # numpy's log is three times as fast as its log1p. One bit above 1 keeps tiny values above zero.
                np.log(np.add(values, np.nextafter(np.float32(1), np.float32(2)), out=values), out=values)
            place = slice(indptr[row], indptr[row] + len(values))
            data[place], indices[place], indptr[row : row + len(ends)] = values, columns, place.start + ends
            row += len(ends) - 1
        return sparse.csr_array((data[: indptr[-1]], indices[: indptr[-1]], indptr), (len(rows), len(self.space)))

    def _n_stored(self, block: Block) -> int:
        return math.prod(block.shape) if self.expression.restore else block.size

    def _pieces(self, block: Block, rows: range | np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """`_matched` in pieces that fit the processor's cache, which is nearly three times as fast as all at once."""
        step = 1 + _PIECE_VALUES * len(rows) // (self._n_stored(block) + 1)
        for start in range(0, len(rows), step):
            stop = min(start + step, len(rows))
            yield self._matched(self._checked(row_range(block, start, stop), rows[start:stop]))

    def _matched(self, raw: sparse.csr_array) -> tuple[np.ndarray, ...]:
        """New CSR arrays of these rows on the space's genes, on a linear scale."""
        codes = self._codes.take(raw.indices, mode="wrap")  # "wrap" skips the bounds check, and a buffer with it
        data, indices, indptr = self._linear(raw, codes, codes > _UNUSED)
        if self._mixer.nnz:
            few, few_codes, few_ends = self._linear(raw, codes, codes < _UNUSED)
            shape = (raw.shape[0], self._mixer.shape[0])
            mixed = sparse.csr_array((few, _UNUSED - 1 - few_codes, few_ends), shape) @ self._mixer
            row_ends = np.repeat(indptr[1:], np.diff(mixed.indptr))
            data, indices = np.insert(data, row_ends, mixed.data), np.insert(indices, row_ends, mixed.indices)
            indptr = indptr + mixed.indptr
        return data, indices, indptr

    def _checked(self, block: Block, rows: range | np.ndarray) -> sparse.csr_array:
        """The raw rows as CSR, once their values are known to fit the scale."""
        expression, scale = self.expression, self.expression.scale
        low, high = expression.extremes(block, rows)
        if expression.restore:
            raw = expression.restore(block)
            return expression.mend(raw) if expression.mend else raw
        raw = as_sparse(block) if isinstance(block, np.ndarray) else block
        if expression.has_repeated_entries:
            raw = as_sparse(raw).copy()
            raw.sum_duplicates()
        if expression.mend:
            raw = expression.mend(raw)
            high = raw.data.max(initial=0)
        if expression.is_scale_sampled:
            expression.refuse_other_scale(raw, rows)
        highest = _LARGEST_EXPONENT / math.log(scale.base) if scale.kind == "log" else math.exp(_LARGEST_EXPONENT)
        if not expression.scaled and (low < -ROUNDING or high > highest):
            wrong = ((raw.data < -ROUNDING) | (raw.data > highest)) & (self._codes[raw.indices] != _UNUSED)
            if wrong.any():
                remedy = f"They cannot be {scale}. Supply counts or log data, or pass the right scale=."
                expression.refuse(raw, rows, wrong, "negative or very large", remedy)
        return raw

    def _linear(self, raw: sparse.csr_array, codes: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, ...]:
        """New CSR arrays of the wanted entries that are not zero, with any logarithm undone."""
        wanted &= raw.data != 0 if self.expression.scaled else raw.data > 0
        if wanted.all():
            data, indptr = raw.data.astype(np.float32), raw.indptr.astype(np.int32)
        else:
            kept = np.flatnonzero(wanted)  # taking by position is three times as fast as by mask
            data, codes = raw.data.take(kept, mode="wrap").astype(np.float32, copy=False), codes.take(kept, mode="wrap")
            indptr = np.searchsorted(kept, raw.indptr).astype(np.int32)
        if (scale := self.expression.scale).kind == "log":
            data *= np.float32(math.log(scale.base))
            # exp is faster than expm1, and as exact unless all the values are tiny.
            if data.max(initial=0) > 2:
                np.subtract(np.exp(data, out=data), 1, out=data)
            else:
                np.expm1(data, out=data)
        return data, codes, indptr


def _factors(data: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """What brings each row's total to TOTAL."""
    totals, filled = np.zeros(len(indptr) - 1, np.float32), np.diff(indptr) > 0
    totals[filled] = np.add.reduceat(data, indptr[:-1][filled])
    return TOTAL / np.maximum(totals, 1e-30)
