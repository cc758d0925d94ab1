"""The baseline: class-balanced ridge regression in closed form."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from . import constants
from .adaptation.neighbours import Neighbourhood, Sample
from .adaptation.shift import match_types
from .base import Method, Prediction
from .training.algebra import group_means, principal_axes
from .training.gaussian import Gaussians
from .training.run import Run
from .training.splits import validation_split
from .training.values import DenseRows, Moments

N_GENES = 1000
PENALTY = 5e-4


class Linear(Method):
    def choose_genes(self, profile: Moments) -> Tensor:
        return profile.most_variable(N_GENES, between=constants.BETWEEN_TYPES)

    def fit(self, x: DenseRows, types: Tensor, run: Run) -> tuple[Self, Tensor]:
        run.report("Training", 0, 1)
        cells, members = x.whole(), F.one_hot(types).float()
        means, sizes = group_means(cells, types, members.shape[1])
        centre, roots = means.mean(0), (sizes * len(sizes)).rsqrt()[types, None]
        rows, targets = (cells - centre).mul_(roots), (members - 1 / len(sizes)) * roots
        held = validation_split(types, run)[1][:500]
        held = held if len(held) else torch.arange(len(types), device=run.device)
        weight, leverage = _ridge(rows, targets, held)
        scores = rows[held] @ weight
        scores = (targets[held] - (targets[held] - scores) / (1 - leverage[:, None])) / roots[held]  # leaving each out
        run.report("Training", 1, 1, validation_accuracy=float((scores.argmax(1) == types[held]).float().mean()))
        axes = principal_axes((means - centre) @ weight, 64, run)[0]
        gaussians = Gaussians.fit(cells, types, len(sizes), run)
        trained = self.replace(**vars(gaussians), weight=weight.T, bias=-centre @ weight, axes=axes)
        trained = trained.calibrated(trained.scores(means), scores, types[held])
        return trained, trained.probabilities(scores)

    def scores(self, x: Tensor) -> Tensor:
        return F.linear(x, self.state["weight"], self.state["bias"])

    def predict(self, x: Tensor, neighbourhood: Neighbourhood | None = None) -> Prediction:
        scores = self.scores(x)
        return Prediction(self.probabilities(scores, neighbourhood), scores @ self.state["axes"], scores)

    def adapt(self, sample: Sample, run: Run) -> Self:
        match = match_types(sample.x.whole(), self.gaussians, sample)
        weight, bias = match.undo(self.state["weight"], self.state["bias"])
        return self.replace(weight=weight, bias=bias, sampled=sample.spread(F.linear(sample.x.whole(), weight, bias)))


def _ridge(rows: Tensor, targets: Tensor, held: Tensor) -> tuple[Tensor, Tensor]:
    """The weights, and the leverage of some rows. Solved over cells or over genes, whichever are fewer."""
    over_genes = len(rows) > rows.shape[1]
    gram = rows.T @ rows if over_genes else rows @ rows.T
    gram.diagonal().add_(PENALTY)
    lower = torch.linalg.cholesky(gram)
    probes = rows[held].T if over_genes else F.one_hot(held, len(rows)).T.float()
    lengths = torch.linalg.solve_triangular(lower, probes, upper=False).square_().sum(0)
    if over_genes:
        return torch.cholesky_solve(rows.T @ targets, lower), lengths
    return rows.T @ torch.cholesky_solve(targets, lower), 1 - PENALTY * lengths
