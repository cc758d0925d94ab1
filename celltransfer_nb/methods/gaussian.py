"""Types as Gaussians that share one covariance: a few broad directions, plus noise per gene."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from .algebra import group_means, principal_axes
from .run import Run

RANK = 30
VARIANCE_FLOOR = 4e-4  # a gene that is quiet in the reference need not be quiet in another batch
SHRINKAGE = 4  # a difference of two standard errors is halved


@dataclass(frozen=True)
class Gaussians:
    means: Tensor  # types by genes
    noise: Tensor  # each gene's own variance
    factors: Tensor  # genes by directions in which a type's cells vary together

    @classmethod
    def fit(cls, x: Tensor, types: Tensor, n_types: int, run: Run) -> Self:
        means, sizes = group_means(x, types, n_types)
        residuals = means[types].sub_(x)
        axes, variances = principal_axes(residuals, RANK, run)
        factors, spread = axes * variances.sqrt(), group_means(residuals.square_(), types, n_types)[0]
        noise = (sizes @ spread / len(x) - (factors**2).sum(1)).clamp(min=0)
        sizes = sizes[:, None]
        errors = (spread * sizes + 2 * noise) / (sizes + 1) / sizes
        return cls(_shrunk(means, errors), VARIANCE_FLOOR + 0.7 * noise, factors)

    def precision(self, rows: Tensor) -> Tensor:
        """Rows times the inverse covariance, by the Woodbury identity."""
        scaled = self.factors / self.noise[:, None]
        core = self.factors.T @ scaled + torch.eye(scaled.shape[1], device=rows.device)
        return rows / self.noise - torch.linalg.solve(core, (rows @ scaled).T).T @ scaled.T

    def discriminant(self) -> tuple[Tensor, Tensor]:
        """The weight (types by genes) and bias that give each type's log likelihood, up to a constant."""
        centre = self.means.mean(0)
        weight = self.precision(self.means - centre)
        return weight, -0.5 * (weight * (self.means + centre)).sum(1)

    def axes(self, limit: int) -> Tensor:
        """Columns along which the types differ most, then two along which cells of one type do. Noise is about 1."""
        centred = self.means - self.means.mean(0)
        weight = self.precision(centred)
        lengths, mixes = torch.linalg.eigh(weight @ centred.T)
        between = (weight.T @ mixes / lengths.clamp(min=1e-6).sqrt()).flip(1)[:, : min(len(centred) - 1, limit - 2)]
        within = self.factors[:, :2]
        return torch.cat([between, within / (within**2).sum(0).clamp(min=VARIANCE_FLOOR)], dim=1)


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
    return means - own * SHRINKAGE * errors / (own**2 + SHRINKAGE * errors + 1e-12)
