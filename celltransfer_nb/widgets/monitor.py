"""The public `annotate` and `train`, which show the training monitor inside a notebook."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from ..methods.training.events import Listener
from ..transfer.annotate import Stopped
from ..transfer.annotate import annotate as _annotate
from ..transfer.annotate import train as _train

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _monitor() -> Iterator[Listener]:
    """Shows the monitor while a job runs, and leaves plain HTML in its place, which a saved notebook can show."""
    from IPython.display import display

    from .parts import close
    from .pictures import bundle
    from .training import Monitor

    monitor, outcome = Monitor(), ""
    place = display(bundle(monitor, "Training…"), raw=True, display_id=True)
    try:
        yield monitor
        outcome = "Done"
    except KeyboardInterrupt as interrupt:
        kept = isinstance(interrupt, Stopped)
        outcome = "Stopped: the best state so far was kept" if kept else "Stopped: nothing was written"
        raise
    finally:  # an error speaks for itself
        page = outcome and f'<div class="ct-monitor tex2jax_ignore mathjax_ignore">{monitor.summary(outcome)}</div>'
        place.update({"text/plain": outcome, "text/html": page}, raw=True)
        close(monitor)


def _monitored(job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(job)
    def run(*arguments: Any, **options: Any) -> Result:
        if options.get("progress", True) is not True or not in_notebook():
            return job(*arguments, **options)
        with _monitor() as options["progress"]:
            return job(*arguments, **options)

    return run


annotate = _monitored(_annotate)
train = _monitored(_train)
