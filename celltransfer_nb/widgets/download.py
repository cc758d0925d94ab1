"""A button that saves a file on the user's own computer, wherever the kernel runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets


class Download(anywidget.AnyWidget):
    """`make` gives the file's name and content, and is called only on a click."""

    _esm = Path(__file__).with_name("static") / "download.js"
    label = traitlets.Unicode().tag(sync=True)
    disabled = traitlets.Bool().tag(sync=True)

    def __init__(self, label: str, make: Callable[[], tuple[str, bytes]]) -> None:
        super().__init__(label=label)

        def answer(*_: Any) -> None:
            name, content = make()
            self.send({"name": name}, [content])

        self.on_msg(answer)
