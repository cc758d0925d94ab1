"""Patches whose textbook markers show another lineage than that of their guessed type.

A type's own markers only set it apart from the reference's other types. Among brain cells, those of a macrophage are
genes that every leukocyte has, so B cells seem to fit it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from .. import constants
from ..training.values import TOTAL, Moments, linear
from .comparison import Patches
from .markers import Levels

# From some sampled cells to their values on all the query's genes, and the lineage that each gene marks. That is -1
# for most genes, and for the lineages that have enough markers among the matched genes.
UnmatchedMarkers = Callable[[np.ndarray], tuple[sparse.csr_array, Tensor]]


class LineageScores(NamedTuple):
    """Patches or types by lineages: how strongly each shows a lineage's markers, at least and at most."""

    seen_low: Tensor
    seen_high: Tensor
    known_low: Tensor
    known_high: Tensor
    types: Tensor  # of the patches

    @classmethod
    def of(cls, levels: Levels, patches: Patches, marked: Tensor, n_genes: int) -> Self:
        """`marked` has the lineage of each gene that is given. The totals were taken over `n_genes`."""
        scores = partial(_scores, marked=marked, n_genes=n_genes)
        return cls(
            seen_low=scores(patches.mean - patches.error),
            seen_high=scores(patches.mean + patches.error),
            known_low=scores(levels.mean - levels.error),
            known_high=scores(levels.highest),
            types=patches.types,
        )

    def with_unmatched(self, read: UnmatchedMarkers, parts: Tensor) -> Self:
        """With the query's markers of lineages that the matched genes cannot show. `parts` is each cell's patch.

        A reference often lists only the genes that its tissue expresses. Whether a type has such a lineage is not
        known, so this is only asked of patches that lack their type's main one.
        """
        rows = self._lacks_main_lineage()[parts].nonzero()[:, 0]
        if not len(rows):
            return self
        cells, marked = read(rows.numpy())
        genes = (marked >= 0).nonzero()[:, 0]
        moments = Moments.of(cells, parts[rows], len(self.types), genes, linear)
        error = (moments.variance / moments.sizes.clamp(min=1)[:, None]).sqrt()
        seen = _scores(moments.mean - error, marked[genes], cells.shape[1])
        return self._replace(seen_low=self.seen_low.maximum(seen), seen_high=self.seen_high.maximum(seen))

    def _lacks_main_lineage(self) -> Tensor:
        """A lineage that is nearer to none than to the highest type's level may be ambient RNA, and is not counted."""
        is_own = 2 * self.known_low > self.known_low.amax(0)
        level, main = (self.known_low * is_own)[self.types].max(1, keepdim=True)
        return (level - self.seen_high.gather(1, main))[:, 0] > constants.LINEAGE_GAP

    @property
    def strongest(self) -> Tensor:
        return self.seen_low.argmax(1)

    def merged(self, groups: Tensor) -> Self:
        """For groups of types. A group is of a lineage only if all of its types are."""
        places = groups[:, None].expand_as(self.known_low)
        low, high = (
            torch.zeros_like(scores).scatter_reduce(0, places, scores, how, include_self=False)
            for scores, how in ((self.known_low, "amin"), (self.known_high, "amax"))
        )
        return self._replace(known_low=low, known_high=high, types=groups[self.types])

    def dissimilarity(self) -> Tensor:
        """Over 2 for a patch that has swapped one of its type's lineages for another, and otherwise minus infinity.

        Ambient RNA only adds a lineage, and shallow sequencing only weakens one, so it takes both.
        """
        own = self.strongest[:, None]
        own_in_patch, own_in_type = self.seen_low.gather(1, own), self.known_high[self.types].gather(1, own)
        other_in_patch, other_in_type = self.seen_high, self.known_low[self.types]
        gaps = torch.minimum(own_in_patch, other_in_type) - torch.maximum(own_in_type, other_in_patch)
        swap = gaps.amax(1) / constants.LINEAGE_GAP
        return torch.where(swap > 1, 1 + swap, -torch.inf)


def _scores(counts: Tensor, marked: Tensor, n_genes: int) -> Tensor:
    floor = constants.LINEAGE_FLOOR * TOTAL / n_genes
    logs = (counts.clamp(min=0) / floor).log1p()[:, None] * (marked == torch.arange(constants.N_LINEAGES)[:, None])
    return F.pad(logs, (0, constants.LINEAGE_GENES)).topk(constants.LINEAGE_GENES).values.mean(2)
