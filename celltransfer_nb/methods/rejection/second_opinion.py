"""What each reference cell would be taken for, if its own label were not known."""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from ..adaptation.neighbours import NeighbourGraph
from ..base import Method
from ..training.algebra import nearest
from ..training.gaussian import Gaussians
from ..training.run import Run
from ..training.splits import folds
from ..training.values import DenseRows, dense_columns
from .calibration import fit_sharpness, gaps_between, probabilities

N_FOLDS = 5
N_NEIGHBOURS = 10


@dataclass(frozen=True)
class SecondOpinion:
    """Half a model of the types that has not seen the cell, and half the labels of the cells that are most like it."""

    method: Method
    columns: Tensor
    layers: list[tuple[Tensor, Tensor]]  # each was fitted without one fold
    fold: Tensor
    types: Tensor
    sharpness: Tensor
    gaps: Tensor
    graph: NeighbourGraph

    @classmethod
    def fit(cls, method: Method, cells: sparse.csr_array, x: DenseRows, types: Tensor, run: Run) -> Self:
        values, fold, n_types = x.whole(), folds(types, N_FOLDS, run), int(types.max()) + 1
        scores, layers = values.new_zeros(len(types), n_types), []
        for index in range(N_FOLDS):
            model = Gaussians.fit(values[fold != index], types[fold != index], n_types, run)
            layers.append(model.discriminant())
            scores[fold == index] = F.linear(values[fold == index], *layers[-1])
        gaps = gaps_between(model.means @ layers[-1][0].T)
        sharpness = fit_sharpness(scores[fold >= 0], types[fold >= 0], gaps, 1).clamp(max=1)
        graph = NeighbourGraph.fit(method.capped_cells(cells), run)[0]
        return cls(method, x.columns, layers, fold.clamp(min=0), types, sharpness, gaps, graph)

    def __call__(self, cells: sparse.csr_array, places: Tensor) -> Tensor:
        """Cells by types. `places` has each one's position among the cells that it was fitted on, or -1."""
        x, sizes = self.method.prepare(dense_columns(cells, self.columns)), self.types.bincount()
        scores, fold = x.new_empty(len(x), len(sizes)), self.fold[places]
        for index, layer in enumerate(self.layers):
            scores[fold == index] = F.linear(x[fold == index], *layer)
        proba = probabilities(self.sharpness * scores + sizes.log(), self.sharpness * self.gaps)

        components = self.graph.project(self.method.capped_cells(cells))
        neighbours = nearest(components, self.graph.components, N_NEIGHBOURS + 1)[1]
        others = (neighbours != places[:, None]).float()
        votes = torch.zeros_like(proba).scatter_add_(1, self.types[neighbours], others)
        return (proba + F.normalize(votes, p=1)) / 2
