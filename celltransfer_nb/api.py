"""The public `annotate` and `train`, which show the training monitor inside a notebook."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .transfer.annotate import annotate as _annotate
from .transfer.annotate import train as _train

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _monitored(job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(job)
    def run(*arguments: Any, **options: Any) -> Result:
        if options.get("progress", True) is not True or not in_notebook():
            return job(*arguments, **options)
        from .widgets.monitor.display import showing_monitor

        with showing_monitor() as monitor:
            options["progress"] = monitor
            return job(*arguments, **options)

    return run


annotate = _monitored(_annotate)
train = _monitored(_train)
