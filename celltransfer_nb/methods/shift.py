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
CELL_NOISE = 0.3 / TYPICAL_VARIANCE  # a cell's squared distance from its type's mean, in those variances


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

        Explaining the query's variation earns credit. Groups that lie otherwise than the reference's types do cost,
        and so do spreading the cells over more types and a larger shift. The shift counts by its logarithm: the
        stronger the batch effect is anyway, the less a little more of it says.
        """
        shares = self.sizes / self.sizes.sum()
        centres, means = self.centres - shares @ self.centres, self.means - shares @ self.means
        shift = shares[None] @ (self.centres - self.means)
        explained, bent, moved = ((precision(rows) * rows).sum(1) for rows in (centres, centres - means, shift))
        by_chance = CELL_NOISE * (self.sizes > 0).sum() / self.sizes.sum()
        spread = 10 * torch.special.entr(shares).sum()
        return float(shares @ (0.5 * bent - 1.5 * explained) + by_chance + spread + 150 * (moved + 10).log())


def best_match(
    x: Tensor,
    scores_after: Transform,
    improve: Callable[[Match], Tensor],
    *,
    means: Tensor,
    sizes: Tensor,
    precision: Transform = lambda rows: rows / TYPICAL_VARIANCE,
) -> Match:
    """Alternate between guessing types and estimating the batch effect, from three starts, and keep the cheapest end.

    `scores_after` scores the cells given a shift, and `improve` given a match. Starting from no shift is safe for any
    mix of types, and is kept unless clearly beaten. The other starts get out of a bad first guess, and where they do
    harm, as the second does on a sorted query, their cost shows it.
    """

    def settle(shift: Tensor) -> Match:
        guesses = scores_after(shift).argmax(1)
        for _ in range(ROUNDS):
            match, earlier = Match.of(x, guesses, means), guesses
            if (guesses := improve(match).argmax(1)).equal(earlier):
                break
        return match

    safe = settle(torch.zeros_like(means[0]))
    same_mix = settle(x.mean(0) - sizes @ means / sizes.sum())
    # The largest group may have swallowed its runner-up, so it starts halfway between the two.
    largest = safe.sizes.argmax()
    liking = scores_after(torch.zeros_like(means[0]))[improve(safe).argmax(1) == largest].mean(0)
    runner_up = liking.index_fill(0, largest, -torch.inf).argmax()
    halved = settle(safe.centres[largest] - (means[largest] + means[runner_up]) / 2)
    return min(safe, same_mix, halved, key=lambda match: match.cost(precision) - (match is safe))
