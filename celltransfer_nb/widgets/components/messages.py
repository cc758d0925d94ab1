"""A line of text beside a control. Whatever came from a file is shown as text, never as markup."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

import ipywidgets
import pandas as pd

from ...errors import InputError, InputWarning

# The class stops MathJax from typesetting a label with dollar signs.
_LINE = '<div class="tex2jax_ignore mathjax_ignore" style="line-height: 1.5; overflow-wrap: anywhere; {}" {}>{}</div>'
_FLAG = "border-left: 4px solid {}; padding: 2px 8px; margin: 3px 0"


class Message(ipywidgets.HTML):
    def say(self, text: str = "") -> None:
        self.value = _LINE.format("opacity: 0.75", 'role="status"', escape(text)) if text else ""

    def alert(self, text: str) -> None:
        self.value = _LINE.format(_FLAG.format("#d55e00"), 'role="alert"', escape(text))

    def code(self, text: str) -> None:
        style = "user-select: all; white-space: pre-wrap; padding: 8px; line-height: 1.5; background: #8882"
        self.value = _LINE.format("", "", f'<pre style="{style}">{escape(text)}</pre>')

    def notes(self, table: pd.DataFrame) -> None:
        """The input report, warnings first."""
        lines = []
        for note in table.sort_values("level", ascending=False, kind="stable").itertuples():
            is_warning = note.level == "warning"
            lead = "Warning" if is_warning else note.side.capitalize()
            text = f'<b style="flex: 0 0 7em">{lead}</b><span>{escape(note.message)}</span>'
            lines.append(_LINE.format("display: flex;" + _FLAG.format("#e69f00") * is_warning, "", text))
        self.value = "".join(lines)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Show what goes wrong here. A notebook would put a callback's error in a log that nobody opens."""
        try:
            with warnings.catch_warnings(action="ignore", category=InputWarning):  # the check shows these
                yield
        except (InputError, OSError) as error:
            self.alert(str(error))
        except KeyboardInterrupt:
            self.alert("Stopped.")
        except Exception as error:
            self.alert(f"That failed: {type(error).__name__}: {error}")
