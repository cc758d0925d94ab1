"""Scores into probabilities that can be taken at their word, and into sets of possible types."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

TAIL = 4
SET_CUTOFF = 0.05


def probabilities(scores: Tensor, temperature: Tensor) -> Tensor:
    """A softmax with heavy tails. Doublets and wrong labels are never as rare as a Gaussian makes them."""
    behind = (scores.amax(-1, keepdim=True) - scores) / temperature
    return (-TAIL * torch.log1p(behind / TAIL)).softmax(-1)


def fit_temperature(scores: Tensor, types: Tensor) -> Tensor:
    """The temperature under which held-out cells' true types are likeliest."""
    truth = F.one_hot(types, scores.shape[1]).float()
    # Platt's targets: n cells without an error do not show that there will never be one.
    truth += scores.argsort(1)[:, -2:, None].eq(torch.arange(scores.shape[1], device=scores.device)).sum(1) / len(types)
    spread = scores.std(1).mean().clamp(min=1e-6)
    candidates = spread * torch.logspace(-3, 0.5, 36, device=scores.device)
    losses = [-(truth * probabilities(scores, candidate).log()).sum() for candidate in candidates]
    return candidates[torch.stack(losses).argmin()]


def possible_types(proba: np.ndarray) -> np.ndarray:
    """The best guess, and every other type that is not ruled out."""
    return (proba >= SET_CUTOFF) | (proba == proba.max(1, keepdims=True))
