"""The per-type-matched shift: a batch effect estimated so that the mix of types does not matter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from .algebra import group_means
from .values import Transform

ROUNDS = 5
TYPICAL_VARIANCE = 6e-4  # of one gene within one type, in cells of length 1


@dataclass(frozen=True)
class Match:
    """The query's cells grouped by their guessed type, beside the reference's means of those types."""

    means: Tensor
    centres: Tensor
    sizes: Tensor

    @classmethod
    def of(cls, x: Tensor, guesses: Tensor, means: Tensor) -> Self:
        return cls(means, *group_means(x, guesses, len(means)))

    @property
    def weights(self) -> Tensor:
        """Between one vote per cell and one per type: a dominant type's quirks are not the batch effect."""
        weights = self.sizes**0.75 * self.sizes / (self.sizes + 0.5)
        return weights / weights.sum()

    @property
    def shift(self) -> Tensor:
        return self.weights @ (self.centres - self.means)

    def cost(self, precision: Transform) -> float:
        """How much this grouping has to assume, per cell. Lower is better.

        Explaining the query's variation earns credit. A large shift, groups that lie otherwise than the reference's
        types do, and splitting the cells over more types all cost.
        """
        shares = self.sizes / self.sizes.sum()
        centres, means = self.centres - shares @ self.centres, self.means - shares @ self.means
        shift = shares[None] @ (self.centres - self.means)
        explained, bent, moved = ((precision(rows) * rows).sum(1) for rows in (centres, centres - means, shift))
        return float(moved + shares @ (0.5 * bent - 1.5 * explained) + 10 * torch.special.entr(shares).sum())


def best_match(
    x: Tensor,
    start: Callable[[Tensor], Tensor],
    improve: Callable[[Match], Tensor],
    *,
    means: Tensor,
    sizes: Tensor,
    precision: Transform = lambda rows: rows / TYPICAL_VARIANCE,
) -> Match:
    """Alternate between guessing types and estimating the batch effect, from two starts, and keep the cheaper end.

    `start` guesses types given a shift, and `improve` given a match. Starting from no shift is safe for any mix of
    types. Starting from the difference of overall means gets out of a strong batch effect, and is wrong for a sorted
    query, which its cost then shows.
    """

    def settle(shift: Tensor) -> Match:
        guesses = start(shift)
        for _ in range(ROUNDS):
            match, earlier = Match.of(x, guesses, means), guesses
            if (guesses := improve(match)).equal(earlier):
                break
        return match

    overall = x.mean(0) - sizes @ means / sizes.sum()
    return min(settle(torch.zeros_like(overall)), settle(overall), key=lambda match: match.cost(precision))


def matched_shift(x: Tensor, scores_after: Transform, means: Tensor, sizes: Tensor) -> Tensor:
    """The shift for any classifier, given as its scores for `x` less a shift."""
    return best_match(
        x,
        lambda shift: scores_after(shift).argmax(1),
        lambda match: scores_after(match.shift).argmax(1),
        means=means,
        sizes=sizes,
    ).shift
