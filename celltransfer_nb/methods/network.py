"""What the two neural methods share: input scaling, supervised training and the matched shift."""

import math
from collections.abc import Callable
from itertools import islice
from statistics import fmean
from typing import ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from .algebra import group_means
from .base import Method, State
from .loop import Figures, batches, descend, through, train_stage, trainable
from .run import Run
from .shift import matched_shift
from .splits import at_most, validation_split
from .values import Feeder

BATCH = 128
INPUT_LENGTH = 30  # of a cell in the default forms: about that of log values, whatever the depth of sequencing
N_KEPT = 3000


class Network(Method):
    """A linear encoder over genes, then layers of the subclass's own."""

    published_epochs: ClassVar[int]
    default_steps: ClassVar[int]

    def finish(self, x: Tensor) -> Tensor:
        return x if self.published else x * (INPUT_LENGTH / x.norm(dim=1, keepdim=True).clamp(min=1e-12))

    def encode(self, state: State, x: Tensor) -> Tensor:
        code = through(state, "encoder", x)
        return code + F.linear(state["offset"], state["encoder_weight0"]) if "offset" in state else code

    def head(self, state: State, code: Tensor) -> Tensor:
        """Scores from the encoder's output."""
        raise NotImplementedError

    def scores(self, x: Tensor) -> Tensor:
        return self.head(self.state, self.encode(self.state, x))

    def supervised(
        self, start: State, loss: Callable[[State, Tensor, Tensor], Tensor], x: Feeder, types: Tensor, run: Run
    ) -> tuple[Self, Tensor, Tensor]:
        """Train on 80% of the cells. Returns the method, some training rows to keep, and the held-out rows."""
        training, held = validation_split(types, run)
        held = held if len(held) else training
        checked = held[at_most(types[held], 2000, run)]
        checked_x, weights = x[checked], trainable(start)
        optimiser = torch.optim.Adam(weights.values(), lr=1e-3, fused=True)
        stream, steps = batches(training, BATCH, run), math.ceil(len(training) / BATCH)
        if self.published:
            epochs = self.published_epochs
            schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, "max", factor=0.5, patience=5)
        else:  # a small reference needs as many steps as a usual one, and a large one only a few passes
            epochs = 10
            steps = math.ceil(max(self.default_steps, 4 * steps) / epochs)

        def epoch() -> Figures:
            return {
                "loss": fmean(descend(optimiser, loss(weights, x[rows], types[rows])) for rows in islice(stream, steps))
            }

        def judge() -> tuple[float, Figures]:
            scores = self.head(weights, self.encode(weights, checked_x))
            accuracy = (scores.argmax(1) == types[checked]).float().mean().item()
            if self.published:
                schedule.step(accuracy)
            # A few hundred cells cannot tell close states apart, so the default form settles ties by the later one.
            merit = (
                accuracy
                if self.published
                else accuracy + 0.003 * optimiser.state.get(weights["encoder_bias0"], {}).get("step", 0) / steps
            )
            return float(merit), {"validation_accuracy": accuracy}

        state = train_stage("Training", weights, run, epochs=epochs, epoch=epoch, judge=judge)
        kept = training[at_most(types[training], N_KEPT, run)]
        kept = kept[run.shuffled(len(kept))]
        means = group_means(x[kept], types[kept], int(types.max()) + 1)[0]
        trained = self.replace(**state, means=means, sizes=types.bincount().float(), kept_types=types[kept])
        return trained, kept, held

    def shifted(self, x: Feeder) -> Self:
        """A copy that takes the per-type-matched shift off every cell."""
        state, cells = self.state, x.whole()
        code, weight = self.encode(state, cells), state["encoder_weight0"]
        shift = matched_shift(
            cells / INPUT_LENGTH,
            lambda shift: self.head(state, code - INPUT_LENGTH * weight @ shift),
            state["means"] / INPUT_LENGTH,
            state["sizes"],
        )
        return self.replace(offset=-INPUT_LENGTH * shift)
