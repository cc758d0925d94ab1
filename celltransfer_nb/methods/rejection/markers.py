"""What each type of the reference expresses, and which genes mark it."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from .. import constants
from ..training.values import Moments, linear


class Levels(NamedTuple):
    """Each type's counts per 10,000 of every gene. Unlike a mean of logs, these do not depend on the depth."""

    mean: Tensor
    error: Tensor  # of the mean
    lowest: Tensor  # of the type's subtypes, as far as their cells can show it
    highest: Tensor

    @classmethod
    def of(cls, cells: sparse.csr_array, subtypes: Tensor, owners: Tensor) -> Self:
        """`subtypes` has each cell's subtype, and `owners` each subtype's type."""
        parts = Moments.of(cells, subtypes, len(owners), transform=linear)
        members = F.one_hot(owners).T * parts.sizes
        shares = F.normalize(members, p=1)
        whole = Moments(shares @ parts.mean, shares @ parts.square, members.sum(1))
        error, places = standard_error(parts), owners[:, None].expand_as(parts.mean)
        lowest = whole.mean.scatter_reduce(0, places, parts.mean + error, "amin", include_self=False)
        highest = whole.mean.scatter_reduce(0, places, parts.mean - error, "amax")
        return cls(whole.mean, standard_error(whole), lowest, highest)

    def merged(self, groups: Tensor, sizes: Tensor) -> "Levels":
        """For groups of types, whose types then count as their subtypes."""
        shares, places = F.normalize(F.one_hot(groups).T * sizes.sqrt(), p=1), groups[:, None].expand_as(self.mean)
        mean = shares @ self.mean
        lowest = mean.scatter_reduce(0, places, self.mean + self.error, "amin", include_self=False)
        highest = mean.scatter_reduce(0, places, self.highest, "amax")
        return Levels(mean, (shares**2 @ self.error**2).sqrt(), lowest, highest)

    def among(self, present: Tensor) -> "Levels":
        """With totals taken over only these genes."""
        factors = self.mean.sum(1, keepdim=True) / (self.mean @ present.float()).clamp(min=1e-9)[:, None]
        return Levels(*(part * present * factors for part in self))


def standard_error(moments: Moments) -> Tensor:
    return (moments.variance / (moments.sizes[:, None] - 1).clamp(min=1)).sqrt()


def other_types(profiles: Tensor) -> Tensor:
    """For each type and gene, the median of the other types."""
    ordered, middle = profiles.sort(0).values, (len(profiles) - 2) // 2
    return torch.where(profiles > ordered[middle], ordered[middle], ordered[middle + 1])


def marker_weights(profiles: Tensor, at_least: Tensor | None = None) -> Tensor:
    """Weights, summing to 1 for each type, on genes that are high in it and many times lower in most others.

    `at_least` is what each type can be relied on to express, if that is less than its profile.
    """
    lengths = profiles.clamp(min=0).norm(dim=1, keepdim=True).clamp(min=1e-12)
    profiles = profiles.clamp(min=0) / lengths
    own = profiles if at_least is None else at_least.clamp(min=0) / lengths
    others, floor = other_types(profiles), constants.MARKER_FLOOR * profiles.mean() + 1e-12
    return F.normalize(((own - others).relu() * ((own + floor) / (others + floor)).log()) ** 2, p=1)
