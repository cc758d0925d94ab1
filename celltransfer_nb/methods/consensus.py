"""The default method: the reference's model of each type and the query's own structure settle the label together."""

from dataclasses import replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from .adaptation.landscape import Sample
from .adaptation.shift import Match
from .base import Method, Prediction
from .rejection.calibration import fit_temperature, probabilities
from .rejection.doubt import group_doubts
from .training.algebra import group_means
from .training.gaussian import Gaussians
from .training.run import Run
from .training.splits import folds
from .training.values import Feeder

N_FOLDS = 3
QUERY_VOICE = 1.5
USUAL_TEMPERATURE = 2.5  # a few hundred held-out cells fix a temperature only roughly, so it is met halfway
ADAPTED_HEAT = 2.25  # the two voices read the same counts, so their sum overstates the evidence


class Consensus(Method):
    signal_needed = 0.55

    def fit(self, x: Feeder, types: Tensor, run: Run) -> tuple[Self, Tensor]:
        cells, n_types, fold = x.whole(), int(types.max()) + 1, folds(types, N_FOLDS, run)
        run.report("Training", 0, N_FOLDS + 1)
        model = Gaussians.fit(cells, types, n_types, run)
        weight, bias = model.discriminant()
        scores = F.linear(cells, weight, bias)
        with run.stoppable():
            for index in range(N_FOLDS):
                if run.stopped or not (held := fold == index).any():
                    break
                rest = Gaussians.fit(cells[~held], types[~held], n_types, run)
                scores[held] = F.linear(cells[held], *rest.discriminant())
                accuracy = (scores[held].argmax(1) == types[held]).float().mean()
                run.report("Training", index + 2, N_FOLDS + 1, validation_accuracy=float(accuracy))
        held = (fold >= 0) | (fold.max() < 0)
        temperature = (fit_temperature(scores[held], types[held]) * USUAL_TEMPERATURE).sqrt()
        axes = model.axes(64)
        state = {"weight": weight, "bias": bias, "temperature": temperature, "axes": axes}
        return self.replace(**vars(model), **state, origin=model.means.mean(0) @ axes), probabilities(
            scores[held], temperature
        )

    def scores(self, x: Tensor) -> Tensor:
        return F.linear(x, self.state["weight"], self.state["bias"])

    def predict(self, x: Tensor, components: Tensor | None = None) -> Prediction:
        state = self.state
        both = x @ torch.cat([state["weight"].T, state["axes"]], dim=1)
        scores, embedding = both[:, : len(state["bias"])] + state["bias"], both[:, len(state["bias"]) :]
        if components is not None and "query_weight" in state:
            scores += F.linear(components, state["query_weight"], state["query_bias"])
        proba = probabilities(scores, state["temperature"])
        return Prediction(proba @ state["doubts"] if "doubts" in state else proba, embedding - state["origin"])

    def adapt(self, sample: Sample, run: Run) -> Self:
        x, reference, state = sample.x.whole(), Gaussians.from_state(self.state), self.state
        run.report("Aligning", 0, 1, lambda: self.snapshot(sample))
        match = reference.match(x, sample.smooth)
        weight, bias = reference.moved(match)
        query_weight, query_bias, guesses = _query_opinion(sample.components, F.linear(x, weight, bias))
        adapted = self.replace(
            weight=weight,
            bias=bias,
            query_weight=query_weight,
            query_bias=query_bias,
            doubts=group_doubts(Match.of(x, guesses, reference.means), reference.precision),
            origin=state["origin"] + match.shift @ state["axes"],
            temperature=state["temperature"] * ADAPTED_HEAT,
        )
        run.report("Aligning", 1, 1, lambda: adapted.snapshot(sample))
        return adapted

    def without(self, absent: Tensor) -> Self:
        """A Gaussian over fewer genes is the same Gaussian with their rows left out."""
        whole, kept = Gaussians.from_state(self.state), (~absent).float()
        square = whole.means**2 + whole.noise + (whole.factors**2).sum(1)
        stretch = (square.sum(1) / (square @ kept)).sqrt()[:, None]  # cells have length 1 on the genes they have
        model = replace(
            whole, means=whole.means * kept * stretch, factors=whole.factors * kept[:, None] * stretch.mean()
        )
        weight, bias = model.discriminant()
        return self.replace(**vars(model), weight=weight, bias=bias)


def _query_opinion(components: Tensor, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A discriminant in the query's own components, which moves borders into the gaps, and the guesses with it."""
    guesses, identity = scores.argmax(1), torch.eye(components.shape[1], device=scores.device)
    for _ in range(2):
        centres, sizes = group_means(components, guesses, scores.shape[1])
        residuals = components - centres[guesses]
        covariance = residuals.T @ residuals / len(components)
        covariance += (0.1 * covariance.diagonal().mean() + 1e-6) * identity
        weight = QUERY_VOICE * torch.linalg.solve(covariance, centres.T).T
        bias = torch.where(sizes > 0, -0.5 * (weight * centres).sum(1), -1e3)
        guesses = (scores + F.linear(components, weight, bias)).argmax(1)
    return weight, bias, guesses
