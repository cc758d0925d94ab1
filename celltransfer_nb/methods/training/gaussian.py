"""Types as Gaussians that share one covariance: a few broad directions, plus noise per gene."""

from dataclasses import dataclass, fields
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants
from .algebra import group_means, principal_axes
from .run import Run


@dataclass(frozen=True)
class Gaussians:
    means: Tensor  # types by genes
    noise: Tensor  # each gene's own variance
    factors: Tensor  # genes by directions in which a type's cells vary together
    sizes: Tensor

    @classmethod
    def from_state(cls, state: dict[str, Tensor]) -> Self:
        return cls(**{field.name: state[field.name] for field in fields(cls)})

    @classmethod
    def fit(cls, x: Tensor, types: Tensor, n_types: int, run: Run) -> Self:
        means, sizes = group_means(x, types, n_types)
        residuals = means[types].sub_(x)
        axes, variances = principal_axes(residuals, constants.N_FACTORS, run)
        spread = group_means(residuals.square_(), types, n_types)[0]
        return cls.from_moments(means, spread, axes * variances.sqrt(), sizes)

    @classmethod
    def from_moments(cls, means: Tensor, spread: Tensor, factors: Tensor, sizes: Tensor) -> Self:
        """`spread` is each gene's whole variance in each type."""
        noise = (sizes @ spread / sizes.sum() - (factors**2).sum(1)).clamp(min=0)
        errors = (spread + 2 * noise / sizes[:, None]) / (sizes[:, None] + 1)
        return cls(_shrunk(means, errors), floored(noise), factors, sizes)

    def precision(self, rows: Tensor) -> Tensor:
        """Rows times the inverse covariance."""
        scaled, core = self._woodbury()
        return rows / self.noise - torch.linalg.solve(core, (rows @ scaled).T).T @ scaled.T

    def distances(self, rows: Tensor) -> Tensor:
        """Each row's squared length, in units of the covariance."""
        scaled, core = self._woodbury()
        along = rows @ scaled
        return rows.square() @ (1 / self.noise) - (torch.linalg.solve(core, along.T).T * along).sum(1)

    def discriminant(self) -> tuple[Tensor, Tensor]:
        """The weight (types by genes) and bias that give each type's log likelihood, up to a constant."""
        centre = self.means.mean(0)
        weight = self.precision(self.means - centre)
        return weight, -0.5 * (weight * (self.means + centre)).sum(1)

    def first_guess(self) -> tuple[Tensor, Tensor]:
        """The discriminant, mixed with each type's share when a cell is read as a blend of all types.

        Likelihood alone gives a shallow cell to whichever type lies nearest the middle. The shares keep their order
        however shallow a cell is, but blur close types.
        """
        weight, bias = self.discriminant()
        centre = self.means.mean(0)
        gram = weight @ (self.means - centre).T
        shares = torch.linalg.solve(torch.eye(len(gram), device=gram.device) + gram / len(gram), weight)
        shares *= gram.trace() / (shares * (self.means - centre)).sum().clamp(min=1e-12)  # on the same scale
        return weight.lerp(shares, constants.BLEND_SHARE), bias.lerp(-shares @ centre, constants.BLEND_SHARE)

    def axes(self, limit: int) -> Tensor:
        """Columns along which the types differ most, then two along which cells of one type do. Noise is about 1."""
        centred = self.means - self.means.mean(0)
        weight = self.precision(centred)
        lengths, mixes = torch.linalg.eigh(weight @ centred.T)
        between = (weight.T @ mixes / lengths.clamp(min=1e-6).sqrt()).flip(1)[:, : min(len(centred) - 1, limit - 2)]
        return torch.cat([between, self._within_axes()], dim=1)

    def axes_onto(self, places: Tensor) -> Tensor:
        """Axes like those, on which the types' means have the given places around their middle."""
        centred, within = self.means - self.means.mean(0), self._within_axes()
        axes, weight = F.pad(within, (places.shape[1] - within.shape[1], 0)), self.precision(centred)
        return axes + weight.T @ torch.linalg.pinv(centred @ weight.T, rtol=1e-4) @ (places - centred @ axes)

    def _woodbury(self) -> tuple[Tensor, Tensor]:
        """The two small matrices that the Woodbury identity inverts the covariance with."""
        scaled = self.factors / self.noise[:, None]
        return scaled, self.factors.T @ scaled + torch.eye(scaled.shape[1], device=scaled.device)

    def _within_axes(self) -> Tensor:
        within = self.factors[:, :2]
        return within / (within**2).sum(0).clamp(min=self.noise.min())


def floored(noise: Tensor) -> Tensor:
    return noise + constants.NOISE_FLOOR / len(noise)


def _shrunk(means: Tensor, errors: Tensor) -> Tensor:
    """Each mean, pulled towards the blend of other types that is most like it, in genes where it is uncertain.

    A rare type's mean is mostly noise. That puts it far from every cell, and its cells go to a commoner type.
    """
    centred = means - means.mean(0)
    gram = centred @ centred.T
    identity = torch.eye(len(means), device=means.device)
    # Row k of the inverse holds the ridge regression of type k on the others; the constant makes its weights sum to 1.
    scale = gram.diagonal().mean().clamp(min=1e-9)
    inverse = torch.linalg.inv(gram / scale + 0.05 * identity + 100)
    own = inverse @ centred / inverse.diagonal()[:, None]
    by_chance = 2**2 * errors  # two standard errors
    return means - constants.MEAN_SHRINKAGE * own * by_chance / (own**2 + by_chance + 1e-12)
