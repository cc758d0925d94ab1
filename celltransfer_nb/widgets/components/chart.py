"""A live chart that needs no internet."""

import functools
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import anywidget
import ipywidgets as w
import pandas as pd
import traitlets
from IPython import get_ipython

from ...plots.spec import CONFIG, Spec, rows_as_json
from .script import STATIC, script

Row = dict[str, Any]

_BUNDLE = """
import sys, vl_convert
sys.stdout.buffer.write(vl_convert.javascript_bundle("globalThis.celltransferVega.embed = vegaEmbed;").encode())
"""


class KernelNotice(anywidget.AnyWidget):
    """Says so when the kernel has ended or is out of reach. It also carries the styles."""

    _esm = script("kernel.js", "kernel_notice.js")
    _css = "".join((STATIC / name).read_text("utf-8") for name in ("explorer.css", "kernel_notice.css"))


class Vega(anywidget.AnyWidget):
    """Made only when its code is ready: a slow page can miss every later change to an anywidget."""

    _esm = STATIC / "assets.js"
    vega = traitlets.Unicode().tag(sync=True)


class Assets(w.Box):
    """What every live screen needs. One serves the whole kernel, because Vega is nearly a megabyte."""

    def __init__(self) -> None:
        self.notice = KernelNotice()
        super().__init__([self.notice], _dom_classes=["ct-assets"])
        # Bundling takes over a second and holds Python's lock. In a process of its own, the explorer opens meanwhile.
        command = [sys.executable, "-P", "-c", _BUNDLE]
        self._bundle = ThreadPoolExecutor(1).submit(subprocess.check_output, command, stdin=subprocess.DEVNULL)
        self._has_vega = False
        if (shell := get_ipython()) is None:
            self._bundle.add_done_callback(lambda _: self.add_vega())
        else:  # before the cell ends, since a notebook that a program runs keeps nothing that comes later
            shell.events.register("post_execute", self.add_vega)

    def add_vega(self) -> None:
        if not self._has_vega:
            wait([self._bundle])
            self._has_vega = True  # so that a failure shows once, and not after every cell
            self.children = [self.notice, Vega(vega=self._bundle.result().decode())]


_shared_assets = functools.cache(Assets)


def assets() -> Assets:
    if _shared_assets().comm is None:  # somebody closed all widgets
        forget_assets()
    return _shared_assets()


def forget_assets() -> None:
    """The next screen gets new ones."""
    _shared_assets.cache_clear()


class Chart(anywidget.AnyWidget):
    """Draws `spec`, whose named data are `tables`. `on_pick` gets the rows at both ends of a drag, and Shift."""

    _esm = script("chart.js")
    label = traitlets.Unicode().tag(sync=True)
    spec = traitlets.Dict().tag(sync=True)
    tables = traitlets.Dict().tag(sync=True)  # as JSON, since ipywidgets would search nested rows for binary parts

    def __init__(self, label: str, on_pick: Callable[[Row, Row, bool], object] | None = None) -> None:
        super().__init__(label=label)
        if on_pick is not None:
            self.on_msg(lambda _, message, __: on_pick(message["first"], message["last"], message["add"]))

    def show(self, spec: Spec, **tables: pd.DataFrame) -> None:
        """Only what differs is sent, and while the spec stays the same the chart is not rebuilt."""
        config = CONFIG | {
            "style": {"pick": {"cursor": "pointer"}},
            "font": "system-ui, sans-serif",
        }
        with self.hold_sync():
            self.spec = {"padding": 2} | spec | {"config": config, "background": None}
            self.tables = {name: rows_as_json(table) for name, table in tables.items()}
