"""The query's own structure, seen without the reference: principal components and neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from .. import constants
from ..training.algebra import group_means, nearest, principal_axes
from ..training.run import Run
from ..training.values import DenseRows, Moments, dense_columns, standardised


class Neighbourhood(NamedTuple):
    """Some cells' principal components, and their neighbours among the sampled cells that it was fitted on."""

    components: Tensor
    indices: Tensor
    weights: Tensor

    def average(self, sampled: Tensor) -> Tensor:
        """The sampled cells' rows, averaged over each cell's neighbours."""
        return F.embedding_bag(self.indices, sampled.contiguous(), per_sample_weights=self.weights, mode="sum")

    def pool(self, own: Tensor, sampled: Tensor) -> Tensor:
        """Each cell's own row, with its neighbours weighing in."""
        return own.lerp(self.average(sampled), constants.NEIGHBOUR_SHARE)


@dataclass(frozen=True)
class NeighbourGraph:
    """Built on the genes that vary in the query, since a novel type's markers are silent in the reference."""

    genes: Tensor
    axes: Tensor
    origin: Tensor
    components: Tensor  # of the sampled cells
    neighbours: Tensor

    @classmethod
    def fit(cls, cells: sparse.csr_array, run: Run) -> tuple["NeighbourGraph", Neighbourhood]:
        """The graph of these cells, and their neighbourhoods."""
        n_cells = cells.shape[0]
        genes = Moments.of(cells, torch.zeros(n_cells, dtype=torch.long), 1).most_variable(constants.N_QUERY_GENES)
        x = standardised(dense_columns(cells, genes).to(run.device), in_place=True)
        centre = x.mean(0)
        axes, _ = principal_axes(x.sub_(centre), min(constants.N_COMPONENTS, max(2, n_cells // 5)), run)
        components = x @ axes
        del x  # the search needs as much memory again
        _, neighbours = nearest(components, components, min(constants.N_NEIGHBOURS, n_cells // 10 + 1))
        graph = cls(genes, axes, centre @ axes, components, neighbours)
        return graph, graph._weighed(components, neighbours)

    def project(self, cells: sparse.csr_array) -> Tensor:
        x = standardised(dense_columns(cells, self.genes).to(self.axes.device), in_place=True)
        return x @ self.axes - self.origin

    def locate(self, cells: sparse.csr_array) -> Neighbourhood:
        components = self.project(cells)
        return self._weighed(components, nearest(components, self.components, self.neighbours.shape[1])[1])

    def _weighed(self, components: Tensor, neighbours: Tensor) -> Neighbourhood:
        """Weighting by shared neighbours keeps a small cluster from being outvoted by the large one beside it."""
        theirs = self.neighbours[neighbours].short().flatten(1)
        shared = sum(theirs == ours[:, None] for ours in neighbours.short().T)
        shared = torch.as_tensor(shared).view(*neighbours.shape, -1).sum(2)
        return Neighbourhood(components, neighbours, F.normalize(shared + 1e-6, p=1))


def query_types(components: Tensor, guesses: Tensor, n_types: int) -> tuple[Tensor, Tensor]:
    """The types' centres in the query's own components, and a discriminant, which moves borders into the gaps.

    A type with no cells is put in the middle of the query, which says little for or against it.
    """
    centres = group_means(components, guesses, n_types)[0]
    residuals = components - centres[guesses]
    covariance = residuals.T @ residuals / len(components)
    covariance.diagonal().add_(constants.QUERY_FLOOR * covariance.diagonal().mean() + 1e-6)
    return centres, torch.linalg.solve(covariance, centres.T).T


class Landmarks(NamedTuple):
    """Some reference cells in a method's embedding, to draw a query against."""

    embedding: Tensor
    types: Tensor
    rows: Tensor  # their positions in the reference


@dataclass(frozen=True)
class Sample:
    """The query cells that adaptation is fitted on."""

    x: DenseRows
    neighbourhood: Neighbourhood
    landmarks: Landmarks

    def spread(self, rows: Tensor) -> Tensor:
        """What each sampled cell tells the cells beside it: half its own row, and half its neighbours'."""
        return rows.lerp(self.neighbourhood.average(rows), 0.5)

    def pool(self, rows: Tensor) -> Tensor:
        return self.neighbourhood.pool(rows, self.spread(rows))
