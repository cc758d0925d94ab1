"""The default method: the reference's model of each type and the query's own structure settle the label together."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from .adaptation.neighbours import Neighbourhood, Sample, query_types
from .adaptation.shift import match_types, moved
from .base import Method, Prediction
from .rejection.calibration import fit_sharpness, gaps_between
from .training.gaussian import Gaussians
from .training.run import Run
from .training.splits import folds
from .training.values import DenseRows, Moments

N_FOLDS = 3


class Consensus(Method):
    signal_needed = 0

    def fit(self, x: DenseRows, types: Tensor, run: Run) -> tuple[Self, Tensor]:
        cells, n_types, fold = x.whole(), int(types.max()) + 1, folds(types, N_FOLDS, run)
        run.report("Training", 0, N_FOLDS + 1)
        model = Gaussians.fit(cells, types, n_types, run)
        trained = self._with(model, model.axes(64))
        scores = trained.scores(cells)
        with run.stoppable():
            for index in range(N_FOLDS):
                if run.stopped or not (held := fold == index).any():
                    break
                rest = Gaussians.fit(cells[~held], types[~held], n_types, run)
                scores[held] = F.linear(cells[held], *rest.first_guess())
                accuracy = (scores[held].argmax(1) == types[held]).float().mean()
                run.report("Training", index + 2, N_FOLDS + 1, validation_accuracy=float(accuracy))
        held = (fold >= 0) | (fold.max() < 0)
        trained = trained.calibrated(trained.scores(model.means), scores[held], types[held])
        return trained, trained.probabilities(scores[held])

    def calibrated(self, at_types: Tensor, scores: Tensor, types: Tensor) -> Self:
        """Its scores are log likelihoods already. Held-out cells can only show that they overstate the evidence."""
        gaps = gaps_between(at_types)
        return self.replace(gaps=gaps, sharpness=fit_sharpness(scores, types, gaps, 1).clamp(max=1))

    def scores(self, x: Tensor) -> Tensor:
        return F.linear(x, self.state["weight"], self.state["bias"])

    def predict(self, x: Tensor, neighbourhood: Neighbourhood | None = None) -> Prediction:
        state, n_types = self.state, len(self.state["bias"])
        both = x @ torch.cat([state["weight"].T, state["axes"]], dim=1)
        scores, embedding = both[:, :n_types] + state["bias"], both[:, n_types:] - state["origin"]
        return Prediction(self.probabilities(scores, neighbourhood), embedding, scores)

    def pooled(self, scores: Tensor, neighbourhood: Neighbourhood) -> Tensor:
        opinion = F.linear(neighbourhood.components, self.state["query_weight"], self.state["query_bias"])
        return super().pooled(scores, neighbourhood) + opinion

    def adapt(self, sample: Sample, run: Run) -> Self:
        x, state = sample.x.whole(), self.state
        run.report("Aligning", 0, 1, lambda: self.snapshot(sample))
        match = match_types(x, self.gaussians, sample)
        model = moved(self.gaussians, match, x)
        weight, bias = model.discriminant()
        # Without the query's own shares, a sorted population is cut in two and half is given to a neighbouring type.
        bias += match.sizes.log1p()
        scores = F.linear(x, weight, bias)
        centres, query_weight = query_types(sample.neighbourhood.components, sample.pool(scores).argmax(1), len(bias))
        adapted = self.replace(
            weight=weight,
            bias=bias,
            sampled=sample.spread(scores),
            query_weight=query_weight,
            query_bias=-0.5 * (query_weight * centres).sum(1),
            gaps=gaps_between(model.means @ weight.T + centres @ query_weight.T),
            axes=state["axes"] / match.contrast,
            origin=state["origin"] + match.shift @ state["axes"] / match.contrast,
        )
        run.report("Aligning", 1, 1, lambda: adapted.snapshot(sample))
        return adapted

    def for_genes(self, profile: Moments, columns: Tensor, present: Tensor) -> tuple[Self, Tensor]:
        """Built again on the best of the genes that the query has, from the reference's moments of all genes."""
        old, genes = self.gaussians, present.nonzero()[:, 0]
        profile = profile.among(genes, renormalise="ceiling" not in self.state)
        chosen = self.choose_genes(profile)
        means, spread = profile.on_unit_cells(chosen, centred=True)
        # Genes keep their correlations. Those that were not read before have none.
        correlations = old.factors.new_zeros(len(present), old.factors.shape[1])
        correlations[columns] = old.factors / (old.noise + (old.factors**2).sum(1)).sqrt()[:, None]
        factors = correlations[genes[chosen]] * (old.sizes @ spread / old.sizes.sum()).sqrt()[:, None]
        model = Gaussians.from_moments(means, spread, factors, old.sizes)
        # The reference's cells are already drawn in the embedding, so the types must keep their places in it.
        places = old.means @ self.state["axes"] - self.state["origin"]
        sharpness = self.state["sharpness"] * _real_share(means, spread, old.sizes)
        return self._with(model, model.axes_onto(places)).replace(sharpness=sharpness), genes[chosen]

    def _with(self, model: Gaussians, axes: Tensor) -> Self:
        weight, bias = model.first_guess()
        gaps, origin = gaps_between(model.means @ weight.T), model.means.mean(0) @ axes
        return self.replace(**vars(model), weight=weight, bias=bias, gaps=gaps, axes=axes, origin=origin)


def _real_share(means: Tensor, spread: Tensor, sizes: Tensor) -> Tensor:
    """How much of the difference between the types' means is more than chance. It stands in for held-out cells."""
    shares = sizes / sizes.sum()
    between = sizes @ ((means - shares @ means) ** 2).sum(1)
    by_chance = (1 - shares) @ spread.sum(1)
    return (1 - by_chance / between.clamp(min=1e-12)).clamp(min=0.01)
