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


class Tolerance(NamedTuple):
    line: float  # of the difference from the anchors
    lost_weight: float
    largest: float  # the most that a patch may differ from its type, whatever the anchors do


class Comparison:
    """A type's anchors are the patches that keep most of its markers. Measuring against them cancels the batch."""

    def __init__(self, levels: Levels, patches: Patches) -> None:
        self.types = types = patches.types
        self.known, self.known_at_least, lowest, self.highest = _log_profiles(
            levels.mean, levels.mean - levels.error, levels.lowest, levels.highest
        )
        self.seen, upper = _log_profiles(patches.mean, patches.mean + patches.error)
        self.errors, self.others = upper - self.seen, other_types(self.known)

        # A marker is something that all of the type's subtypes have.
        markers = marker_weights(self.known, torch.minimum(self.known_at_least, constants.FOLD * lowest))
        kept = (self.seen - self.others[types]) / (self.known - self.others + 1e-6)[types]
        self.lost = 1 - (kept.clamp(0, 1) * markers[types]).sum(1)

        members = F.one_hot(types, len(self.known)).T * patches.sizes
        self.shares, self.sizes = F.normalize(members, p=1), members.sum(1)
        # By fit and not by majority, because a novel type can far outnumber the one that it is taken for.
        self.anchors = F.normalize(members * (-self.lost / constants.PATCH_TOLERANCE).exp(), p=1)
        # For the same reason a type's size counts for little here.
        trust = (-self.anchors @ self.lost / constants.TYPE_TOLERANCE).exp()
        self.match = Match.of(_centred(self.known), _centred(self.anchors @ self.seen), self.sizes.sqrt(), trust)

    def dissimilarity(self, tolerance: Tolerance) -> Tensor:
        """For each patch: how much more it differs from its type than anchors do, in what it lacks and what it has.

        It is 1 on the line.
        """
        gained, pattern = self._gained(), self._marker_pattern(self.seen, self.types)
        gain = constants.GAINED_WEIGHT * (gained.norm(dim=1) / self._distinctness()) ** constants.GAINED_POWER
        difference = tolerance.lost_weight * self.lost + gain - constants.PATTERN_WEIGHT * pattern
        shared = self._shared(gained)
        usual = self.anchors @ difference
        # Part of what is usual comes from the other types, in case all of a type's patches are novel.
        excess = difference - torch.lerp(self.match.weights @ usual, usual[self.types], constants.OWN_ANCHORS)
        excess *= (1 - constants.SHARED_DISCOUNT * shared).relu()
        # Where nearly all of the query is novel, so are the anchors, and only the patch itself can tell.
        excess += constants.NO_PATTERN * (1 - pattern / constants.PATTERN_LINE).relu()
        beyond_any_batch = difference - shared * gain - tolerance.largest
        at_least = torch.where(beyond_any_batch > 0, 1 + beyond_any_batch / constants.NOVELTY_LINE, -torch.inf)
        return torch.maximum(excess / tolerance.line, at_least)

    def best_similarity(self) -> float:
        """The most that any sizeable group resembles its type, with no batch effect allowed for. At most 2.

        A type that the reference hardly knows counts for less.
        """
        groups, sizes = self.anchors @ self.seen, self.sizes
        similarity = F.cosine_similarity(_centred(groups), _centred(self.known))
        similarity += self._marker_pattern(groups, torch.arange(len(groups)))
        similarity -= constants.SIMILARITY_ERROR * (self.known - self.known_at_least).norm(dim=1)
        return float(similarity[sizes >= sizes.max().clamp(max=constants.GROUP_CELLS)].max())

    def _marker_pattern(self, profiles: Tensor, types: Tensor) -> Tensor:
        """From 0 to 1: whether the same genes rise above the other types in each profile as in its type."""
        background = constants.FOLD * self.others
        seen, known = (profiles - background[types]).relu(), (self.known_at_least - background).relu()[types]
        # Close types have next to no such genes, and then it is a match to have none either.
        floor = constants.PATTERN_FLOOR**2
        return ((seen * known).sum(1) + floor) / (((seen**2).sum(1) + floor) * ((known**2).sum(1) + floor)).sqrt()

    def _gained(self) -> Tensor:
        """How far each gene surely exceeds what any of the type's subtypes, or the batch effect, would give."""
        expected = self.match.expected[self.types] + self.seen.mean(1, keepdim=True)
        allowed = constants.FOLD * torch.maximum(self.highest[self.types], expected)
        return (self.seen - 2 * self.errors - allowed).relu()

    def _shared(self, gained: Tensor) -> Tensor:
        """How far several other types gain the same genes as each patch, which then shows a donor or a treatment."""
        at_least = self.shares @ self.seen - (self.shares**2 @ self.errors**2).sqrt()
        responses = (at_least - constants.FOLD * self.highest).relu()
        similarity = F.normalize(gained) @ (responses / (responses.norm(dim=1, keepdim=True) + 0.01)).T
        best = similarity.scatter(1, self.types[:, None], 0).topk(min(constants.RESPONDING_TYPES, len(responses)))
        return best.values.sum(1) / constants.RESPONDING_TYPES

    def _distinctness(self) -> Tensor:
        """How far each patch and its type stand out from the average type."""
        middle = self.match.expected.mean(0)
        patches, types = (((rows - middle) ** 2).sum(1) for rows in (_centred(self.seen), self.match.expected))
        return (patches + types[self.types] + 0.02).sqrt()


def _log_profiles(counts: Tensor, *more: Tensor) -> list[Tensor]:
    """Log profiles of length 1, and more levels on the same scale."""
    logs = [(constants.LEVEL_FACTOR * part.clamp(min=0)).log1p() for part in (counts, *more)]
    length = logs[0].norm(dim=1, keepdim=True).clamp(min=1e-12)
    return [part / length for part in logs]


def _centred(rows: Tensor) -> Tensor:
    return rows - rows.mean(1, keepdim=True)
