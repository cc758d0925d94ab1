"""Scores into probabilities that can be taken at their word, and into sets of possible types."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants

SET_CUTOFF = 0.05


def gaps_between(at_types: Tensor) -> Tensor:
    """How much the lead of one type's score over another's changes on the way between the two.

    Row k of `at_types` holds the scores of type k's mean. For log likelihoods, a gap is a squared distance.
    """
    return (at_types.diagonal()[:, None] + at_types.diagonal() - at_types - at_types.T).clamp(min=0)


def probabilities(scores: Tensor, gaps: Tensor) -> Tensor:
    """A softmax of log likelihoods that allows for whole populations being off, as well as single cells.

    More counts make a cell's place between two types surer, but do not bring two studies' idea of those types closer.
    So the further apart two types are, the less a lead of a given size counts.
    """
    top, best = scores.max(1, keepdim=True)
    return ((scores - top) / (1 + constants.POPULATION_NOISE * gaps[best[:, 0]])).softmax(1)


def fit_temperature(scores: Tensor, types: Tensor) -> Tensor:
    """What to divide scores by, so that held-out cells' true types are likeliest."""
    truth = F.one_hot(types, scores.shape[1]).float()
    # Platt's targets: n cells without an error do not show that there will never be one.
    truth += F.one_hot(scores.topk(2).indices, scores.shape[1]).sum(1) / len(types)
    candidates = scores.std(1).mean().clamp(min=1e-6) * torch.logspace(-3, 0.5, 36, device=scores.device)
    losses = [-(truth * (scores / candidate).log_softmax(1)).sum() for candidate in candidates]
    return candidates[torch.stack(losses).argmin()]


def possible_types(proba: np.ndarray) -> np.ndarray:
    """The best guess, and every other type that is not ruled out."""
    return (proba >= SET_CUTOFF) | (proba == proba.max(1, keepdims=True))
