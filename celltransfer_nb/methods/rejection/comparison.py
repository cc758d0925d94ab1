"""Patches of query cells beside their guessed types: the markers that they have lost, and the genes gained."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants
from ..adaptation.shift import Match
from .markers import Levels, marker_weights, other_types


class Patches(NamedTuple):
    """Counts per 10,000 in groups of similar query cells."""

    mean: Tensor
    error: Tensor
    sizes: Tensor
    types: Tensor


class Comparison:
    """Everything is measured against each type's anchors, the patches that fit it best, which cancels the batch."""

    def __init__(self, levels: Levels, patches: Patches) -> None:
        self.types = types = patches.types
        self.known, self.known_at_least, lowest, self.highest = _log_profiles(
            levels.mean, levels.mean - levels.error, levels.lowest, levels.highest
        )
        self.seen, upper = _log_profiles(patches.mean, patches.mean + patches.error)
        self.errors = upper - self.seen
        self.others = other_types(self.known)

        markers = marker_weights(self.known, torch.minimum(self.known_at_least, constants.FOLD * lowest))
        kept = (self.seen - self.others[types]) / (self.known - self.others + 1e-6)[types]
        self.lost = 1 - (kept.clamp(0, 1) * markers[types]).sum(1)

        members = F.one_hot(types, len(self.known)).T * patches.sizes
        self.shares = F.normalize(members, p=1)
        first = Match.of(_centred(self.known), _centred(self.shares @ self.seen), members.sum(1))
        distance = ((_centred(self.seen) - first.expected[types]) ** 2).sum(1)
        misfit = self.lost + distance / self._distinctness(first)
        # By fit and not by majority, because a novel type can far outnumber the one that it is taken for.
        self.anchors = F.normalize(members * (-misfit / constants.PATCH_TOLERANCE).exp(), p=1, eps=1e-30)
        # Novel cells bias the batch effect, so it is taken again from the anchors, the better ones above all.
        self.match = Match.of(first.means, _centred(self.anchors @ self.seen), first.sizes, self._trust(misfit))

    def strangeness(self) -> Tensor:
        """For each patch: the share of its type's markers that it lacks, plus what it has and the type does not."""
        expected = self.match.expected[self.types] + self.seen.mean(1, keepdim=True)
        allowed = constants.FOLD * torch.maximum(self.highest[self.types], expected)
        gained = (self.seen - 2 * self.errors - allowed).relu()
        amount = gained.norm(dim=1) / self._distinctness(self.match).sqrt()
        strangeness = self.lost + constants.GAINED_WEIGHT * amount**constants.GAINED_POWER
        # Half of what is usual comes from the other types, in case all of a type's patches are novel.
        usual = self.anchors @ strangeness
        overall = F.normalize(self.match.weights * self._trust(strangeness), p=1, dim=0) @ usual
        excess = strangeness - (usual[self.types] + overall) / 2
        return excess * (1 - constants.SHARED_DISCOUNT * self._shared(gained)).relu()

    def best_likeness(self) -> float:
        """The most that any sizeable group resembles its type, with no batch effect allowed for. At most 2.

        It adds the correlation over all genes to that over the genes which rise above the other types. A type
        that the reference hardly knows is less of a witness.
        """
        groups, sizes = self.anchors @ self.seen, self.match.sizes
        whole = F.cosine_similarity(_centred(groups), _centred(self.known))
        marked = F.cosine_similarity((groups - self.others).relu(), (self.known_at_least - self.others).relu())
        likeness = whole + marked - constants.LIKENESS_ERROR * (self.known - self.known_at_least).norm(dim=1)
        return float(likeness[sizes >= sizes.max().clamp(max=constants.GROUP_CELLS)].max())

    def _trust(self, badness: Tensor) -> Tensor:
        """A weight for each type, which falls with how bad even its anchors are."""
        return (-self.anchors @ badness / constants.TYPE_TOLERANCE).exp()

    def _shared(self, gained: Tensor) -> Tensor:
        """How far several other types gain the same genes as each patch, which then shows a donor or a treatment."""
        at_least = self.shares @ self.seen - (self.shares**2 @ self.errors**2).sqrt()
        responses = (at_least - constants.FOLD * self.highest).relu()
        likeness = F.normalize(gained) @ (responses / (responses.norm(dim=1, keepdim=True) + 0.01)).T
        best = likeness.scatter(1, self.types[:, None], 0).topk(min(constants.WITNESSES, len(responses)))
        return best.values.sum(1) / constants.WITNESSES

    def _distinctness(self, match: Match) -> Tensor:
        """How far each patch and its type stand out from the average type, as a squared distance."""
        middle = match.expected.mean(0)
        patches, types = (((rows - middle) ** 2).sum(1) for rows in (_centred(self.seen), match.expected))
        return patches + types[self.types] + 0.02


def _log_profiles(counts: Tensor, *more: Tensor) -> list[Tensor]:
    """Log profiles of length 1, and more levels on the same scale."""
    logs = [(constants.LEVEL_FACTOR * part.clamp(min=0)).log1p() for part in (counts, *more)]
    length = logs[0].norm(dim=1, keepdim=True).clamp(min=1e-12)
    return [part / length for part in logs]


def _centred(rows: Tensor) -> Tensor:
    return rows - rows.mean(1, keepdim=True)
