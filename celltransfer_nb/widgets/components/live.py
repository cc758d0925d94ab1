"""A screen that needs its kernel, and what a notebook keeps of it."""

import asyncio
from contextlib import suppress
from typing import Any

import ipywidgets as w
from IPython import get_ipython
from IPython.display import display, update_display

from .chart import assets
from .still import live_output, still_output

PICTURE_PAUSE = 1.0  # seconds without a click or a cell, after which the saved picture is renewed
ONLY_A_PICTURE = "This is only a picture. To work with it, run the notebook: choose Run > Run All Cells."
NOT_RUNNING = "This is not running. To use it, run the notebook: choose Run > Run All Cells."


class LiveBox(w.VBox):
    """Its first child is `assets()`."""

    _still: dict[str, str] | None = None
    _renewal: asyncio.TimerHandle | None = None

    def picture(self) -> str | None:
        """An SVG of the screen as it is now."""
        return None

    def close(self) -> None:
        if self._still is not None:
            self._still = None
            self._events.unregister("post_execute", self._renew_soon)
        super().close()

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return live_output(self, repr(self), assets().notice)

    def _ipython_display_(self, **_: Any) -> None:
        """The live widget, and a picture for wherever the notebook is read without its kernel."""
        if self._still is None:
            self._events = get_ipython().events
            self._events.register("post_execute", self._renew_soon)  # which follows clicks as well as cells
        self._still = self._new_still()
        data, metadata = self._repr_mimebundle_()
        display(data, metadata=metadata, raw=True)
        display(self._still, raw=True, display_id=self.model_id)
        assets().add_vega()

    def _new_still(self) -> dict[str, str]:
        picture = self.picture()
        return still_output(self, ONLY_A_PICTURE if picture else NOT_RUNNING, picture)

    def _renew_soon(self) -> None:
        if self._renewal is not None:
            self._renewal.cancel()
        with suppress(RuntimeError):  # a terminal has no event loop, and shows no picture
            self._renewal = asyncio.get_running_loop().call_later(PICTURE_PAUSE, self._renew)

    def _renew(self) -> None:
        if self._still is None or self._view_count == 0:  # closed, or its output was cleared
            return
        if (still := self._new_still()) != self._still:
            self._still = still
            update_display(still, raw=True, display_id=self.model_id)
