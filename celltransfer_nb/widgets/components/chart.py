"""A live chart that needs no internet."""

import functools
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd
import traitlets

from ...plots.spec import CONFIG, Spec, rows_as_json

STATIC = Path(__file__).with_name("static")
Row = dict[str, Any]

_BUNDLE = """
import sys, vl_convert
sys.stdout.buffer.write(vl_convert.javascript_bundle("globalThis.celltransferVega.embed = vegaEmbed;").encode())
"""


class Assets(anywidget.AnyWidget):
    """The explorer's styles, and Vega. One serves the whole kernel, because Vega is nearly a megabyte."""

    _esm = STATIC / "assets.js"
    _css = STATIC / "explorer.css"
    vega = traitlets.Unicode().tag(sync=True)

    def __init__(self) -> None:
        super().__init__(layout={"display": "none"})
        threading.Thread(target=self._bundle).start()

    def _bundle(self) -> None:
        # Bundling takes over a second and holds Python's lock. In a process of its own, the explorer opens meanwhile.
        self.vega = subprocess.check_output([sys.executable, "-P", "-c", _BUNDLE], stdin=subprocess.DEVNULL).decode()


_shared_assets = functools.cache(Assets)


def assets() -> Assets:
    if _shared_assets().comm is None:  # somebody closed all widgets
        _shared_assets.cache_clear()
    return _shared_assets()


class Chart(anywidget.AnyWidget):
    """Draws `spec`, whose named data are `tables`. `on_pick` gets the rows at both ends of a drag, and Shift."""

    _esm = STATIC / "chart.js"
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
