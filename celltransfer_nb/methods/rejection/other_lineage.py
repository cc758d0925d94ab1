"""Patches whose textbook markers show another lineage than that of their guessed type.

A type's own markers only set it apart from the reference's other types. Among brain cells, those of a macrophage are
genes that every leukocyte has, so B cells seem to fit it.
"""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants
from ..training.values import TOTAL
from .comparison import Patches
from .markers import Levels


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
        floor = constants.LINEAGE_FLOOR * TOTAL / n_genes
        members = marked == torch.arange(max(marked.tolist(), default=0) + 1)[:, None]

        def scores(counts: Tensor) -> Tensor:
            logs = (counts.clamp(min=0) / floor).log1p()[:, None] * members
            return F.pad(logs, (0, constants.LINEAGE_GENES)).topk(constants.LINEAGE_GENES).values.mean(2)

        return cls(
            seen_low=scores(patches.mean - patches.error),
            seen_high=scores(patches.mean + patches.error),
            known_low=scores(levels.mean - levels.error),
            known_high=scores(levels.highest),
            types=patches.types,
        )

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
