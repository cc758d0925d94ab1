"""The `celltransfer` command. Nothing slow is imported until the arguments are known to be good."""

import re
import signal
import sys
import warnings
from collections.abc import Sequence

from ..errors import InputError, InputWarning
from .arguments import INTERRUPTED, REFUSED, SYSTEM_FAULT, build_parser
from .process import run_alone

# Messages are written for Python, where these options are arguments.
_ARGUMENT = re.compile(
    r"(?:\w+=\S*(?: or \w+=\S*)? \((--[\w-]+(?: zero)?)\))|\b(label_key|label_map|batch_key|(?:scale|encoding)=(?!'))"
)


def program() -> int:
    """`main`, in a process of its own."""
    return run_alone(main)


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
