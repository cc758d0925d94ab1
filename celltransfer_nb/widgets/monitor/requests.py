"""Hearing the page while the kernel is busy, when widgets' messages wait unread.

An interrupt would not do: Voila allows none, and one that lands between two stages loses the run.
"""

import threading
from collections.abc import Callable
from typing import Any

from IPython import get_ipython

_actions: dict[str, Callable[[], None]] = {}


def listen(request: str, action: Callable[[], None]) -> None:
    """Call `action`, perhaps in another thread, the first time that the page sends these words."""
    _actions[request] = action
    if (handlers := getattr(_kernel(), "control_handlers", None)) is not None:
        handlers["comm_msg"] = _on_control_message


def forget(request: str) -> None:
    _actions.pop(request, None)


def look_among_waiting() -> None:
    """Colab gives widgets no control channel, but its ipykernel 6 has a queue of messages that can be looked at."""
    kernel = _kernel()
    waiting = getattr(getattr(kernel, "msg_queue", None), "_queue", None)
    if waiting is None or threading.current_thread() is not threading.main_thread():
        return
    kernel.shell_stream.flush()
    messages = [arguments[0] for _, _, arguments in waiting if arguments]
    for request in list(_actions):
        if any(request.encode() in bytes(frame) for frames in messages for frame in frames):
            _act(request)


def _on_control_message(_stream: Any, _sender: Any, message: dict[str, Any]) -> None:
    _act(message["content"].get("data", {}).get("request"))


def _act(request: str) -> None:
    if (action := _actions.pop(request, None)) is not None:
        action()


def _kernel() -> Any:
    return getattr(get_ipython(), "kernel", None)
