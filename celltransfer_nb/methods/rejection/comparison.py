"""Patches of query cells beside the reference's types, over the genes that vary on either side."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..adaptation.shift import Match
from ..training.values import Moments
from .thresholds import ENOUGH_CELLS

ANCHOR_SHARE = 0.15  # of a type's cells: few, because a novel type can outnumber the one it is taken for
FOLD = 2


class Comparison:
    def __init__(self, reference: Moments, query: Moments, types: Tensor, genes: Tensor) -> None:
        """`types` are the guessed types of the groups in `query`."""
        self.means, variance = reference.on_unit_cells(genes)
        self.patches, spread = query.on_unit_cells(genes)
        self.types, self.members = types, F.one_hot(types, len(self.means)).T * query.sizes
        self.match = Match(self.means, self._type_means(self.members, self.patches), self.members.sum(1))
        # A patch of one or two cells cannot show its own spread, so it borrows from the reference's.
        sizes = query.sizes[:, None]
        self.errors = (spread * sizes + variance[types] + (self.patches - self.means[types]) ** 2 / sizes) / sizes**2
        self.noise = self.errors.sum(1) + (variance.sum(1) / reference.sizes)[types]
        self.levels = F.normalize(self.means.clamp(min=0))
        self.markers = marker_weights(self.means)

    def strangeness(self) -> Tensor:
        """For each patch: how much further it lies from its type than is usual, plus markers lost and genes gained.

        All three are measured against the patches that fit that type best, which cancels most of the batch effect.
        """
        types, weights = self.types, self.match.weights
        recall, (misfit, reach) = self._recall(self.patches, types), self._misfit(self.match.shift)
        for _ in range(2):  # novel cells bias the shift, so it is taken again from the anchors
            fit = misfit - recall
            anchors = self._type_means(self.members * (fit <= self._quantile(fit, ANCHOR_SHARE)[types]), self.patches)
            trust = F.normalize(weights / (self._quantile(misfit, ANCHOR_SHARE) + 0.05) ** 2, p=1, dim=0)
            misfit, reach = self._misfit(trust @ (anchors - self.means))
        # What is usual for a type is bounded by what is usual for the others, in case all of its patches are novel.
        usual = self._quantile(misfit, 0.4)
        excess = misfit - usual.clamp(0.7 * weights @ usual, 2 * weights @ usual)[types]
        usual = self._quantile(recall, 0.75)
        lost = 1 - recall / usual.clamp(min=0.7 * weights @ usual + 1e-6)[types]
        allowed = FOLD * torch.maximum(self.means, anchors).clamp(min=0)[types] + 2 * self.errors.sqrt()
        gained = (self.patches - allowed).relu()
        return (excess + lost + 3 * gained.norm(dim=1) / reach.sqrt()) * (1 - self._shared(gained) / 0.85).relu()

    def kinship(self) -> float:
        """Evidence that the query is the reference's tissue: above 1 for the reference itself, near 0 by chance."""
        return self._marker_lead() + self._agreement() / 2

    def _agreement(self) -> float:
        """The correlation between how the patches differ and how their guessed types do."""
        shares = F.normalize(self.members.sum(0), p=1, dim=0)
        seen, expected = (rows - shares @ rows for rows in (self.patches, self.means[self.types]))
        lengths = (shares @ (seen**2).sum(1)) * (shares @ (expected**2).sum(1))
        return float(shares @ (seen * expected).sum(1) / (lengths + 1e-9).sqrt())

    def _marker_lead(self) -> float:
        """How far the guessed types' markers outshine other types', as a share of how far they do in the reference."""
        found = self.match.sizes.nonzero()[:, 0]

        def lead(profiles: Tensor) -> Tensor:
            recall = torch.stack([self._recall(profile[None], slice(None)) for profile in profiles[found]])
            own = recall[torch.arange(len(found)), found]
            return own - (recall.sum(1) - own) / (len(self.means) - 1)

        shares = F.normalize(self.match.sizes[found], p=1, dim=0)
        return float(shares @ (lead(self.match.centres) / lead(self.means).clamp(min=1e-3)))

    def _shared(self, gained: Tensor) -> Tensor:
        """How far two other types gain the same genes as each patch, which then shows a donor or a treatment."""
        programmes = self._type_means(self.members, gained) * (self.match.sizes >= ENOUGH_CELLS)[:, None]
        likeness = F.normalize(gained) @ (programmes / (programmes.norm(dim=1, keepdim=True) + 0.01)).T
        return likeness.scatter(1, self.types[:, None], 0).topk(2).values.mean(1)

    def _misfit(self, shift: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's squared distance from its type beyond noise, as a share of how distinct the two are."""
        centre = self.means.mean(0)
        moved, means = self.patches - (shift + centre), (self.means - centre)[self.types]
        reach = (moved**2).sum(1) + (means**2).sum(1)
        distance = reach - 2 * (moved * means).sum(1) - self.noise
        return distance.relu() / (reach + 0.1), reach + 0.1

    def _recall(self, profiles: Tensor, types: Tensor | slice) -> Tensor:
        """The share of each type's marker expression that the matching profile has."""
        have = F.normalize(profiles.clamp(min=0)) / (self.levels[types] + 1e-6)
        return (have.clamp(max=1) * self.markers[types]).sum(1)

    @staticmethod
    def _type_means(members: Tensor, rows: Tensor) -> Tensor:
        return members @ rows / members.sum(1, keepdim=True).clamp(min=1)

    def _quantile(self, values: Tensor, share: float) -> Tensor:
        """For each type, the value that this share of its cells are at or below."""
        ordered, order = values.sort()
        passed = self.members[:, order].cumsum(1)
        return ordered[(passed < share * passed[:, -1:]).sum(1)]


def marker_weights(means: Tensor) -> Tensor:
    """Weights, summing to 1 for each type, on genes that are high in it and many times lower in most others."""
    means = F.normalize(means.clamp(min=0))
    ordered, middle = means.sort(0).values, (len(means) - 2) // 2
    others = torch.where(means > ordered[middle], ordered[middle], ordered[middle + 1])  # the median of the rest
    floor = 0.1 * means.mean()
    weights = ((means - others).clamp(min=0) * ((means + floor) / (others + floor)).log()) ** 2
    return F.normalize(weights, p=1)
