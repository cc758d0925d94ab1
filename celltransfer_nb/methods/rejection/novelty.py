"""How unlike the reference a query cell is, whichever method guessed its type.

One cell is too noisy to judge, so the query is cut into patches of similar cells, and the patches are judged.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from .. import constants
from ..adaptation.neighbours import Neighbourhood
from ..training.algebra import group_means, split_groups
from ..training.run import Run
from ..training.values import Moments, linear
from .comparison import Comparison, Patches, Tolerance
from .markers import Levels
from .other_lineage import LineageScores, UnmatchedMarkers


class Lineages(NamedTuple):
    groups: Tensor  # types by coarser levels
    sizes: Tensor  # of the types


class Genes(NamedTuple):
    present: Tensor  # whether the query has each gene
    variable: Tensor  # whether it varies on either side
    marked: Tensor  # the lineage that it is a textbook marker of, or -1
    unmatched: UnmatchedMarkers


@dataclass(frozen=True)
class Novelty:
    dissimilarity: Tensor  # sampled cells by levels, from coarse to fine; 1 is on the line
    foreign: bool  # no group of the query is like its guessed type, so it seems to be another tissue
    other_lineages: Tensor  # for each sampled cell, the lineage that it shows if its type is of another, or -1

    @classmethod
    def fit(
        cls,
        levels: Levels,
        cells: sparse.csr_array,
        genes: Genes,
        neighbourhood: Neighbourhood,
        guesses: Tensor,
        lineages: Lineages,
        run: Run,
    ) -> Self:
        # The neighbours' vote, so that a novel group stays together when its cells are guessed as many types.
        guesses = neighbourhood.average(F.one_hot(guesses).float()).argmax(1)
        cells_each = min(constants.PATCH_CELLS, max(constants.N_NEIGHBOURS, len(guesses) / constants.MIN_PATCHES))
        parts, types = split_groups(neighbourhood.components, guesses, (guesses.bincount() / cells_each).round(), run)
        used = (genes.present & (genes.variable | (genes.marked >= 0))).nonzero()[:, 0]
        patches = _patches(cells, used, parts, types, neighbourhood)
        levels = Levels(*(part[:, used] for part in levels))
        is_marker = genes.marked[used] >= 0
        scores = LineageScores.of(
            *_on_genes(levels, patches, is_marker), genes.marked[used][is_marker], int(genes.present.sum())
        ).with_unmatched(genes.unmatched, parts.cpu())
        levels, patches = _on_genes(levels, patches, genes.variable[used])

        comparison, swapped = Comparison(levels, patches), scores.dissimilarity()
        of_types = Tolerance(constants.NOVELTY_LINE, 1, constants.LARGEST_DIFFERENCE)
        finest = comparison.dissimilarity(of_types).maximum(swapped)
        dissimilarity = _at_each_level(finest, levels, patches, scores, lineages)
        if foreign := comparison.best_similarity() < constants.SIMILARITY_LINE:
            dissimilarity = dissimilarity.relu() + 1.5
        other_lineages = torch.where(swapped > 1, scores.strongest, -1)[parts.cpu()]
        return cls(neighbourhood.average(dissimilarity.to(run.device)[parts]), foreign, other_lineages)

    @classmethod
    def of_fits(cls, fits: Tensor, n_levels: int) -> Self:
        """From marker lists. A group that fits a list is of that type, however unlike its other cells it is."""
        dissimilarity = (2 - fits.amax(1, keepdim=True) / constants.FIT_LINE).expand(-1, n_levels)
        return cls(dissimilarity, False, torch.full((len(fits),), -1))

    def score(self, neighbourhood: Neighbourhood) -> Tensor:
        """Cells by levels, from 0 to 1, with the line at 0.5."""
        return torch.sigmoid(3 * torch.asinh(neighbourhood.average(self.dissimilarity) - 1))


def _on_genes(levels: Levels, patches: Patches, kept: Tensor) -> tuple[Levels, Patches]:
    patches = patches._replace(mean=patches.mean[:, kept], error=patches.error[:, kept])
    return Levels(*(part[:, kept] for part in levels)), patches


def _at_each_level(
    finest: Tensor, levels: Levels, patches: Patches, scores: LineageScores, lineages: Lineages
) -> Tensor:
    """A patch is never more unlike a parent than it is unlike its type, nor less than it is unlike a grandparent.

    A narrow parent has few markers of its own, so a patch from another tissue can seem to have lost none.
    """
    tolerance = Tolerance(constants.LINEAGE_LINE, constants.LINEAGE_LOST_WEIGHT, constants.LINEAGE_DIFFERENCE)
    columns, above = [], torch.full_like(finest, -torch.inf)
    # A lone parent has nothing to stand out from, and is judged as the level below it is.
    divided = [groups.unique(return_inverse=True)[1] for groups in lineages.groups.T if len(groups.unique()) > 1]
    for groups in divided:
        comparison = Comparison(levels.merged(groups, lineages.sizes), patches._replace(types=groups[patches.types]))
        above = above.maximum(comparison.dissimilarity(tolerance)).maximum(scores.merged(groups).dissimilarity())
        columns.append(finest.minimum(above))
    columns.append(finest)
    return torch.stack(columns[:1] * (lineages.groups.shape[1] - len(divided)) + columns, dim=1)


def _patches(
    cells: sparse.csr_array, genes: Tensor, parts: Tensor, types: Tensor, neighbourhood: Neighbourhood
) -> Patches:
    """Each patch is half its own cells and half the patches that their neighbours are in, which steadies it."""
    touching = group_means(neighbourhood.average(F.one_hot(parts).float()), parts, len(types))[0].cpu()
    blend = (torch.eye(len(types)) + touching @ touching) / 2
    moments, types = Moments.of(cells, parts.cpu(), len(types), genes, linear), types.cpu()
    # A patch of one or two cells cannot show its own spread, so it counts its type's as that of one more cell.
    sizes, same_type = moments.sizes[:, None], F.normalize((types[:, None] == types) * moments.sizes, p=1)
    variances = (moments.variance * sizes + same_type @ moments.variance) / sizes**2
    return Patches(blend @ moments.mean, (blend**2 @ variances).sqrt(), moments.sizes, types)
