"""The default method: the reference's model of each type and the query's own structure settle the label together."""

from dataclasses import replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from .algebra import group_means
from .base import Method, Prediction
from .calibration import fit_temperature, probabilities
from .gaussian import Gaussians
from .landscape import Sample
from .run import Run
from .shift import Match, best_match
from .splits import folds
from .values import Feeder

N_FOLDS = 3
GAIN_PRIOR = 0.7  # in units of a gene's noise: how much evidence it takes to change its gain from 1
DISTRUST = 3  # how much a gene's variance grows with what neither shift nor gain explains
QUERY_VOICE = 1.5
ADAPTED_HEAT = 2.5


class Consensus(Method):
    outlier_fraction = 0.03
    signal_needed = 0.6

    def fit(self, x: Feeder, types: Tensor, run: Run) -> tuple[Self, Tensor]:
        cells, n_types, fold = x.whole(), int(types.max()) + 1, folds(types, N_FOLDS, run)
        run.report("Training", 0, N_FOLDS + 1)
        model = Gaussians.fit(cells, types, n_types, run)
        (weight, bias), sizes = model.discriminant(), types.bincount().float()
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
        temperature = fit_temperature(scores[held], types[held])
        axes = model.axes(64)
        state = {"weight": weight, "bias": bias, "temperature": temperature, "axes": axes, "sizes": sizes}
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
        return Prediction(probabilities(scores, state["temperature"]), embedding - state["origin"])

    def adapt(self, sample: Sample, run: Run) -> Self:
        x, reference, state = sample.x.whole(), self._gaussians(), self.state
        plain = self.scores(x)

        def guess(scores: Tensor) -> Tensor:
            return (scores + sample.smooth(scores)).argmax(1)

        run.report("Aligning", 0, 1, lambda: self.snapshot(sample))
        match = best_match(
            x,
            lambda shift: guess(plain - state["weight"] @ shift),
            lambda match: guess(F.linear(x, *_moved(reference, match))),
            means=reference.means,
            sizes=state["sizes"],
            precision=reference.precision,
        )
        weight, bias = _moved(reference, match)
        query_weight, query_bias = _query_opinion(sample.components, F.linear(x, weight, bias))
        adapted = self.replace(
            weight=weight,
            bias=bias,
            query_weight=query_weight,
            query_bias=query_bias,
            origin=state["origin"] + match.shift @ state["axes"],
            temperature=state["temperature"] * ADAPTED_HEAT,
        )
        run.report("Aligning", 1, 1, lambda: adapted.snapshot(sample))
        return adapted

    def without(self, absent: Tensor) -> Self:
        """A Gaussian over fewer genes is the same Gaussian with their rows left out."""
        whole, kept = self._gaussians(), (~absent).float()
        square = whole.means**2 + whole.noise + (whole.factors**2).sum(1)
        stretch = (square.sum(1) / (square @ kept)).sqrt()[:, None]  # cells have length 1 on the genes they have
        model = Gaussians(whole.means * kept * stretch, whole.noise, whole.factors * kept[:, None] * stretch.mean())
        weight, bias = model.discriminant()
        return self.replace(**vars(model), weight=weight, bias=bias)

    def _gaussians(self) -> Gaussians:
        return Gaussians(self.state["means"], self.state["noise"], self.state["factors"])


def _moved(reference: Gaussians, match: Match) -> tuple[Tensor, Tensor]:
    """The discriminant after moving the reference onto the query, by a shift and a gain for each gene.

    A gene that does not tell the types apart in the query as it does in the reference gets a gain near zero, and one
    that disagrees in other ways gets a wider variance, so neither has much say.
    """
    weights, prior = match.weights, GAIN_PRIOR * reference.noise
    contrasts, middle = reference.means - weights @ reference.means, weights @ match.centres
    gain = (weights @ (contrasts * (match.centres - middle)) + prior) / (weights @ contrasts**2 + prior)
    means = middle + gain.clamp(min=0) * contrasts
    noise = reference.noise + DISTRUST * weights @ (match.centres - means) ** 2
    weight, bias = replace(reference, means=means, noise=noise).discriminant()
    # Without the query's own shares, a sorted population is cut in two and half is given to a neighbouring type.
    return weight, bias + match.sizes.log1p()


def _query_opinion(components: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """A discriminant in the query's own components, taught by the scores, which moves borders into the gaps."""
    guesses, identity = scores.argmax(1), torch.eye(components.shape[1], device=scores.device)
    for _ in range(2):
        centres, sizes = group_means(components, guesses, scores.shape[1])
        residuals = components - centres[guesses]
        covariance = residuals.T @ residuals / len(components)
        covariance += (0.1 * covariance.diagonal().mean() + 1e-6) * identity
        weight = QUERY_VOICE * torch.linalg.solve(covariance, centres.T).T
        bias = torch.where(sizes > 0, -0.5 * (weight * centres).sum(1), -1e3)
        guesses = (scores + F.linear(components, weight, bias)).argmax(1)
    return weight, bias
