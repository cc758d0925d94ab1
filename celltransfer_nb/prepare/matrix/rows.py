"""Rows of any matrix that AnnData can hold, in memory or not."""

import tempfile
from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeAlias

import h5py
import numpy as np
from anndata.abc import CSCDataset, CSRDataset
from anndata.io import sparse_dataset, write_elem
from scipy import sparse

BLOCK_VALUES = 5_000_000
_RUN_ROWS = 1024
BLOCK_ROWS = 8192
SAMPLE_ROWS = 96

Block: TypeAlias = np.ndarray | sparse.csr_array


def as_block(values: Any) -> Block:
    """One of two plain types, sharing the caller's memory where it can."""
    if sparse.issparse(values):
        rows = values.tocsr()
        return _view(rows.data, rows.indices, rows.indptr, rows.shape[1])
    return np.asarray(np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else values)


def as_sparse(block: Block) -> sparse.csr_array:
    """Float32 CSR. Dense input skips scipy's way through coordinates, which takes three times as long."""
    if isinstance(block, np.ndarray):
        stored = block != 0
        indptr = np.r_[0, np.cumsum(np.count_nonzero(stored, axis=1))].astype(np.int32 if block.size < 2**31 else int)
        indices = np.broadcast_to(np.arange(block.shape[1], dtype=indptr.dtype), block.shape)[stored]
        return sparse.csr_array((block[stored].astype(np.float32, copy=False), indices, indptr), block.shape)
    return sparse.csr_array((block.data.astype(np.float32, copy=False), block.indices, block.indptr), block.shape)


def tidied(block: Block) -> sparse.csr_array:
    """A float32 CSR copy with no repeated entries and no stored zeros."""
    cells = as_sparse(block).copy()
    cells.sum_duplicates()
    cells.eliminate_zeros()
    return cells


def range_of(values: np.ndarray) -> tuple[float, float]:
    return float(values.min(initial=0)), float(values.max(initial=0))


def row_range(block: Block, start: int, stop: int) -> Block:
    """A view of these rows, where scipy's slicing would copy them."""
    if isinstance(block, np.ndarray):
        return block[start:stop]
    indptr = block.indptr[start : stop + 1]
    stored = slice(indptr[0], indptr[-1])
    return _view(block.data[stored], block.indices[stored], indptr - indptr[0], block.shape[1])


def _view(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, n_columns: int) -> sparse.csr_array:
    """scipy's constructor copies slices, and it casts all the indices, at every use, if indptr is of a wider type."""
    view = sparse.csr_array((len(indptr) - 1, n_columns))
    fits = indptr[-1] <= np.iinfo(indices.dtype).max
    view.data, view.indices, view.indptr = data, indices, indptr.astype(indices.dtype, copy=False) if fits else indptr
    return view


class Rows:
    """Reads rows of a matrix without changing it. One stored by column is turned once, not once per block."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.n_rows, self.n_columns = matrix.shape
        self.in_memory = isinstance(matrix, np.ndarray) or sparse.issparse(matrix)
        self.is_dask = hasattr(matrix, "dask")

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return Rows, (self.matrix,)

    def read(self, rows: range | np.ndarray) -> Block:
        if not len(rows):
            return sparse.csr_array((0, self.n_columns), dtype=np.float32)
        consecutive = rows.step == 1 if isinstance(rows, range) else (np.diff(rows) == 1).all()
        if not consecutive and isinstance(self._by_row, CSRDataset) and _are_crowded(np.asarray(rows)):
            runs = np.split(np.asarray(rows), np.flatnonzero(np.diff(np.asarray(rows) // _RUN_ROWS)) + 1)
            return sparse.vstack([self.read(range(run[0], run[-1] + 1))[run - run[0]] for run in runs], format="csr")
        if not consecutive:
            return as_block(_computed(self._by_row[np.asarray(rows)]))
        if self.in_memory:
            return row_range(self._by_row, rows[0], rows[-1] + 1)
        return as_block(_computed(self._by_row[rows[0] : rows[-1] + 1]))

    def blocks(self) -> Iterator[slice]:
        if hasattr(self._by_row, "dask"):  # a block that ends inside a chunk would have that chunk read twice
            edges = np.cumsum(self._by_row.chunks[0])
            ends = np.unique(np.r_[edges[np.diff(edges // self.block_rows, prepend=0) > 0], self.n_rows]).tolist()
        else:
            ends = [*range(self.block_rows, self.n_rows, self.block_rows), self.n_rows]
        return map(slice, [0, *ends], ends)

    @cached_property
    def block_rows(self) -> int:
        per_row = self.sample.size / len(self.sampled_rows)  # the size of a sparse array is its stored values
        chunks = self._by_row.chunks[0] if hasattr(self._by_row, "dask") else ()  # Dask reads no less than a chunk
        return max([int(np.clip(BLOCK_VALUES / max(per_row, 1), 1, BLOCK_ROWS)), *chunks])

    @cached_property
    def sampled_rows(self) -> np.ndarray:
        """Rows from all over the matrix; on disk, in a few runs, since each run costs a chunk."""
        run = 1 if self.in_memory else SAMPLE_ROWS // 4
        starts = np.linspace(0, max(self.n_rows - run, 0), SAMPLE_ROWS // run).astype(int)
        return np.unique(np.minimum(starts[:, None] + np.arange(run), self.n_rows - 1))

    @cached_property
    def sample(self) -> Block:
        return self.read(self.sampled_rows)

    @cached_property
    def _by_row(self) -> Any:
        if self.in_memory:
            return as_block(self.matrix)
        by_column = isinstance(self.matrix, CSCDataset) or (
            self.is_dask and self.matrix.numblocks[0] == 1 and self.matrix.numblocks[1] > 1
        )
        return self._turn_on_disk() if by_column else self.matrix

    def _turn_on_disk(self) -> Any:
        """Cut the columns into strips, store each by row, then join the strips a block of rows at a time."""
        if self.is_dask:
            ends = np.cumsum(self.matrix.chunks[1])
        else:
            filled = self.matrix.group["indptr"][1:] // (4 * BLOCK_VALUES)
            ends = np.r_[np.flatnonzero(np.diff(filled)) + 1, self.n_columns]
        self._scratch = h5py.File(tempfile.TemporaryFile(), "w")  # noqa: SIM115 (lives as long as this object)
        with tempfile.TemporaryFile() as file, h5py.File(file, "w") as store:
            n_values = 0
            for start, stop in zip([0, *ends], ends, strict=False):
                strip = as_sparse(as_block(_computed(self.matrix[:, start:stop])))
                write_elem(store, f"{start:09}", strip)
                n_values += strip.nnz
            strips = [sparse_dataset(group, should_cache_indptr=False) for group in store.values()]
            empty = sparse.csr_array((0, self.n_columns), dtype=np.float32)
            write_elem(self._scratch, "X", empty, dataset_kwargs={"indptr_dtype": "int64", "chunks": (16384,)})
            joined, step = sparse_dataset(self._scratch["X"]), 1 + 4 * BLOCK_VALUES * self.n_rows // (n_values + 1)
            for start in range(0, self.n_rows, step):
                joined.append(sparse.hstack([strip[start : start + step] for strip in strips], format="csr"))
        return sparse_dataset(self._scratch["X"])


def _are_crowded(rows: np.ndarray) -> bool:
    """On disk, a row by itself takes as long as thirty in a run."""
    return bool((np.diff(rows) > 0).all() and rows[-1] - rows[0] < 30 * len(rows))


def _computed(values: Any) -> Any:
    return values.compute() if hasattr(values, "dask") else values
