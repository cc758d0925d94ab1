"""One answer from several references, each of which has labelled the query with its own types."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants


class Ballot(NamedTuple):
    proba: Tensor  # cells by the reference's own types
    novelty: Tensor
    covers: Tensor  # own types by all types: a coarse type covers several
    weight: float


def reference_weights(confidences: Tensor) -> Tensor:
    """From each reference's mean confidence on the query, which is the best sign of how well it fits."""
    return (confidences / confidences.max()) ** constants.FIT_POWER


def vote(ballots: list[Ballot]) -> Tensor:
    """Each type's mean probability among the references that have it, weighted by how familiar each finds the cell.

    A reference that lacks a type votes against it only as far as it knows the cell as something else.
    """
    weights = [ballot.weight * (1.02 - ballot.novelty[:, None]) ** 2 for ballot in ballots]
    fine, is_named = _by_exact_name(ballots, weights)
    votes, voters = torch.zeros_like(fine), torch.zeros_like(fine)
    for weight, ballot in zip(weights, ballots, strict=True):
        has = ballot.covers.sum(0)
        votes += weight * _shared_by_subtypes(ballot, fine, is_named)
        voters += weight * (has + (1 - has) * (1 - 2 * ballot.novelty[:, None]).relu())
    return F.normalize(votes / voters.clamp(min=1e-30), p=1)


def _by_exact_name(ballots: list[Ballot], weights: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Each type's probability among the references that name it exactly, and whether any does.

    A reference gives a cell that is novel to it the nearest type all the same, so that does not count.
    """
    votes = torch.zeros(len(weights[0]), ballots[0].covers.shape[1])
    voters = torch.zeros_like(votes)
    for weight, ballot in zip(weights, ballots, strict=True):
        exact = ballot.covers * (ballot.covers.sum(1, keepdim=True) == 1)
        votes += weight * (1.5 - 2 * ballot.novelty[:, None]).clamp(0, 1) * (ballot.proba @ exact)
        voters += weight * exact.sum(0)
    return votes / voters.clamp(min=1e-30), voters[0] > 0


def _shared_by_subtypes(ballot: Ballot, fine: Tensor, is_named: Tensor) -> Tensor:
    """A coarse type's probability goes to its subtypes as the finer references divide it, or else evenly.

    A type that no reference names exactly is the rest of its parent, and gets what the others leave.
    """
    siblings = ballot.covers.T @ ballot.covers
    evidence = torch.where(is_named, fine, (1 - fine @ siblings).relu()) + constants.EVEN_SHARE
    return (ballot.proba / (evidence @ ballot.covers.T)) @ ballot.covers * evidence
