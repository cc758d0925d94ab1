"""A run with its device and its progress display."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from tqdm import tqdm

from ..errors import InputError
from ..methods.training.events import Event, Listener
from ..methods.training.run import Run


class ProgressBar:
    """One line that follows whichever stage is running."""

    def __init__(self) -> None:
        self.bar = tqdm(desc="Preparing", total=1, leave=False, unit="")

    def __call__(self, event: Event) -> None:
        if event.step == 0:
            self.bar.set_description_str(event.stage, refresh=False)
            self.bar.reset(event.steps)
        self.bar.set_postfix({name: f"{value:.3f}" for name, value in event.figures.items()}, refresh=False)
        self.bar.update(event.step - self.bar.n)


@contextmanager
def running(seed: int, device: str, progress: bool | Listener) -> Iterator[Run]:
    with ExitStack() as stack, torch.no_grad():
        chosen = _device(device)
        if progress and not callable(progress):
            progress = ProgressBar()
            stack.enter_context(progress.bar)
        yield Run(int(seed), chosen, progress if callable(progress) else None)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    usable = ["cpu"]
    if torch.cuda.is_available():
        usable += ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if str(name) not in usable:
        raise InputError(f"The device {name!r} is not available here. Choose 'auto' or one of {usable}.")
    return torch.device(name)
