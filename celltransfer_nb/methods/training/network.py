"""What the two neural methods share: input scaling, supervised training and the matched shift."""

import math
from collections.abc import Callable
from itertools import count, islice
from statistics import fmean
from typing import ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from ..adaptation.neighbours import Sample
from ..adaptation.shift import match_types
from ..base import Method, State
from .gaussian import Gaussians
from .loop import Figures, descend, minibatches, through, train_stage, trainable
from .run import Run
from .splits import stratified_sample, validation_split
from .values import DenseRows

MINIBATCH = 128
MIN_STEPS = 100
STEPS_PER_TYPE = 7
N_KEPT = 3000


class Network(Method):
    """A linear encoder over genes, then layers of the subclass's own."""

    published_epochs: ClassVar[int]
    cell_length = 30.0  # about that of log values, whatever the depth of sequencing

    def encode(self, state: State, x: Tensor) -> Tensor:
        code = through(state, "encoder", x)
        return code + F.linear(state["offset"], state["encoder_weight0"]) if "offset" in state else code

    def encode_with_noise(self, state: State, x: Tensor, run: Run) -> Tensor:
        """As if each gene had Gaussian noise of 1, but drawn where it lands: on 256 units instead of every gene."""
        code = self.encode(state, x)
        return code + run.normal(*code.shape) * state["encoder_weight0"].norm(dim=1)

    def head(self, state: State, code: Tensor) -> Tensor:
        """Scores from the encoder's output."""
        raise NotImplementedError

    def scores(self, x: Tensor) -> Tensor:
        return self.head(self.state, self.encode(self.state, x))

    def supervised(
        self, start: State, loss: Callable[[State, Tensor, Tensor], Tensor], x: DenseRows, types: Tensor, run: Run
    ) -> tuple[Self, Tensor, Tensor]:
        """Train on 80% of the cells. Returns the method, some training rows to keep, and the held-out rows."""
        training, held = validation_split(types, run)
        held = held if len(held) else training
        checked = held[stratified_sample(types[held], 2000, run)]
        checked_x, weights = x[checked], trainable(start)
        optimiser = torch.optim.Adam(weights.values(), lr=1e-3, fused=True)
        stream, steps = minibatches(training, MINIBATCH, run), math.ceil(len(training) / MINIBATCH)
        if self.published:
            epochs = self.published_epochs
            schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, "max", factor=0.5, patience=5)
        else:  # a small reference needs as many steps as a usual one, and a large one only a few passes
            epochs = 10
            steps = math.ceil(max(MIN_STEPS, 4 * steps, STEPS_PER_TYPE * (int(types.max()) + 1)) / epochs)

        judged = count()

        def epoch() -> Figures:
            return {
                "loss": fmean(descend(optimiser, loss(weights, x[rows], types[rows])) for rows in islice(stream, steps))
            }

        def judge() -> tuple[float, Figures]:
            scores = self.head(weights, self.encode(weights, checked_x))
            accuracy = (scores.argmax(1) == types[checked]).float().mean().item()
            if self.published:
                schedule.step(accuracy)
            # Accuracy levels off before robustness does, so in the default form a later epoch wins a near tie.
            return accuracy + (0 if self.published else 0.003 * next(judged)), {"validation_accuracy": accuracy}

        state = train_stage("Training", weights, run, epochs=epochs, epoch=epoch, judge=judge)
        kept = training[stratified_sample(types[training], N_KEPT, run)]
        kept = kept[run.shuffled(len(kept))]
        if not self.published:
            state |= vars(Gaussians.fit(x[kept] / self.cell_length, types[kept], int(types.max()) + 1, run))
        return self.replace(**state, kept_types=types[kept]), kept, held

    def shifted(self, sample: Sample) -> Self:
        """A copy that takes the batch effect off every cell.

        The types are matched by the Gaussian model, since a network's own first guesses in a new batch are worse.
        """
        match = match_types(sample.x.whole() / self.cell_length, self.gaussians, sample)
        weight = self.state["encoder_weight0"] / match.contrast
        return self.replace(encoder_weight0=weight, offset=-self.cell_length * match.shift)
