"""Values that were shifted or stretched after the logarithm, and the way back where there is one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .rows import Block, Rows, as_sparse

_NEAR_ZERO = 0.01  # what is left of a zero after a round trip through float32


class Restore(NamedTuple):
    """Per feature, the factor and the offset that lead back to values whose zero is zero."""

    factor: np.ndarray
    offset: np.ndarray

    def __call__(self, block: Block) -> sparse.csr_array:
        values = (block if isinstance(block, np.ndarray) else block.toarray()) * self.factor + self.offset
        return as_sparse(np.where(values < _NEAR_ZERO, 0, values))


def undo_pseudocount(sample: sparse.csr_array) -> Restore | None:
    """In log(x + c) with c other than 1, every zero became log(c). Subtracting that gives log1p(x / c)."""
    if sample.nnz < 0.9 * np.prod(sample.shape) or np.mean(sample.data == (floor := sample.data.min())) <= 0.2:
        return None
    return Restore(np.ones(sample.shape[1], np.float32), np.full(sample.shape[1], -floor, np.float32))


def undo_scaling(sample: sparse.csr_array, var: pd.DataFrame, *, centred: bool) -> Restore | None:
    """The reverse of scanpy's `scale`, if var still holds its figures and they fit this matrix."""
    if not all(key in var and pd.api.types.is_float_dtype(var[key]) for key in ("mean", "std")):
        return None
    mean, std = (var[key].to_numpy(np.float32) for key in ("mean", "std"))
    if centred:
        values = sample.toarray() * std + mean
        return Restore(std, mean) if values.min() > -_NEAR_ZERO and np.mean(values < _NEAR_ZERO) > 0.05 else None
    # Without centring the values look like any others, but their means are the recorded ones over std.
    found = sample.sum(axis=0) / sample.shape[0]
    fits = abs(found * std - mean).sum() < 0.7 * abs(found - mean).sum()
    return Restore(std, np.zeros_like(mean)) if fits else None


def has_unit_variance(sample: sparse.csr_array, rows: Rows) -> bool:
    """Scaling without centring leaves no negative value to show it. The sample suggests it; all cells confirm."""
    common = np.bincount(sample.indices, minlength=rows.n_columns) >= 10

    def is_near_one(blocks: Iterable[Block], n_cells: int, tolerance: float) -> bool:
        sums, squares = np.zeros((2, rows.n_columns))
        for block in map(as_sparse, blocks):
            sums += np.bincount(block.indices, block.data, rows.n_columns)
            squares += np.bincount(block.indices, block.data**2, rows.n_columns)
        variance = (squares - sums**2 / n_cells)[common] / (n_cells - 1)
        return bool(np.mean(abs(variance - 1) < tolerance) > 0.6)

    return (
        common.sum() >= 10
        and is_near_one([sample], sample.shape[0], 0.5)
        and is_near_one(map(rows.read, (range(rows.n_rows)[part] for part in rows.blocks())), rows.n_rows, 0.03)
    )
