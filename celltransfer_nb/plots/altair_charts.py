"""Charts as Altair objects, with one look, no limit on rows, and a picture that needs no internet."""

import functools
import io
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import altair as alt

from .pictures import SCALE, png_width
from .spec import CONFIG, Spec

# Charts side by side would share one scale, and draw the second's names in the first's colours.
_APART = {"scale": dict.fromkeys(["color", "fill", "stroke"], "independent")}


class _Offline:
    """Altair's own switches for these are global, and would change the user's other charts."""

    def to_dict(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        with alt.data_transformers.enable("default", max_rows=None):
            spec = super().to_dict(*arguments, **options)  # type: ignore[misc]
        if "$schema" in spec:  # only the outermost chart may have a configuration
            own = spec.get("config", {})
            spec["config"] = own | {part: look | own.get(part, {}) for part, look in CONFIG.items()}
        return spec

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        file = io.BytesIO()
        self.save(file, format="png", scale_factor=SCALE)  # type: ignore[attr-defined]
        picture = file.getvalue()
        return {"image/png": picture, "text/plain": "<Altair chart>"}, {"image/png": {"width": png_width(picture)}}

    def __or__(self, other: Any) -> Any:
        return HConcatChart(hconcat=[self, other], resolve=_APART)  # type: ignore[list-item]

    def __and__(self, other: Any) -> Any:
        return VConcatChart(vconcat=[self, other], resolve=_APART)  # type: ignore[list-item]

    def __add__(self, other: Any) -> Any:
        return LayerChart(layer=[self, other])  # type: ignore[list-item]


class Chart(_Offline, alt.Chart): ...


class LayerChart(_Offline, alt.LayerChart): ...


class HConcatChart(_Offline, alt.HConcatChart): ...


class VConcatChart(_Offline, alt.VConcatChart): ...


class FacetChart(_Offline, alt.FacetChart): ...


def from_spec(spec: Spec) -> Any:
    if "facet" in spec:
        return FacetChart(**spec | {"spec": from_spec(spec["spec"])})
    for key, kind in [("layer", LayerChart), ("hconcat", HConcatChart), ("vconcat", VConcatChart)]:
        if key in spec:
            return kind(**spec | {key: [from_spec(part) for part in spec[key]]})
    parts: Spec = spec | {"encoding": alt.FacetedEncoding(**spec["encoding"])}
    return Chart(**parts)


def chart_function(path: str) -> Callable[..., Any]:
    """The function of `views` that is named as "module:function", made to return an Altair chart."""
    view = resolve_name(f"{__package__}.views.{path}")

    @functools.wraps(view)
    def chart(*arguments: Any, **options: Any) -> Any:
        return from_spec(view(*arguments, **options))

    return chart
