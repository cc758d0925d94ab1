"""Controls that send what was entered together with the action.

While the kernel is busy, ipywidgets holds back all but the first change of a stock control, so a click or Enter
arrives before the text that it is meant for.
"""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from .script import STATIC, script


class TextBox(anywidget.AnyWidget):
    """In place of `Text` and `Combobox`. When `controls.on_enter` acts, `value` is all that was typed."""

    _esm = script("text_box.js")
    value = traitlets.Unicode().tag(sync=True)
    placeholder = traitlets.Unicode().tag(sync=True)
    options = traitlets.List(traitlets.Unicode()).tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.on_msg(lambda _, message, __: self.set_state({"value": message["value"]}))


class LabelPicker(anywidget.AnyWidget):
    """A menu of `labels`, a box for a new name, and Relabel. `on_apply` gets None for the model's label."""

    _esm = script("label_picker.js")
    labels = traitlets.List(traitlets.Unicode()).tag(sync=True)

    def __init__(self, on_apply: Callable[[str | None], object]) -> None:
        super().__init__(layout={"display": "contents"})
        self.on_msg(lambda _, message, __: on_apply(message["label"]))

    def ask_for_name(self) -> None:
        self.send({"event": "ask"})

    def clear_name(self, name: str) -> None:
        """Empty the box, unless another name has been typed since."""
        self.send({"event": "used", "name": name})


class InputRules(anywidget.AnyWidget):
    """Makes the page count a double click on a "ct-once" button once, and read "2%" in a "ct-share" slider."""

    _esm = STATIC / "input_rules.js"

    def __init__(self) -> None:
        super().__init__(layout={"display": "none"})
