"""Two independent jobs at a time. Much of labelling uses one core, however many torch is given."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import torch

from ..methods.training.run import Run

MAX_WORKERS = 2  # each holds a sample or a block in memory

Result = TypeVar("Result")


class Workers:
    """Threads that share out torch's own. Jobs start in the order given, and an error or interrupt ends them all."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._own_runs: list[Run] = []
        self._n_threads = torch.get_num_threads()
        n_workers = min(MAX_WORKERS, self._n_threads)
        self._pool = ThreadPoolExecutor(
            n_workers, initializer=torch.set_num_threads, initargs=(self._n_threads // n_workers,)
        )

    def start(self, job: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """`job` gets a silent run of its own first, so its random numbers do not depend on the other jobs."""
        own = Run(self._run.generator.initial_seed(), self._run.device)
        own.stopped = self._run.stopped
        self._own_runs.append(own)
        return self._pool.submit(torch.no_grad()(job), own, *arguments)

    def stop_adapting(self) -> None:
        """Have each job finish with what it has."""
        for own in self._own_runs:
            own.stopped = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.stop_adapting()
        try:
            self._pool.shutdown()
        finally:
            torch.set_num_threads(self._n_threads)
