"""The answers of several references' classifiers as one."""

import numpy as np
import torch
from torch import Tensor

from ...methods.adaptation.voting import Ballot, reference_weights, vote
from ...methods.rejection.lineages import lineage_confidence
from ...results.answers import Answers
from ..models.model import Model

PIECE_CELLS = 8192


def join_answers(model: Model, answers: dict[str, Answers], calls: dict[str, np.ndarray]) -> Answers:
    """The embedding, and which barcodes are empty, are the leading reference's. `calls` are each one's guesses."""
    tree, lead = model.tree, answers[model.lead_name]
    covers = [torch.from_numpy(tree.covers(model.classifiers[name].types)).float() for name in answers]
    cells = ~lead.empty | lead.empty.all()
    weights = reference_weights(torch.tensor([part.proba.max(1)[cells].mean() for part in answers.values()]))
    lineages = torch.from_numpy(tree.lineages(tree.types))
    n_cells, n_coarser = lead.lineage_novelty.shape
    proba, unadapted = np.empty((n_cells, len(tree.types)), np.float32), np.empty(n_cells, np.int16)
    confidence, parents = np.empty((n_cells, n_coarser), np.float32), np.empty_like(lead.parents)
    for start in range(0, n_cells, PIECE_CELLS):
        rows = slice(start, start + PIECE_CELLS)
        parts = [Answers(*(array[rows] for array in part)) for part in answers.values()]
        ballots = [_ballot(*each) for each in zip(parts, covers, weights.tolist(), strict=True)]
        voted = vote(ballots)
        first_guesses = [
            ballot._replace(proba=torch.eye(len(ballot.covers))[part.unadapted.astype(int)])
            for ballot, part in zip(ballots, parts, strict=True)
        ]
        proba[rows], unadapted[rows] = voted, vote(first_guesses).argmax(1)
        parents[rows] = _doublets(voted, ballots, parts)
        if n_coarser:
            confidence[rows] = lineage_confidence(voted, voted, lineages)
    novelty = _novelty(model, answers, calls, proba.argmax(1))
    parents[lead.empty] = -1
    return lead._replace(
        proba=proba,
        unadapted=unadapted,
        parents=parents,
        novelty=novelty[:, -1],
        lineage_confidence=confidence,
        lineage_novelty=novelty[:, :-1],
    )


def own_calls(model: Model, name: str, answers: Answers) -> np.ndarray:
    """One reference's best guesses, as positions in the names of the model's tree."""
    positions = np.array([model.tree.positions[own] for own in model.classifiers[name].types], np.int16)
    return positions[answers.proba.argmax(1)]


def _ballot(answers: Answers, covers: Tensor, weight: float) -> Ballot:
    novelty = np.where(answers.empty, 1, answers.novelty)
    return Ballot(torch.from_numpy(answers.proba), torch.from_numpy(novelty), covers, weight)


def _doublets(voted: Tensor, ballots: list[Ballot], parts: list[Answers]) -> Tensor:
    """The two types that the weightiest reference finds in a cell, where the vote is split between them too."""
    found = torch.full((len(voted), 2), -1)
    for ballot, part in sorted(zip(ballots, parts, strict=True), key=lambda pair: pair[0].weight):
        rows = torch.from_numpy(np.flatnonzero(part.parents[:, 0] >= 0))
        shares, types = (ballot.covers[torch.from_numpy(part.parents)[rows].long()] * voted[rows, None]).max(2)
        is_split = shares.amin(1) > 0.25
        found[rows[is_split]] = types[is_split].sort(1).values
    return found


def _novelty(model: Model, answers: dict[str, Answers], calls: dict[str, np.ndarray], best: np.ndarray) -> np.ndarray:
    """Cells by levels: the lowest among the references that agree with the vote there, or else among all."""
    tree = model.tree
    related = tree.related(tree.names, tree.names)
    each = np.stack([np.c_[part.lineage_novelty, part.novelty] for part in answers.values()])
    agrees = np.stack([related[calls[name][:, None], tree.codes[best]] for name in answers])
    return np.where(agrees | ~agrees.any(0), each, 1).min(0)
