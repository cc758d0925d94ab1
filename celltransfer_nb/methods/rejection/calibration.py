"""Scores into probabilities that can be taken at their word."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants

N_JUDGED = 1000


def gaps_between(at_types: Tensor) -> Tensor:
    """How much the lead of one type's score over another's changes on the way between the two.

    Row k of `at_types` holds the scores of type k's mean. For log likelihoods, a gap is a squared distance.
    """
    return (at_types.diagonal()[:, None] + at_types.diagonal() - at_types - at_types.T).clamp(min=0)


def probabilities(scores: Tensor, gaps: Tensor) -> Tensor:
    """A softmax of log likelihoods that allows for whole populations being off, as well as single cells.

    More counts make a cell's place between two types surer, but do not bring two studies' idea of those types closer.
    So the further apart two types are, the less a lead of a given size counts. That doubt is shared out among the
    rival types, and does not add up: a population is no likelier to be off because the reference has more types.
    """
    top, best = scores.max(1, keepdim=True)
    behind = scores - top
    astray = (behind / (1 + constants.POPULATION_NOISE * gaps[best[:, 0]])).exp().scatter(1, best, 0)
    astray *= astray.norm(dim=1, keepdim=True) / astray.sum(1, keepdim=True).clamp(min=1e-30)
    return F.normalize(torch.maximum(behind.exp(), astray), p=1)


def fit_sharpness(scores: Tensor, types: Tensor, gaps: Tensor, expected: float) -> Tensor:
    """The factor on scores under which held-out cells' true types are likeliest. It takes many to move it far."""
    steps, step = torch.linspace(-5, 2, 29, device=scores.device), 1 + len(types) // N_JUDGED
    scores, types = scores[::step], types[::step, None]

    def loss(factor: Tensor) -> Tensor:
        return -probabilities(factor * scores, factor * gaps).gather(1, types).clamp(min=1e-6).log().sum()

    # The prior has heavy tails, so that scores which tell nothing are flattened all the way.
    prior = constants.SHARPNESS_PRIOR * (steps**2).log1p()
    losses = torch.stack([loss(expected * size.exp()) for size in steps]) + prior
    return expected * steps[losses.argmin()].exp()
