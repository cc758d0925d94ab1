"""The query's own structure, seen without the reference: principal components and neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from scipy import sparse
from torch import Tensor

from ..training.algebra import nearest, principal_axes
from ..training.run import Run
from ..training.values import Feeder, Moments, dense_columns, unit_length

N_GENES = 2000
N_AXES = 30
N_NEIGHBOURS = 10


@dataclass(frozen=True)
class Landscape:
    """Built on the genes that vary in the query, since a novel type's markers are silent in the reference."""

    genes: Tensor
    axes: Tensor
    origin: Tensor

    @classmethod
    def fit(cls, damped: sparse.csr_array, run: Run) -> tuple["Landscape", Tensor]:
        """The landscape of these cells, and their place in it."""
        genes = Moments.of(damped, torch.zeros(damped.shape[0], dtype=torch.long), 1).most_variable(N_GENES)
        x = unit_length(dense_columns(damped, genes).to(run.device))
        centre = x.mean(0)
        axes, _ = principal_axes(x.sub_(centre), min(N_AXES, max(2, len(x) // 5)), run)
        return cls(genes, axes, centre @ axes), x @ axes

    def place(self, damped: sparse.csr_array) -> Tensor:
        x = dense_columns(damped, self.genes).to(self.axes.device)
        return x @ self.axes / x.norm(dim=1, keepdim=True).clamp(min=1e-12) - self.origin


class Landmarks(NamedTuple):
    """Some reference cells in a method's embedding, to draw a query against."""

    embedding: Tensor
    types: Tensor
    rows: Tensor  # their positions in the reference


@dataclass(frozen=True)
class Sample:
    """The query cells that adaptation is fitted on."""

    x: Feeder
    components: Tensor
    landmarks: Landmarks

    @cached_property
    def _graph(self) -> tuple[Tensor, Tensor]:
        _, near = nearest(self.components, self.components, min(N_NEIGHBOURS, len(self.components) // 10 + 1))
        # Weighting by shared neighbours keeps a small cluster from being outvoted by the large one beside it.
        shared = (near[near][..., None] == near[:, None, None]).sum((2, 3)).float() + 1e-6
        return near, shared / shared.sum(1, keepdim=True)

    def smooth(self, values: Tensor) -> Tensor:
        """Each cell's row averaged over its neighbours."""
        near, weights = self._graph
        return torch.nn.functional.embedding_bag(near, values, per_sample_weights=weights, mode="sum")
