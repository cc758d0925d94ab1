"""Small pieces that the panels share. Users' text is escaped wherever it goes into HTML."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets as w
import numpy as np
import pandas as pd

from .inputs import TextBox


def styled(widget: Any, classes: str) -> Any:
    widget._dom_classes = tuple(f"ct-{name}" for name in classes.split())
    return widget


def row(*children: w.Widget) -> w.HBox:
    return styled(w.HBox(children), "row")


def button(label: str, action: Callable[[], Any], tooltip: str = "", **traits: Any) -> w.Button:
    """On a page with `InputRules`, a double click counts once."""
    widget = styled(w.Button(description=label, tooltip=tooltip or label, **traits), "once")
    widget.on_click(lambda _: action())
    return widget


def menu(label: str, options: Iterable[tuple[str, Any]], action: Callable[[], Any], **traits: Any) -> w.Dropdown:
    widget = w.Dropdown(description=label, options=list(options), **traits)
    widget.observe(lambda _: action(), "value")
    return widget


def offer(widget: w.Dropdown | w.Select, options: Iterable[tuple[str, Any]]) -> None:
    """Replace a menu's options, and keep its choice if that is still among them."""
    options, chosen = tuple(options), widget.value
    if options != tuple(widget.options):
        with widget.hold_sync():
            widget.options = options
            widget.index = next(
                (place for place, (_, value) in enumerate(options) if value == chosen), 0 if options else None
            )


def on_enter(widget: TextBox, action: Callable[[], Any]) -> None:
    widget.on_msg(lambda _, message, __: message.get("event") == "submit" and action())


def show(widget: w.Widget, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


def close(widget: w.Widget) -> None:
    """ipywidgets keeps a widget until it is closed, and closes none of its parts with it."""
    for part in [*getattr(widget, "children", ()), getattr(widget, "layout", None), getattr(widget, "style", None)]:
        if part is not None:
            close(part)
    widget.close()


def empty(box: w.Box) -> None:
    old, box.children = box.children, []
    for child in old:
        close(child)


def text(words: str, look: str = "soft") -> str:
    return f'<div class="ct-{look}">{escape(words)}</div>'


def table(rows: pd.DataFrame) -> str:
    return rows.rename(columns=str.capitalize).to_html(index=False, border=0, justify="left")


def counted(number: int | np.integer, noun: str = "cell") -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
