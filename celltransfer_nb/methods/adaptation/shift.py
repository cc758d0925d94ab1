"""The batch effect as a shift for each gene and one contrast, estimated so that the mix of types does not matter.

A query's type is taken to be `shift + contrast * the reference's type`. Shallow sequencing, ambient RNA and a
reference of bulk profiles all make the query's types less distinct than the reference's. A shift alone cannot follow
that, and makes up for it by moving whole populations into the types that lie nearest the middle.
"""

from dataclasses import dataclass, replace
from typing import Self

import torch.nn.functional as F
from torch import Tensor

from .. import constants
from ..training.algebra import group_means
from ..training.gaussian import Gaussians, floored
from .neighbours import Sample


@dataclass(frozen=True)
class Match:
    """The query's cells grouped by their guessed type, beside the reference's means of those types."""

    means: Tensor
    centres: Tensor
    sizes: Tensor
    weights: Tensor
    contrast: Tensor
    shift: Tensor

    @classmethod
    def of(cls, means: Tensor, centres: Tensor, sizes: Tensor, trust: Tensor | float = 1) -> Self:
        weights = F.normalize(trust * sizes**constants.SIZE_POWER, p=1, dim=0)
        known, seen = weights @ means, weights @ centres
        shared = weights @ ((means - known) * (centres - seen)).sum(1) + constants.CONTRAST_PRIOR * known @ seen
        whole = weights @ ((means - known) ** 2).sum(1) + constants.CONTRAST_PRIOR * known @ known
        contrast = (shared / whole.clamp(min=1e-12)).clamp(*constants.CONTRAST_RANGE)
        shift = (seen - contrast * known) / (1 + constants.SHIFT_SHRINKAGE * weights @ weights)
        return cls(means, centres, sizes, weights, contrast, shift)

    @property
    def expected(self) -> Tensor:
        """The reference's types as they should look in the query."""
        return self.shift + self.contrast * self.means

    def undo(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """A linear layer that takes the batch effect off its input first."""
        return weight / self.contrast, bias - weight @ self.shift / self.contrast


def match_types(x: Tensor, reference: Gaussians, sample: Sample) -> Match:
    """Alternate between guessing the cells' types and estimating the batch effect, starting from none."""
    weight, bias = reference.first_guess()
    pooled = sample.pool(x @ weight.T)
    guesses = (pooled + bias).argmax(1)
    for _ in range(constants.ROUNDS):
        match, earlier = Match.of(reference.means, *group_means(x, guesses, len(bias))), guesses
        guesses = (pooled / match.contrast + match.undo(weight, bias)[1]).argmax(1)
        if guesses.equal(earlier):
            break
    return match


def moved(reference: Gaussians, match: Match, x: Tensor) -> Gaussians:
    """The reference's types moved onto the query's cells `x`, gene by gene, with the query's own noise.

    A gene that tells the types apart in the reference but not in the query gets a contrast near zero, and so no say.
    """
    weights, shares = match.weights, match.sizes / match.sizes.sum()
    squares = sum(piece.square().sum(0) for piece in x.split(256))  # faster than a norm down the columns
    noise = floored((squares / len(x) - shares @ match.centres**2).clamp(min=0))
    middle, differences = weights @ match.expected, reference.means - weights @ reference.means
    prior = noise  # it takes a difference beyond the noise to give a gene a contrast of its own
    shared = weights @ (differences * (match.centres - middle)) + prior * match.contrast
    means = middle + differences * (shared / (weights @ differences**2 + prior)).clamp(min=0)
    return replace(reference, means=means, noise=noise)
