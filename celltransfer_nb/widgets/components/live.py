"""A screen that needs its kernel, and what a notebook keeps of it."""

from typing import Any

import ipywidgets as w

from . import svg
from .chart import assets


class LiveBox(w.VBox):
    """Its first child is `assets()`."""

    def picture(self) -> str | None:
        """An SVG of the screen as it is now."""
        return None

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The live widget, and a picture for wherever the notebook is read without its kernel."""
        picture = self.picture()
        # Colab draws an anywidget only in an output that has anywidget's own metadata.
        _, metadata = assets()._repr_mimebundle_() or ({}, {})
        return svg.bundle(self, repr(self)) | ({"image/svg+xml": picture} if picture else {}), metadata

    _ipython_display_ = None  # ipywidgets 7 would show the widget through this, without the picture
