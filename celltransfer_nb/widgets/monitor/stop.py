"""The Stop button, which also keeps the monitor in sight after the page is reloaded."""

import secrets
import threading
import time
from collections.abc import Callable

import anywidget
import traitlets

from ..components import controls
from ..components.chart import forget_assets
from ..components.script import STATIC, script
from . import requests

COPY_PAUSE = 1.0  # seconds between copies for a reloaded page
COPY_LIFE = 5  # pauses that a copy stays open, so that a slow page can draw it
ENDED = (
    "<b>The run has ended.</b> The page was reloaded meanwhile, so the outputs of the cells that ran are missing. "
    "The kernel still holds what they made."
)


class _Button(anywidget.AnyWidget):
    """With a `page` it is a copy of the monitor, which only a page that lacks the monitor itself draws."""

    _esm = script("kernel.js", "stop.js")
    _css = STATIC / "stop.css"
    run = traitlets.Unicode().tag(sync=True)
    page = traitlets.Unicode().tag(sync=True)
    pressed = traitlets.Bool().tag(sync=True)
    ended = traitlets.Bool().tag(sync=True)


class StopButton(_Button):
    def __init__(self, on_press: Callable[[], None], monitor_page: Callable[[], str]) -> None:
        self._on_press, self._monitor_page, self._closed = on_press, monitor_page, threading.Event()
        super().__init__(run=secrets.token_hex(8))
        requests.listen(f"stop {self.run}", self.press)
        requests.listen(f"leave {self.run}", self._serve_new_page)

    def press(self) -> None:
        self.pressed = True
        self._on_press()

    def was_pressed(self) -> bool:
        requests.look_among_waiting()
        return self.pressed

    def close(self) -> None:
        self._closed.set()
        for request in ("stop", "leave"):
            requests.forget(f"{request} {self.run}")
        super().close()

    def _serve_new_page(self) -> None:
        """A reloaded page cannot ask a busy kernel for the old widgets, but it does receive new ones."""
        forget_assets()  # or the explorer that follows the run would have a part that the page lacks
        threading.Thread(target=self._send_copies, daemon=True).start()

    def _send_copies(self) -> None:
        copies: list[_Button] = []
        while not self._closed.wait(COPY_PAUSE):
            copies.append(_Button(run=self.run, page=self._monitor_page(), pressed=self.pressed))
            if len(copies) > COPY_LIFE:
                controls.close(copies.pop(0))
        copies.append(_Button(run=self.run, page=ENDED, ended=True))
        time.sleep(COPY_LIFE * COPY_PAUSE)
        for copy in copies:
            controls.close(copy)
