"""Expression values as the methods read them."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

TOTAL = 10_000  # counts in a normalised cell
_DENSE_VALUES = 60_000_000  # 240 MB
_PIECE_VALUES = 500_000

Transform = Callable[[Tensor], Tensor]


def rescale(x: Tensor, factor: float) -> Tensor:
    """Log values as they would be with the counts multiplied by a factor."""
    return x if factor == 1 else (x.clamp(max=80).exp() * factor + (1 - factor)).log()


def linear(x: Tensor) -> Tensor:
    """Log values as counts per 10,000."""
    return x.clamp(0, 20).exp_().sub_(1)


def standardised(x: Tensor, length: float = 1, *, in_place: bool = False) -> Tensor:
    """Each row centred, and of this length."""
    means = x.mean(1, keepdim=True)
    x = x.sub_(means) if in_place else x - means
    factors = length / x.norm(dim=1, keepdim=True).clamp(min=1e-12)
    return x * factors if x.requires_grad else x.mul_(factors)


def with_values(cells: sparse.csr_array, transform: Transform) -> sparse.csr_array:
    """The same cells with a transform, which keeps zero at zero, applied to each stored value."""
    return sparse.csr_array((transform(torch.from_numpy(cells.data)).numpy(), cells.indices, cells.indptr), cells.shape)


def molecules(cells: sparse.csr_array) -> np.ndarray:
    """Each cell's total before it was normalised, taking its smallest value for one molecule."""
    totals, filled = np.zeros(cells.shape[0], np.float32), np.diff(cells.indptr) > 0
    totals[filled] = TOTAL / np.expm1(np.minimum.reduceat(cells.data, cells.indptr[:-1][filled]))
    return totals


def counts_of(cells: sparse.csr_array) -> sparse.csr_array:
    """Log values as the molecules that they stand for."""
    counts = with_values(cells, linear)
    counts.data *= np.repeat(molecules(cells) / TOTAL, np.diff(cells.indptr))
    return counts


def dense_columns(cells: sparse.csr_array, columns: Tensor) -> Tensor:
    """Some columns as a dense tensor."""
    slots, dense = _slots(cells.shape[1], columns), np.empty((cells.shape[0], len(columns) + 1), cells.dtype)
    for rows, stored in _pieces(cells, _PIECE_VALUES):
        ends = cells.indptr[rows.start : rows.stop + 1] - stored.start
        piece = sparse.csr_array((cells.data[stored], _taken(slots, cells.indices[stored]), ends), dense[rows].shape)
        piece.toarray(out=dense[rows])
    return torch.from_numpy(dense)[:, :-1]


def _pieces(cells: sparse.csr_array, n_values: int) -> Iterator[tuple[slice, slice]]:
    """Runs of rows with about so many stored values, and where those lie. This saves copying all values at once."""
    step = 1 + cells.shape[0] * n_values // (cells.nnz + 1)
    for start in range(0, cells.shape[0], step):
        stop = min(start + step, cells.shape[0])
        yield slice(start, stop), slice(cells.indptr[start], cells.indptr[stop])


def _slots(n_genes: int, columns: Tensor) -> Tensor:
    """Each gene's place among `columns`. All the others land in one spare column, which saves dropping them."""
    slots = torch.full((n_genes,), len(columns), dtype=torch.int32)
    slots[columns] = torch.arange(len(columns), dtype=torch.int32)
    return slots


def _taken(slots: Tensor, indices: np.ndarray) -> np.ndarray:
    return slots.index_select(0, torch.from_numpy(indices)).numpy()  # twice as fast as numpy's take


class Moments(NamedTuple):
    """Each group's mean and mean square of each gene."""

    mean: Tensor
    square: Tensor
    sizes: Tensor

    @classmethod
    def of(
        cls,
        cells: sparse.csr_array,
        groups: Tensor,
        n_groups: int,
        genes: Tensor | None = None,
        transform: Transform = lambda x: x,
    ) -> "Moments":
        """`transform` must keep zero at zero."""
        shape = n_groups, (cells.shape[1] if genes is None else len(genes)) + 1
        totals, squares = torch.zeros(shape), torch.zeros(shape)
        slots = None if genes is None else _slots(cells.shape[1], genes)
        for rows, stored in _pieces(cells, max(_PIECE_VALUES, totals.numel())):
            n_stored = np.diff(cells.indptr[rows.start : rows.stop + 1])
            owners = np.repeat(groups[rows].numpy().astype(np.int32), n_stored)
            columns = cells.indices[stored] if slots is None else _taken(slots, cells.indices[stored])
            values = transform(torch.from_numpy(cells.data[stored])).numpy()
            table = sparse.coo_array((values, (owners, columns)), shape)
            totals += torch.from_numpy(table.toarray())
            table.data = np.square(values)
            squares += torch.from_numpy(table.toarray())
        sizes = groups.bincount(minlength=n_groups).float()
        divisors = sizes.clamp(min=1)[:, None]
        return cls(totals[:, :-1] / divisors, squares[:, :-1] / divisors, sizes)

    @property
    def variance(self) -> Tensor:
        return (self.square - self.mean**2).clamp(min=0)

    def most_variable(self, n_genes: int, between: float = 0) -> Tensor:
        """The genes that vary most over all cells, plus `between` times over the groups' means. In ascending order."""
        shares = self.sizes / self.sizes.sum()
        variance = shares @ self.square - (shares @ self.mean) ** 2
        if between:
            variance += between * self.mean.var(0)
        return variance.argsort(descending=True, stable=True)[:n_genes].sort().values

    def rescaled(self, factors: Tensor | float) -> "Moments":
        """Roughly these moments of log values, after multiplying each group's counts by a factor."""
        share_on, counts = self._on_and_off()
        level = (counts * factors).log1p()
        return Moments(share_on * level, share_on * level**2, self.sizes)

    def linear_moments(self) -> tuple[Tensor, Tensor]:
        """Roughly the mean and variance of the counts behind these log values."""
        share_on, counts = self._on_and_off()
        return share_on * counts, share_on * (1 - share_on).clamp(min=0) * counts**2

    def among(self, genes: Tensor, *, renormalise: bool) -> "Moments":
        """For only some genes and, if asked, as if each cell's total had been taken over those."""
        kept = Moments(self.mean[:, genes], self.square[:, genes], self.sizes)
        if not renormalise:
            return kept
        whole, part = (moments.linear_moments()[0].sum(1, keepdim=True) for moments in (self, kept))
        return kept.rescaled(whole / part.clamp(min=1e-6))

    def on_unit_cells(self, genes: Tensor, *, centred: bool = False) -> tuple[Tensor, Tensor]:
        """Mean and variance over some genes, as if each cell had length 1 on them."""
        mean, variance = self.mean[:, genes], self.variance[:, genes]
        mean = mean - mean.mean(1, keepdim=True) if centred else mean
        length = (mean**2 + variance).sum(1, keepdim=True).clamp(min=1e-12)
        return mean / length.sqrt(), variance / length

    def _on_and_off(self) -> tuple[Tensor, Tensor]:
        """Taking a gene to be off in some cells and at one level in the others: their share, and their counts."""
        level = (self.square / self.mean.clamp(min=1e-9)).clamp(1e-9, math.log1p(TOTAL))
        return self.mean.clamp(min=0) / level, linear(level)


class DenseRows:
    """Hands out dense rows of some columns. Only a matrix of bounded size is made dense as a whole."""

    def __init__(self, cells: sparse.csr_array, columns: Tensor, prepare: Transform, device: torch.device) -> None:
        self.cells, self.columns = cells, columns
        self.prepare, self.device = prepare, device
        self.n_genes = len(columns)
        self._batches: tuple[Tensor, Tensor] | None = None
        self._whole = self._read(cells) if len(self) * self.n_genes <= _DENSE_VALUES else None

    def __len__(self) -> int:
        return self.cells.shape[0]

    def __getitem__(self, rows: Tensor) -> Tensor:
        if self._whole is not None:
            return self._whole[rows]
        x = self._read(self.cells[rows.cpu().numpy()])
        return x if self._batches is None else x - self._batches[0][self._batches[1][rows]]

    def whole(self) -> Tensor:
        return self.apply(lambda x: x) if self._whole is None else self._whole

    @torch.no_grad()
    def apply(self, function: Transform) -> Tensor:
        """A function of rows, on all of them."""
        if self._whole is not None:
            return function(self._whole)
        return torch.cat([function(self[rows]) for rows in self.pieces()])

    def means(self, groups: Tensor, n_groups: int) -> Tensor:
        sums = torch.zeros(n_groups, self.n_genes, device=self.device)
        for rows in self.pieces():
            sums.index_add_(0, groups[rows], self[rows])
        return sums / groups.bincount(minlength=n_groups).clamp(min=1)[:, None]

    def less(self, offsets: Tensor, batches: Tensor) -> "DenseRows":
        """A copy that takes the offset of its batch off each row."""
        evened = copy.copy(self)
        evened._batches = offsets, batches
        evened._whole = None if self._whole is None else self._whole - offsets[batches]
        return evened

    def pieces(self) -> tuple[Tensor, ...]:
        return torch.arange(len(self), device=self.device).split(1024)

    def _read(self, cells: sparse.csr_array) -> Tensor:
        return self.prepare(dense_columns(cells, self.columns).to(self.device))
