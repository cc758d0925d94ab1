"""The one training loop, and the plain layers that it trains."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base import State
from .events import Snapshot
from .run import Run

Figures = dict[str, float]


def train_stage(
    stage: str,
    weights: State,
    run: Run,
    *,
    epochs: int,
    epoch: Callable[[], Figures],
    judge: Callable[[], tuple[float, Figures]],
    snapshot: Callable[[], Snapshot] | None = None,
) -> State:
    """Run epochs that change `weights` in place, and return the state that was judged highest.

    The starting state competes too, and of equals the later wins. An interrupt ends the stage with the best so far.
    """
    kept, best = _copy(weights), -math.inf
    with run.stoppable():
        for done in range(epochs + 1):
            if run.stopped:
                break
            with torch.enable_grad():
                losses = epoch() if done else {}
            with torch.no_grad():
                merit, figures = judge()
                if merit >= best:
                    kept, best = _copy(weights), merit
                run.report(stage, done, epochs, snapshot, **losses, **figures)
    return kept


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> float:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


def minibatches(rows: Tensor, size: int, run: Run) -> Iterator[Tensor]:
    """Shuffled passes over `rows`, without end."""
    while True:
        yield from rows[run.shuffled(len(rows))].tensor_split(math.ceil(len(rows) / size))


def trainable(state: State) -> State:
    return {name: tensor.detach().clone().requires_grad_() for name, tensor in state.items()}


def new_layers(name: str, sizes: Sequence[int], run: Run) -> State:
    """Linear layers, initialised as torch.nn.Linear does but from the run's generator."""
    state = {}
    for index, (n_in, n_out) in enumerate(pairwise(sizes)):
        state[f"{name}_weight{index}"] = (2 * run.uniform(n_out, n_in) - 1) / n_in**0.5
        state[f"{name}_bias{index}"] = (2 * run.uniform(n_out) - 1) / n_in**0.5
    return state


def through(state: State, name: str, x: Tensor, between: Callable[[Tensor], Tensor] = F.relu) -> Tensor:
    """Apply the layers of that name, with an activation between them and none after the last."""
    index = 0
    while f"{name}_weight{index}" in state:
        x = F.linear(between(x) if index else x, state[f"{name}_weight{index}"], state[f"{name}_bias{index}"])
        index += 1
    return x


def dropout(x: Tensor, share: float, run: Run) -> Tensor:
    return x * ((run.uniform(*x.shape) >= share) / (1 - share))


def _copy(weights: State) -> State:
    return {name: tensor.detach().clone() for name, tensor in weights.items()}
