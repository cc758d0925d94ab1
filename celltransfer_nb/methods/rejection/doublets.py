"""Doublets: barcodes that lie among made-up sums of two query cells of different types, and among few real cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from .. import constants
from ..adaptation.neighbours import NeighbourGraph, Neighbourhood, query_types
from ..training.algebra import group_means, nearest
from ..training.run import Run
from ..training.values import TOTAL, counts_of

MAX_PAIRS = 1500
_PIECE_PAIRS = 250


@dataclass(frozen=True)
class Doublets:
    """Works in the directions that part the query's types, and one more for the number of genes."""

    axes: Tensor
    depth_unit: Tensor
    points: Tensor  # the sampled cells, then the made-up doublets
    parents: Tensor  # the two types of each, or -1
    needed: float  # the share of a cell's neighbours that must be made up
    suspects: Tensor  # the sampled cells that come anywhere near that

    @classmethod
    def fit(cls, cells: sparse.csr_array, graph: NeighbourGraph, guesses: Tensor, run: Run) -> Self | None:
        n_cells, n_types = len(guesses), int(guesses.max()) + 1
        pairs = torch.stack([run.shuffled(n_cells)[:MAX_PAIRS] for _ in range(2)], dim=1)
        odds = len(pairs) / n_cells / (2 * constants.DOUBLET_RATE)  # there, half of the real cells are doublets
        pairs = pairs[guesses[pairs[:, 0]] != guesses[pairs[:, 1]]]
        if len(pairs) < constants.DOUBLET_NEIGHBOURS:
            return None

        centres, weight = query_types(graph.components, guesses, n_types)
        lengths, mixes = torch.linalg.eigh(weight @ centres.T)
        kept = lengths > 1e-4 * lengths[-1]
        axes = weight.T @ (mixes[:, kept] * lengths[kept].rsqrt())  # along which a type's cells have a variance of 1
        depths = _depths(cells, guesses.device)
        spread = (depths - group_means(depths, guesses, n_types)[0][guesses]).std().clamp(min=0.05)
        unit = spread / constants.DOUBLET_DEPTH
        real = torch.cat([graph.components @ axes, depths / unit], dim=1)
        placed = []
        for some in pairs.split(_PIECE_PAIRS):  # all sums at once would take as much memory as the cells
            sums = _sums(cells, some.cpu().numpy())
            placed.append(torch.cat([graph.project(sums) @ axes, _depths(sums, guesses.device) / unit], dim=1))
        made_up = torch.cat(placed)
        parents = torch.cat([guesses.new_full((n_cells, 2), -1), guesses[pairs].sort(1).values])
        points, needed = torch.cat([real, made_up]), odds / (1 + odds)
        shares = (nearest(real, points, constants.DOUBLET_NEIGHBOURS)[1] >= n_cells).float().mean(1)
        return cls(axes, unit, points, parents, needed, suspects=shares >= needed / 2)

    def __call__(self, cells: sparse.csr_array, neighbourhood: Neighbourhood) -> Tensor:
        """The two types of each cell that is likelier a doublet than not, in ascending order, and -1 for the rest."""
        found = self.parents.new_full((cells.shape[0], 2), -1)
        # The search is slow, and most cells lie far from any doublet.
        rows = self.suspects[neighbourhood.indices].any(1).nonzero()[:, 0]
        if not len(rows):
            return found
        depths = _depths(cells, rows.device)[rows] / self.depth_unit
        points = torch.cat([neighbourhood.components[rows] @ self.axes, depths], dim=1)
        near = self.parents[nearest(points, self.points, constants.DOUBLET_NEIGHBOURS)[1]]
        made_up = near[..., 0] >= 0
        flagged = made_up.float().mean(1) >= self.needed
        near, made_up = near[flagged], made_up[flagged]
        votes = (near[:, :, None] == near[:, None]).all(3).sum(2) * made_up
        found[rows[flagged]] = near[torch.arange(len(near)), votes.argmax(1)]
        return found


def shared_between_parents(proba: Tensor, parents: Tensor) -> Tensor:
    """A doublet is no more one of its types than the other. The likelier of the two stays just ahead."""
    pairs = parents.clamp(min=0)
    halves = 0.499 + 0.002 * F.one_hot(proba.gather(1, pairs).argmax(1), 2)
    return torch.where(parents[:, :1] >= 0, torch.zeros_like(proba).scatter(1, pairs, halves.to(proba)), proba)


def _sums(cells: sparse.csr_array, pairs: np.ndarray) -> sparse.csr_array:
    """Each pair's molecules together, normalised as a cell is."""
    sums = counts_of(cells[pairs[:, 0]]) + counts_of(cells[pairs[:, 1]])
    sums.data *= np.repeat(TOTAL / sums.sum(1).clip(1e-9), np.diff(sums.indptr))
    torch.from_numpy(sums.data).add_(1).log_()
    return sums


def _depths(cells: sparse.csr_array, device: torch.device) -> Tensor:
    return torch.from_numpy(np.diff(cells.indptr)).to(device).float().log1p()[:, None]
