"""Putting the monitor into a notebook's output, and taking it out again."""

from collections.abc import Iterator
from contextlib import contextmanager

from IPython import get_ipython
from IPython.display import display

from ...methods.training.events import Listener
from ...transfer.annotate import Stopped
from ..components.controls import close
from ..components.still import live_output, still_output
from .monitor import Monitor

SAVED_MEANWHILE = "The notebook was saved during training, so the outcome is not shown. To see it, run this cell again."
KEPT = "Stopped: the best state so far was kept. To go on with it, run the cells below"
INTERRUPTED = (
    "Interrupted: the rest of this cell did not run. A query has the labels of the best state so far, "
    "and that model is sys.last_value.model"
)


@contextmanager
def showing_monitor() -> Iterator[Listener]:
    """Shows the monitor while a job runs, and leaves plain HTML in its place, which a saved notebook can show."""
    monitor, outcome = Monitor(), ""
    data, metadata = live_output(monitor, "Training…", monitor.stop)
    place = display(data, metadata=metadata, raw=True, display_id=True)
    still = display(still_output(monitor, SAVED_MEANWHILE), raw=True, display_id=True)
    try:
        yield monitor
        outcome = KEPT if monitor.was_cut_short else "Done"
        if monitor.was_cut_short:
            _skip_queued_cells()
    except KeyboardInterrupt as interrupt:
        outcome = INTERRUPTED if isinstance(interrupt, Stopped) else "Stopped: nothing was written"
        raise
    finally:  # an error speaks for itself
        page = outcome and f'<div class="ct-monitor tex2jax_ignore mathjax_ignore">{monitor.summary(outcome)}</div>'
        place.update({"text/plain": outcome, "text/html": page}, raw=True)
        still.update({"text/plain": "", "text/html": ""}, raw=True)
        close(monitor)


def _skip_queued_cells() -> None:
    """Run All must not go on with a half-trained model unasked. This cell runs to its end, and shows no error."""
    if (result := get_ipython().displayhook.exec_result) is not None:
        result.error_in_exec = KeyboardInterrupt(KEPT)
