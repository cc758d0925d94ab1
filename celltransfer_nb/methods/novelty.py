"""How unlike the reference a query cell is, whichever method guessed its type.

One cell is too noisy to judge, so the query is cut into patches of similar cells. A patch is novel when it lies
further from its type than that type's other patches do, lacks the type's markers, and expresses genes that the type
does not. Measuring against the query's own best-fitting patches cancels most of the batch effect.
"""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from .algebra import group_means, nearest, squared_distances
from .run import Run
from .shift import Match
from .values import Moments

N_GENES = 1500
PATCH_CELLS = 15
MAX_PATCHES = 400
LINE = 0.4  # the raw score that is reported as 0.5
KINSHIP_NEEDED = 0.27


@dataclass(frozen=True)
class Novelty:
    centres: Tensor  # of the patches, in the query's components
    types: Tensor
    scores: Tensor
    kinship: float  # of the whole query: 1 if its cells carry their types' markers as the reference's do, 0 if not

    @classmethod
    def fit(
        cls, reference: Moments, damped: sparse.csr_array, genes: Tensor, components: Tensor, guesses: Tensor, run: Run
    ) -> Self:
        """`genes` are those that vary in the query."""
        patches = _patches(components, guesses, run).cpu()
        n_patches = int(patches.max()) + 1
        types = torch.zeros(n_patches, dtype=torch.long).scatter_(0, patches, guesses.cpu())
        query = Moments.of(damped, patches, n_patches)
        genes = torch.cat([reference.most_variable(N_GENES), genes]).unique()
        comparison = _Comparison(reference, query, types, genes)
        centres = group_means(components.cpu(), patches, n_patches)[0]
        return cls(centres, types, comparison.scores(), comparison.kinship())

    @property
    def foreign(self) -> bool:
        return self.kinship < KINSHIP_NEEDED

    def score(self, components: Tensor, guesses: Tensor) -> Tensor:
        """From 0 to 1: a blend of the nearest patches, those of the cell's own type first."""
        distances = squared_distances(components, self.centres)
        distances *= 1 + (guesses[:, None] != self.types)
        distances, near = distances.topk(min(4, len(self.centres)), largest=False)
        weights = F.normalize((distances + 1e-9) ** -2, p=1)
        raw = (weights * self.scores[near]).sum(1)
        if self.foreign:
            raw = raw.clamp(min=0) + LINE + KINSHIP_NEEDED - self.kinship + 0.05
        return torch.sigmoid(3 * torch.asinh(raw / LINE - 1))


def _patches(components: Tensor, guesses: Tensor, run: Run) -> Tensor:
    """k-means within each guessed type."""
    patches, n_made = torch.empty_like(guesses), 0
    cells_each = max(PATCH_CELLS, len(guesses) / MAX_PATCHES)
    for kind in guesses.unique():
        points = components[members := guesses == kind]
        n_patches = max(1, round(len(points) / cells_each))
        # Starting far from the middle gives a small, distinct group a patch of its own.
        pull = ((points - points.mean(0)) ** 2).sum(1) + 1e-12
        centres = points[(pull / -run.uniform(len(points)).log()).topk(n_patches).indices]
        for _ in range(4):
            assigned = nearest(points, centres, 1)[1][:, 0].unique(return_inverse=True)[1]
            centres = group_means(points, assigned, int(assigned.max()) + 1)[0]
        patches[members], n_made = n_made + assigned, n_made + len(centres)
    return patches


class _Comparison:
    """The query's patches beside the reference's types."""

    def __init__(self, reference: Moments, query: Moments, types: Tensor, genes: Tensor) -> None:
        self.means, variance = reference.on_unit_cells(genes)
        self.patches, spread = query.on_unit_cells(genes)
        self.types, self.sizes, sizes = types, query.sizes, query.sizes[:, None]
        self.members = F.one_hot(types, len(self.means)).T * self.sizes
        self.match = Match(self.means, self._type_means(self.members), self.members.sum(1))
        # A patch of one or two cells cannot show its own spread, so it borrows from the reference's.
        self.errors = (spread * sizes + variance[types] + (self.patches - self.means[types]) ** 2 / sizes) / sizes**2
        self.noise = self.errors.sum(1) + (variance.sum(1) / reference.sizes)[types]
        self.markers = marker_weights(self.means)

    def scores(self) -> Tensor:
        types, weights = self.types, self.match.weights
        misfit, reach = self._misfit(self.match.shift)
        for _ in range(2):  # novel cells bias the shift, so it is taken again from the patches that fit best
            anchors = self._type_means(self.members * (misfit <= self._quantile(misfit, 0.4)[types]))
            trust = F.normalize(weights / (self._quantile(misfit, 0.2) + 0.05) ** 2, p=1, dim=0)
            misfit, reach = self._misfit(trust @ (anchors - self.means))
        usual = self._quantile(misfit, 0.25)
        # The bounds matter where all of a type's patches are novel.
        excess = misfit - usual.clamp(0.7 * weights @ usual, 1.5 * weights @ usual)[types]
        recall = self._recall(self.patches + self.slack * self.errors.sqrt(), types)
        usual = self._quantile(recall, 0.75)
        lost = 1 - recall / usual.clamp(min=0.8 * weights @ usual + 1e-6)[types]
        expected = torch.maximum(self.means, anchors).clamp(min=0)[types]
        gained = (self.patches - 2 * expected - 2 * self.errors.sqrt()).clamp(min=0).norm(dim=1) / reach.sqrt()
        self.parts = excess, lost, gained
        return excess + 0.5 * lost + gained

    slack = 0.0

    def kinship(self) -> float:
        """How much better the guessed types' markers are expressed than other types', as a share of the reference's."""
        match, n_types = self.match, len(self.means)
        found = match.sizes.nonzero()[:, 0]

        def lead(profiles: Tensor) -> Tensor:
            recall = torch.stack([self._recall(row.expand(n_types, -1), torch.arange(n_types)) for row in profiles])
            own = recall[torch.arange(len(found)), found]
            return own - (recall.sum(1) - own) / (n_types - 1)

        shares = match.sizes / match.sizes.sum()
        markers = shares[found] @ (lead(match.centres[found]) / lead(self.means[found]).clamp(min=1e-3))
        return float(markers)

    def _misfit(self, shift: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's squared distance from its type beyond noise, as a share of how distinct the two are."""
        centre, moved, means = self.means.mean(0), self.patches - shift, self.means[self.types]
        reach = ((moved - centre) ** 2).sum(1) + ((means - centre) ** 2).sum(1) + self.floor
        return (((moved - means) ** 2).sum(1) - self.noise).clamp(min=0) / reach, reach

    floor = 1e-6

    def _recall(self, profiles: Tensor, types: Tensor) -> Tensor:
        """The share of each type's marker expression that its profile has."""
        have = F.normalize(profiles.clamp(min=0)) / (F.normalize(self.means.clamp(min=0))[types] + 1e-6)
        return (have.clamp(max=1) * self.markers[types]).sum(1)

    def _type_means(self, members: Tensor) -> Tensor:
        return members @ self.patches / members.sum(1, keepdim=True).clamp(min=1)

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
