"""Types as Gaussians that share one covariance: a few broad directions, plus noise per gene."""

from dataclasses import dataclass, fields, replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from ..adaptation.shift import Match, best_match
from .algebra import group_means, principal_axes
from .run import Run
from .values import Transform

RANK = 30
VARIANCE_FLOOR = 4e-4  # a gene that is quiet in the reference need not be quiet in another batch
SHRINKAGE = 4  # a difference of two standard errors is halved
GAIN_PRIOR = 0.7  # in units of a gene's noise: how much evidence it takes to change its gain from 1
DISTRUST = 3  # how much a gene's variance grows with what neither shift nor gain explains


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
        axes, variances = principal_axes(residuals, RANK, run)
        factors, spread = axes * variances.sqrt(), group_means(residuals.square_(), types, n_types)[0]
        noise = (sizes @ spread / len(x) - (factors**2).sum(1)).clamp(min=0)
        errors = (spread + 2 * noise / sizes[:, None]) / (sizes[:, None] + 1)
        return cls(_shrunk(means, errors), VARIANCE_FLOOR + 0.7 * noise, factors, sizes)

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

    def match(self, x: Tensor, smooth: Transform) -> Match:
        """Group a query's cells by type while estimating its batch effect. Neighbours weigh in on every guess."""
        weight, bias = self.discriminant()

        def pooled(scores: Tensor) -> Tensor:
            return scores + smooth(scores)

        plain = pooled(F.linear(x, weight, bias))
        return best_match(
            x,
            lambda shift: plain - 2 * weight @ shift,
            lambda match: pooled(F.linear(x, *self.moved(match))),
            means=self.means,
            sizes=self.sizes,
            precision=self.precision,
        )

    def moved(self, match: Match) -> tuple[Tensor, Tensor]:
        """The discriminant after moving the reference onto the query, by a shift and a gain for each gene.

        A gene that tells the types apart in the reference but not in the query gets a gain near zero, and one
        that disagrees in other ways gets a wider variance, so neither has much say.
        """
        weights, prior = match.weights, GAIN_PRIOR * self.noise
        contrasts, middle = self.means - weights @ self.means, weights @ match.centres
        gain = (weights @ (contrasts * (match.centres - middle)) + prior) / (weights @ contrasts**2 + prior)
        means = middle + gain.clamp(min=0) * contrasts
        noise = self.noise + DISTRUST * weights @ (match.centres - means) ** 2
        weight, bias = replace(self, means=means, noise=noise).discriminant()
        # Without the query's own shares, a sorted population is cut in two and half is given to a neighbouring type.
        return weight, bias + match.sizes.log1p()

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
