"""What stands in for a widget wherever a notebook is read without the kernel that made it.

It is an output of its own, after the widget's: in one output, JupyterLab would choose the widget and show an error.
"""

import base64
from html import escape
from typing import Any

import anywidget
import ipywidgets as w

# In turn: the live widget hides the still; the still hides JupyterLab's error; and it waits for a widget that loads.
_STYLE = """
body:has(.{live}) :is(.{still}, .jp-OutputArea-child:has(.{still})) {{ display: none; }}
.jp-OutputArea-child:has(+ * .{still}):has(> .jupyter-widgets):not(:has(.{live})) {{ display: none; }}
.jp-OutputArea-child:has(> [data-mime-type*="widget-view"]:not(.jupyter-widgets, .lm-mod-hidden)) + * .{still} {{
  animation: ct-still-waits 10s;
}}
@keyframes ct-still-waits {{ from, to {{ height: 0; overflow: hidden; visibility: hidden; }} }}
"""


def live_output(widget: w.DOMWidget, words: str, part: anywidget.AnyWidget) -> tuple[dict[str, Any], dict[str, Any]]:
    """The data and metadata that show a widget. Colab draws a `part` of it only with anywidget's own metadata."""
    widget.add_class(_live_class(widget))
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    _, metadata = part._repr_mimebundle_() or ({}, {})
    return {"text/plain": words, "application/vnd.jupyter.widget-view+json": view}, metadata


def still_output(widget: w.DOMWidget, words: str, picture: str | None = None) -> dict[str, str]:
    """Words and an SVG, which show only while the widget does not."""
    still = f"ct-still-{widget.model_id}"
    body = f"<p><b>{escape(words)}</b></p>"
    if picture:
        body += f'<img alt="The map" src="data:image/svg+xml;base64,{base64.b64encode(picture.encode()).decode()}">'
    style = _STYLE.format(live=_live_class(widget), still=still)
    return {"text/plain": words, "text/html": f'<style>{style}</style><div class="ct-still {still}">{body}</div>'}


def _live_class(widget: w.DOMWidget) -> str:
    return f"ct-live-{widget.model_id}"
