"""What one training or adaptation run carries along: its device, its randomness and its listener."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch

from ...errors import Brief
from .events import Event, Listener, Snapshot


class FinishEarly(Exception):
    """A listener raises this to have the run finish with the best state so far, and return as usual."""


class Cancelled(Brief, KeyboardInterrupt):
    """A listener raises this to end the run and keep nothing."""


class Run:
    def __init__(self, seed: int = 0, device: torch.device | str = "cpu", listener: Listener | None = None) -> None:
        self.device = torch.device(device)
        self.generator = torch.Generator(self.device).manual_seed(seed)  # the global random state stays untouched
        self.listener = listener
        self.stopped = False  # by the listener or by an interrupt
        self.interrupted = False
        self.types: Sequence[str] = ()  # of the reference in hand, for the listener
        self.colors: Sequence[str] = ()

    def restart(self) -> None:
        self.generator.manual_seed(self.generator.initial_seed())

    def report(
        self, stage: str, step: int, steps: int, snapshot: Callable[[], Snapshot] | None = None, **figures: float
    ) -> None:
        if self.listener is None or self.interrupted:
            return
        try:
            with self.stoppable():
                self.listener(Event(stage, step, steps, figures, snapshot, self.types, self.colors))
        except FinishEarly:
            self.stopped = True

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """An interrupt inside ends the block and marks the run, which then finishes with what it has."""
        try:
            yield
        except KeyboardInterrupt as interrupt:
            if self.interrupted or isinstance(interrupt, Cancelled):  # a second interrupt means now
                raise
            self.stopped = self.interrupted = True
            if (show_stopping := getattr(self.listener, "show_stopping", None)) is not None:
                show_stopping()

    def normal(self, *shape: int) -> torch.Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def uniform(self, *shape: int) -> torch.Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device)

    def shuffled(self, n: int) -> torch.Tensor:
        return torch.randperm(n, generator=self.generator, device=self.device)

    def draw(self, weights: torch.Tensor, n: int) -> torch.Tensor:
        return torch.multinomial(weights, n, replacement=True, generator=self.generator)
