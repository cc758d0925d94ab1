"""Doublets: barcodes that lie between two well-parted types of the query, and express more genes than either."""

import math
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants
from ..training.algebra import group_means
from ..training.gaussian import Gaussians
from .calibration import gaps_between

TAIL = 4  # degrees of freedom: single cells stray from their type far more often than a Gaussian has it


@dataclass(frozen=True)
class Doublets:
    weight: Tensor  # genes by types
    starts: Tensor  # [k, l]: how much more a cell of type k scores for l than for k
    gaps: Tensor  # [k, l]: how much that grows on the way to type l
    widths: Tensor  # [k, l]: the spread of type k's cells along that way, as a share of it
    depths: Tensor  # each type's mean log number of genes
    depth_width: Tensor
    log_priors: Tensor

    @classmethod
    def fit(cls, x: Tensor, guesses: Tensor, n_genes: Tensor, reference: Gaussians) -> Self:
        n_types = len(reference.means)
        centres, sizes = group_means(x, guesses, n_types)
        weight = reference.precision(centres).T
        at_centres, scores = centres @ weight, x @ weight
        starts = at_centres - at_centres.diagonal()[:, None]
        gaps = gaps_between(at_centres).clamp(min=1e-6)
        along = (scores - scores.gather(1, guesses[:, None]) - starts[guesses]) / gaps[guesses]
        widths = group_means(along.abs(), guesses, n_types)[0] * math.sqrt(math.pi / 2)  # robust to the doublets
        logs = n_genes.float().clamp(min=1).log()
        depths = group_means(logs[:, None], guesses, n_types)[0][:, 0]
        depth_width = (logs - depths[guesses]).square().mean().sqrt().clamp(min=0.05)
        parents = (sizes >= constants.GROUP_CELLS) & (sizes[:, None] >= constants.GROUP_CELLS)
        priors = 2 * constants.DOUBLET_RATE * sizes / sizes.sum() * parents.fill_diagonal_(False)
        return cls(weight, starts, gaps, widths.clamp(min=0.02), depths, depth_width, priors.log())

    def __call__(self, x: Tensor, guesses: Tensor, n_genes: Tensor) -> Tensor:
        """The other type of each cell that is likelier a doublet than not, and -1 for the rest."""
        scores, widths = x @ self.weight, self.widths[guesses]
        along = (scores - scores.gather(1, guesses[:, None]) - self.starts[guesses]) / self.gaps[guesses]
        spread = (widths**2 + constants.DOUBLET_SPREAD**2).sqrt()
        halfway = -(((along - 0.45) / spread) ** 2) / 2 - spread.log()
        at_home = -(TAIL + 1) / 2 * ((along / widths) ** 2 / TAIL).log1p() - widths.log()
        own, logs = self.depths[guesses, None], n_genes.float().clamp(min=1).log()[:, None]
        both = torch.logaddexp(own, self.depths) + math.log(constants.DOUBLET_GENES)
        deeper = ((logs - own) ** 2 - (logs - both).clamp(max=0) ** 2) / (2 * self.depth_width**2)
        odds, partners = (halfway - at_home + deeper.clamp(max=2) + self.log_priors[guesses]).max(1)
        return torch.where(odds > 0, partners, -1)


def shared_between_parents(proba: Tensor, partners: Tensor) -> Tensor:
    """A doublet is no more one of its types than the other. The best guess stays just ahead."""
    n_types = proba.shape[1]
    halves = 0.501 * F.one_hot(proba.argmax(1), n_types) + 0.499 * F.one_hot(partners.clamp(min=0), n_types)
    return torch.where(partners[:, None] >= 0, halves, proba)
