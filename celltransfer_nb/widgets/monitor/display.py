"""Putting the monitor into a notebook's output, and taking it out again."""

from collections.abc import Iterator
from contextlib import contextmanager

from IPython.display import display

from ...methods.training.events import Listener
from ...transfer.annotate import Stopped
from ..components.controls import close
from ..components.svg import bundle
from .monitor import Monitor


@contextmanager
def showing_monitor() -> Iterator[Listener]:
    """Shows the monitor while a job runs, and leaves plain HTML in its place, which a saved notebook can show."""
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
