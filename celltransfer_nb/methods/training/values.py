"""Expression values as the methods read them, and the one batch feeder."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

DAMPING = 3
_DENSE_VALUES = 60_000_000  # 240 MB

Transform = Callable[[Tensor], Tensor]


def rescale(x: Tensor, factor: float) -> Tensor:
    """Log values as they would be with the counts multiplied by a factor."""
    return (x.clamp(max=80).exp() * factor + (1 - factor)).log()


def damp(x: Tensor) -> Tensor:
    """Log counts per 10,000 as log counts per 3,333, so that a single stray count weighs less beside a marker."""
    return rescale(x, 1 / DAMPING)


def with_values(cells: sparse.csr_array, transform: Transform) -> sparse.csr_array:
    """The same cells with a transform, which keeps zero at zero, applied to each stored value."""
    return sparse.csr_array((transform(torch.from_numpy(cells.data)).numpy(), cells.indices, cells.indptr), cells.shape)


def dense_columns(cells: sparse.csr_array, columns: Tensor) -> Tensor:
    """Some columns as a dense tensor. All the others land in one spare column, which saves a pass to drop them."""
    slots = np.full(cells.shape[1], len(columns), np.int32)
    slots[columns.numpy()] = np.arange(len(columns))
    shape = cells.shape[0], len(columns) + 1
    moved = sparse.csr_array((cells.data, slots.take(cells.indices, mode="wrap"), cells.indptr), shape)
    return torch.from_numpy(moved.toarray())[:, :-1]


class Moments(NamedTuple):
    """Each group's mean and mean square over all genes."""

    mean: Tensor
    square: Tensor
    sizes: Tensor

    @classmethod
    def of(cls, cells: sparse.csr_array, groups: Tensor, n_groups: int) -> "Moments":
        sizes = groups.bincount(minlength=n_groups).float()
        places = np.repeat(groups.numpy().astype(np.int32), np.diff(cells.indptr)), cells.indices
        table = sparse.coo_array((cells.data, places), (n_groups, cells.shape[1]))
        total = torch.from_numpy(table.toarray())
        table.data = np.square(cells.data)
        return cls(
            total / sizes.clamp(min=1)[:, None], torch.from_numpy(table.toarray()) / sizes.clamp(min=1)[:, None], sizes
        )

    def most_variable(self, n_genes: int) -> Tensor:
        """The genes that vary most over all the cells, in ascending order."""
        shares = self.sizes / self.sizes.sum()
        variance = shares @ self.square - (shares @ self.mean) ** 2
        return variance.argsort(descending=True, stable=True)[:n_genes].sort().values

    def on_unit_cells(self, genes: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and variance over some genes, as if each cell had length 1 on them."""
        mean, square = self.mean[:, genes], self.square[:, genes]
        length = square.sum(1, keepdim=True).clamp(min=1e-12)
        return mean / length.sqrt(), (square - mean**2).clamp(min=0) / length


class Feeder:
    """Hands out dense rows of some columns. Only a matrix of bounded size is made dense as a whole."""

    def __init__(self, cells: sparse.csr_array, columns: Tensor, finish: Transform, device: torch.device) -> None:
        self.cells, self.columns, self.finish, self.device = cells, columns, finish, device
        self.n_genes = len(columns)
        self._whole = self._read(cells) if len(self) * self.n_genes <= _DENSE_VALUES else None

    def __len__(self) -> int:
        return self.cells.shape[0]

    def __getitem__(self, rows: Tensor) -> Tensor:
        return self._read(self.cells[rows.cpu().numpy()]) if self._whole is None else self._whole[rows]

    def whole(self) -> Tensor:
        return self.apply(lambda x: x) if self._whole is None else self._whole

    @torch.no_grad()
    def apply(self, function: Transform) -> Tensor:
        """A function of rows, on all of them."""
        if self._whole is not None:
            return function(self._whole)
        return torch.cat([function(self[rows]) for rows in torch.arange(len(self)).split(1024)])

    def _read(self, cells: sparse.csr_array) -> Tensor:
        return self.finish(dense_columns(cells, self.columns).to(self.device))


def unit_length(x: Tensor) -> Tensor:
    return F.normalize(x, dim=1)
