"""The per-type-matched shift: a batch effect estimated so that the mix of types does not matter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ..training.algebra import group_means
from ..training.values import Transform

ROUNDS = 5
CLEAR_STRUCTURE = 10  # a covariance with the reference's types that splitting one population at random does not reach
TYPICAL_VARIANCE = 6e-4  # of one gene within one type, in cells of length 1
CELL_NOISE = 0.3 / TYPICAL_VARIANCE  # a cell's squared distance from its type's mean, in those variances


class Spread(NamedTuple):
    """Per cell: the variance between the query's groups, that between their reference types, and the covariance."""

    between: float
    foretold: float
    shared: float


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

    def spread(self, precision: Transform) -> Spread:
        shares = self.sizes / self.sizes.sum()
        seen, expected = self.centres - shares @ self.centres, self.means - shares @ self.means
        pairs = (seen, seen), (expected, expected), (seen, expected)
        return Spread(*(float(shares @ (precision(a) * b).sum(1)) for a, b in pairs))

    def cost(self, precision: Transform) -> float:
        """How much this grouping has to assume, per cell. Lower is better.

        Groups earn credit for explaining the query's variation, the more so the way their types do in the reference.
        Spreading the cells over more types costs, and so does a larger shift. The shift counts by its logarithm: the
        stronger the batch effect is anyway, the less a little more of it says.
        """
        shares, (between, foretold, shared) = self.sizes / self.sizes.sum(), self.spread(precision)
        shift = shares[None] @ (self.centres - self.means)
        moved = 150 * ((precision(shift) * shift).sum() + 10).log()
        by_chance = CELL_NOISE * (self.sizes > 0).sum() / self.sizes.sum()
        return float(moved + by_chance + 10 * torch.special.entr(shares).sum()) - (between + shared - foretold / 2)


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

    def settle(scores: Tensor) -> Match:
        guesses = scores.argmax(1)
        for _ in range(ROUNDS):
            match, earlier = Match.of(x, guesses, means), guesses
            if (guesses := improve(match).argmax(1)).equal(earlier):
                break
        return match

    unshifted = scores_after(torch.zeros_like(means[0]))
    safe = settle(unshifted)
    same_mix = settle(scores_after(x.mean(0) - sizes @ means / sizes.sum()))
    # The largest group may have swallowed its runner-up, so it starts halfway between the two.
    largest = safe.sizes.argmax()
    liking = unshifted[improve(safe).argmax(1) == largest].mean(0)
    runner_up = liking.index_fill(0, largest, -torch.inf).argmax()
    halved = settle(scores_after(safe.centres[largest] - (means[largest] + means[runner_up]) / 2))
    # The other starts are there to free swallowed types. One that merges types instead is never an improvement.
    least = safe.spread(precision).between
    rivals = [match for match in (same_mix, halved) if match.spread(precision).between >= least]
    margin = 1 + 100 / len(x)  # the costs of a few cells differ by chance
    best = min([safe, *rivals], key=lambda match: match.cost(precision) - margin * (match is safe))
    # Where types are many and faint, wrong guesses can feed on themselves until one type has every cell.
    # That wipes out the agreement with the reference that the first guesses had, and then nothing is moved.
    first = Match.of(x, unshifted.argmax(1), means)
    ruined = first.spread(precision).shared > 2 * best.spread(precision).shared + CLEAR_STRUCTURE
    return Match(means, means, first.sizes) if ruined else best
