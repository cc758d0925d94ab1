"""The `celltransfer` command. Nothing slow is imported until the arguments are known to be good."""

import atexit
import gc
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence

from ..errors import InputError, InputWarning
from .arguments import INTERRUPTED, REFUSED, SYSTEM_FAULT, build_parser

# Messages are written for Python, where these options are arguments.
_ARGUMENT = re.compile(
    r"(?:\w+=\S*(?: or \w+=\S*)? \((--[\w-]+(?: zero)?)\))|\b(label_key|label_map|batch_key|(?:scale|encoding)=(?!'))"
)


def program() -> int:
    """`main`, in a process of its own. Most of a small job's time goes to loading and unloading libraries."""
    gc.set_threshold(100_000)  # their million objects need no search for garbage
    sys.modules["dask"] = None  # type: ignore[assignment]  # no command uses it, but anndata would load it
    codes: list[int] = []
    atexit.register(_end_without_unloading, codes)  # registered first, it runs after the libraries' own clean-up
    codes.append(main())
    return codes[0]


def _end_without_unloading(codes: list[int]) -> None:
    """With no code, an exception is on its way out, and Python ends as usual."""
    if codes:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        os._exit(codes[0])


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    arguments = build_parser().parse_args(argv)
    # So that a scheduler's kill removes unfinished files, as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            from . import commands

            getattr(commands, arguments.command)(arguments)
    except InputError as error:
        _say("error", error)
        return REFUSED
    except (OSError, MemoryError) as error:
        _say("error", str(error) or "Out of memory.")
        return SYSTEM_FAULT
    except KeyboardInterrupt:
        _say("stopped", "Unfinished files were removed.")
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _say(kind: str, message: object) -> None:
    line = " ".join(str(message).split())
    line = _ARGUMENT.sub(lambda match: match[1] or "--" + match[2].rstrip("=").replace("_", "-"), line)
    print(f"celltransfer: {kind}: {line}", file=sys.stderr)
