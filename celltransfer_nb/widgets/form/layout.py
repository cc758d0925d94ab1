"""How the form's rows look."""

import ipywidgets as widgets

FIELD = {"style": {"description_width": "7em"}, "layout": {"width": "36em", "max_width": "100%"}}
WRAPPING = {"flex_flow": "row wrap"}


def heading(text: str) -> widgets.HTML:
    return widgets.HTML(f'<h4 style="margin: 12px 0 0">{text}</h4>')
