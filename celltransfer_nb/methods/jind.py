"""JIND (Goyal et al. 2022): a classifier, adversarial alignment of the query in its latent space, and self-training."""

import math
from itertools import islice
from statistics import fmean
from typing import ClassVar, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .adaptation.neighbours import Neighbourhood, Sample
from .base import Prediction, State
from .rejection.thresholds import ENOUGH_CELLS, OUTLIER_FRACTION, confidence_quantiles, thresholds_at
from .training.algebra import group_means, principal_axes
from .training.loop import Figures, descend, dropout, minibatches, new_layers, through, train_stage, trainable
from .training.network import MINIBATCH, Network
from .training.run import Run
from .training.values import DenseRows, Moments

LATENT = 256
THIN_THRESHOLD = 0.9
MAX_DRIFT = 0.03  # the share of the query that the default form lets move from one type's share to another's


class Jind(Network):
    option_choices: ClassVar = {"as_published": (False, True), "self_train": (True, False)}
    published_epochs = 15

    def choose_genes(self, profile: Moments) -> Tensor:
        return profile.most_variable(5000) if self.published else super().choose_genes(profile)

    def fit(self, x: DenseRows, types: Tensor, run: Run) -> tuple[Self, Tensor]:
        shares = types.bincount() / len(types)
        weight = 2 / (len(shares) * (0.01 + shares))

        def loss(state: State, cells: Tensor, truth: Tensor) -> Tensor:
            code = self.encode(state, cells) if self.published else self.encode_with_noise(state, cells, run)
            return F.cross_entropy(self.head(state, _noisy(code, run)), truth, weight)

        start = new_layers("encoder", [x.n_genes, LATENT], run)
        start |= new_layers("classifier", [LATENT, 256, len(shares)], run)
        trained, kept, held = self.supervised(start, loss, x, types, run)
        codes = trained.encode(trained.state, x[kept])
        axes = principal_axes(codes - codes.mean(0), 32, run)[0]
        scores = x.apply(trained.scores)
        proba = scores[held].softmax(1)
        quantiles = confidence_quantiles(proba.cpu().numpy())
        limits = torch.as_tensor(thresholds_at(quantiles, np.full(len(shares), OUTLIER_FRACTION))).to(proba)
        fixed = self.fixed_thresholds(proba.argmax(1).bincount(minlength=len(shares))).to(proba)
        trained = trained.replace(codes=codes, axes=axes, limits=torch.where(fixed.isnan(), limits, fixed))
        trained = trained.calibrated(group_means(scores, types, len(shares))[0], scores[held], types[held])
        return trained, trained.probabilities(scores[held])

    def fixed_thresholds(self, counts: Tensor) -> Tensor:
        return torch.where((counts < ENOUGH_CELLS) & self.published, THIN_THRESHOLD, torch.nan)

    def head(self, state: State, code: Tensor) -> Tensor:
        return through(state, "classifier", code.relu())

    def encode(self, state: State, x: Tensor) -> Tensor:
        code = super().encode(state, x)
        return self._generate(state, x, code) if "shift_weight0" in state else code

    def predict(self, x: Tensor, neighbourhood: Neighbourhood | None = None) -> Prediction:
        code = self.encode(self.state, x)
        scores = self.head(self.state, code)
        return Prediction(self.probabilities(scores, neighbourhood), code @ self.state["axes"], scores)

    def adapt(self, sample: Sample, run: Run) -> Self:
        start = (
            self.replace(offset=torch.zeros(sample.x.n_genes, device=run.device))
            if self.published
            else self.shifted(sample)
        )
        aligned = start._aligned(sample, run)
        adapted = aligned._self_trained(sample, run) if self.options["self_train"] else aligned
        return adapted.replace(sampled=sample.spread(sample.x.apply(adapted.scores)))

    def _generate(self, state: State, x: Tensor, code: Tensor) -> Tensor:
        """The default form's two networks read the latent code instead of the genes, which is twenty times cheaper."""
        seen = x if self.published else code
        return through(state, "shift", seen) + code * (1 + through(state, "scale", seen))

    def _aligned(self, sample: Sample, run: Run) -> Self:
        """Train the generator to make the query's codes pass for the reference's. The trained weights stay frozen."""
        x, frozen, published = sample.x.whole(), self.state, self.published
        sizes = [x.shape[1], 512, 512, LATENT] if published else [LATENT, 128, 128, LATENT]
        generator = new_layers("shift", sizes, run) | new_layers("scale", sizes, run)
        odds = torch.ones(len(frozen["codes"]), device=run.device)
        # The frozen encoder is linear, so the offset's effect can be added to codes that are computed once.
        plain, shares = through(frozen, "encoder", x), _shares(self.scores(x))
        if not published:
            generator |= {name: tensor * 0 for name, tensor in generator.items() if name.endswith("2")}  # the identity
            # Reference cells are drawn in the query's own mix, or matching the two would move cells between types.
            odds = (shares / frozen["kept_types"].bincount())[frozen["kept_types"]]
        generator = trainable(generator | {"offset": frozen["offset"]})
        critic = trainable(
            new_layers("critic", [LATENT, 512, 256, 256, 1] if published else [LATENT, 128, 64, 64, 1], run)
        )
        generator_optimiser = torch.optim.RMSprop(generator.values(), lr=1e-4, weight_decay=1e-2, foreach=True)
        critic_optimiser = torch.optim.RMSprop(critic.values(), lr=1e-4, weight_decay=1e-3, foreach=True)
        stream = minibatches(torch.arange(len(x), device=run.device), MINIBATCH, run)

        def generated(rows: Tensor | slice) -> Tensor:
            code = plain[rows] + F.linear(generator["offset"], frozen["encoder_weight0"])
            return self._generate(generator, x[rows], code)

        def realism(code: Tensor) -> Tensor:
            return through(critic, "critic", code, lambda layer: F.leaky_relu(layer, 0.2))

        def epoch() -> Figures:
            generator_losses, critic_losses = [math.log(2)], [math.log(2)]
            for rows in islice(stream, max(40, len(x) // MINIBATCH) if published else 8):
                fake = generated(rows)
                loss = F.softplus(-realism(fake)).mean()
                generator_ahead = fmean(generator_losses) < 0.4
                generator_losses.append(loss.item() if generator_ahead else descend(generator_optimiser, loss))
                for _ in range(2):
                    real = frozen["codes"][run.draw(odds, len(rows))]
                    on_real, on_fake = realism(torch.cat([real, fake.detach()])).chunk(2)
                    loss = (F.softplus(-on_real) + F.softplus(on_fake)).mean() / 2
                    critic_ahead = fmean(generator_losses) > 0.8 and fmean(critic_losses) < 0.5
                    critic_losses.append(loss.item() if critic_ahead else descend(critic_optimiser, loss))
            return {"generator_loss": fmean(generator_losses[1:]), "discriminator_loss": fmean(critic_losses[1:])}

        state = train_stage(
            "Aligning",
            generator,
            run,
            epochs=15 if published else 5,
            epoch=epoch,
            judge=lambda: self._judge(self.head(frozen, generated(slice(None))), shares),
            snapshot=lambda: self.replace(**generator).snapshot(sample),
        )
        return self.replace(**state)

    def _self_trained(self, sample: Sample, run: Run) -> Self:
        """JIND+: fine-tune the encoder side on the most confident 95% of each predicted type."""
        scores = self.scores(x := sample.x.whole())
        confidence, guesses = scores.softmax(1).max(1)
        sure = torch.ones_like(guesses, dtype=torch.bool)
        for kind in guesses.unique():
            sure[guesses == kind] = (own := confidence[guesses == kind]) >= own.quantile(0.05)
        rows, shares = sure.nonzero()[:, 0], _shares(scores)
        tuned = ("encoder", "offset", "shift", "scale")
        weights = trainable({name: tensor for name, tensor in self.state.items() if name.startswith(tuned)})
        state, optimiser = self.state | weights, torch.optim.Adam(weights.values(), lr=1e-4, fused=True)
        stream, weight = minibatches(rows, MINIBATCH, run), 1 / (0.01 + shares)
        steps = math.ceil(len(rows) / MINIBATCH) if self.published else 8

        def loss(rows: Tensor) -> Tensor:
            return F.cross_entropy(self.head(state, _noisy(self.encode(state, x[rows]), run)), guesses[rows], weight)

        state = train_stage(
            "Self-training",
            weights,
            run,
            epochs=10 if self.published else 4,
            epoch=lambda: {"loss": fmean(descend(optimiser, loss(rows)) for rows in islice(stream, steps))},
            judge=lambda: self._judge(self.head(state, self.encode(state, x)), shares),
            snapshot=lambda: self.replace(**weights).snapshot(sample),
        )
        return self.replace(**state)

    def _judge(self, scores: Tensor, shares: Tensor) -> tuple[float, Figures]:
        """The fewer cells rejected the better, unless the mix of types has drifted from where the stage began."""
        confidence, guesses = scores.softmax(1).max(1)
        rejected = (confidence < self.state["limits"][guesses]).float().mean().item()
        drifted = not self.published and (_shares(scores) - shares).abs().sum() / 2 > MAX_DRIFT
        return -rejected - float(drifted), {"rejected": rejected}


def _noisy(code: Tensor, run: Run) -> Tensor:
    code = dropout(code, 0.2, run)
    return code + 0.2 * code.detach() * run.normal(*code.shape)


def _shares(scores: Tensor) -> Tensor:
    return scores.argmax(1).bincount(minlength=scores.shape[1]) / len(scores)
