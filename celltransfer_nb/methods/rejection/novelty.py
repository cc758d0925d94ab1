"""How unlike the reference a query cell is, whichever method guessed its type.

One cell is too noisy to judge, so the query is cut into patches of similar cells, and the patches are judged.
"""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from ..adaptation.landscape import Sample
from ..training.algebra import group_means, squared_distances
from ..training.run import Run
from ..training.values import Moments
from .comparison import Comparison

N_GENES = 1500
PATCH_CELLS = 15
LINE = 0.48  # the strangeness that is reported as a novelty of 0.5
KINSHIP_ALWAYS_NEEDED = 0.08
KINSHIP_ENOUGH = 0.3


@dataclass(frozen=True)
class Novelty:
    centres: Tensor  # of the patches, in the query's components
    types: Tensor
    sizes: Tensor
    strangeness: Tensor
    foreign: bool  # the query as a whole seems to be another tissue

    @classmethod
    def fit(
        cls, reference: Moments, damped: sparse.csr_array, genes: Tensor, sample: Sample, guesses: Tensor, run: Run
    ) -> Self:
        """`genes` are those that vary in the query."""
        # The neighbours' vote, so that a novel group stays together when its cells are guessed all over the place.
        guesses = sample.smooth(F.one_hot(guesses).float()).argmax(1)
        patches = _patches(sample.components, guesses, run)
        centres, sizes = (part.cpu() for part in group_means(sample.components, patches, int(patches.max()) + 1))
        patches, n_patches = patches.cpu(), len(centres)
        types = torch.zeros(n_patches, dtype=torch.long).scatter_(0, patches, guesses.cpu())
        genes = torch.cat([reference.most_variable(N_GENES), genes]).unique()
        comparison = Comparison(reference, Moments.of(damped, patches, n_patches), types, genes)
        strangeness = comparison.strangeness()
        for _ in range(2):  # a novel population spans neighbouring patches, and noise does not
            near = sample.smooth(strangeness[patches, None].to(run.device)).cpu()
            strangeness = group_means(near, patches, n_patches)[0][:, 0]
        # One sorted type in a strong batch also shows few of its markers, but a whole tissue shows strange cells too.
        strange = float(sizes @ (strangeness > LINE).float() / sizes.sum())
        if foreign := comparison.kinship() < min(KINSHIP_ALWAYS_NEEDED + strange, KINSHIP_ENOUGH):
            strangeness = strangeness.relu() + 1.5 * LINE
        return cls(centres, types, sizes, strangeness, foreign)

    def score(self, components: Tensor, guesses: Tensor) -> Tensor:
        """From 0 to 1: a blend of the nearest patches, those of the cell's own type first."""
        distances = squared_distances(components, self.centres) * (1 + (guesses[:, None] != self.types))
        distances, near = distances.topk(min(6, len(self.centres)), largest=False)
        weights = F.normalize(self.sizes[near] / (distances + 1e-9) ** 2, p=1)
        return torch.sigmoid(3 * torch.asinh((weights * self.strangeness[near]).sum(1) / LINE - 1))


def _patches(components: Tensor, guesses: Tensor, run: Run) -> Tensor:
    """k-means within each guessed type."""
    patches, n_made = torch.empty_like(guesses), 0
    cells_each = min(PATCH_CELLS, max(5, len(guesses) / 40))
    for kind in guesses.unique():
        points = components[members := guesses == kind]
        # Starting far from the middle gives a small, distinct group a patch of its own.
        pull = ((points - points.mean(0)) ** 2).sum(1) + 1e-12
        centres = points[(pull / -run.uniform(len(points)).log()).topk(max(1, round(len(points) / cells_each))).indices]
        for _ in range(4):
            assigned = squared_distances(points, centres).argmin(1).unique(return_inverse=True)[1]
            centres = group_means(points, assigned, int(assigned.max()) + 1)[0]
        patches[members], n_made = n_made + assigned, n_made + len(centres)
    return patches
