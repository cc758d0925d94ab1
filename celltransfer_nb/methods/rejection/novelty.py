"""How unlike the reference a query cell is, whichever method guessed its type.

One cell is too noisy to judge, so the query is cut into patches of similar cells, and the patches are judged.
"""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from .. import constants
from ..adaptation.landscape import Place
from ..training.algebra import group_means, split_groups
from ..training.run import Run
from ..training.values import Moments, linear, with_values
from .comparison import Comparison, Patches
from .markers import Levels


@dataclass(frozen=True)
class Novelty:
    strangeness: Tensor  # of the sampled cells; 1 is on the line
    foreign: bool  # no group of the query is like its guessed type, so it seems to be another tissue

    @classmethod
    def fit(
        cls, levels: Levels, cells: sparse.csr_array, genes: Tensor, place: Place, guesses: Tensor, run: Run
    ) -> Self:
        """`genes` are those that vary on either side."""
        # The neighbours' vote, so that a novel group stays together when its cells are guessed all over the place.
        guesses = place.average(F.one_hot(guesses).float()).argmax(1)
        cells_each = min(constants.PATCH_CELLS, max(constants.N_NEIGHBOURS, len(guesses) / constants.MIN_PATCHES))
        parts, types = split_groups(place.components, guesses, (guesses.bincount() / cells_each).round(), run)
        patches = _patches(cells, genes, parts, types, place)
        comparison = Comparison(Levels(*(part[:, genes] for part in levels)), patches)
        strangeness = comparison.strangeness() / constants.NOVELTY_LINE
        if foreign := comparison.best_likeness() < constants.LIKENESS_LINE:
            strangeness = strangeness.relu() + 1.5
        return cls(place.average(strangeness.to(run.device)[parts, None]), foreign)

    def score(self, place: Place) -> Tensor:
        """From 0 to 1, with the line at 0.5."""
        return torch.sigmoid(3 * torch.asinh(place.average(self.strangeness)[:, 0] - 1))


def _patches(cells: sparse.csr_array, genes: Tensor, parts: Tensor, types: Tensor, place: Place) -> Patches:
    """Each patch is half its own cells and half the patches that their neighbours are in, which steadies it."""
    touching = group_means(place.average(F.one_hot(parts).float()), parts, len(types))[0].cpu()
    blend = (torch.eye(len(types)) + touching @ touching) / 2
    moments, types = Moments.of(with_values(cells, linear), parts.cpu(), len(types), genes), types.cpu()
    # A patch of one or two cells cannot show its own spread, so it counts its type's as that of one more cell.
    sizes, same_type = moments.sizes[:, None], F.normalize((types[:, None] == types) * moments.sizes, p=1)
    variances = (moments.variance * sizes + same_type @ moments.variance) / sizes**2
    return Patches(blend @ moments.mean, (blend**2 @ variances).sqrt(), moments.sizes, types)
