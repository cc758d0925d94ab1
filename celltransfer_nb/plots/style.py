"""What makes an Altair chart ours: one look, no limit on rows, and a picture that needs no internet."""

import io
from typing import Any

import altair as alt

from .specs import CONFIG

# Charts side by side would share one scale, and draw the second's names in the first's colours.
_APART: dict[str, Any] = dict.fromkeys(["color", "fill", "stroke"], "independent")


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
        picture = io.BytesIO()
        self.save(picture, format="png", scale_factor=2)  # type: ignore[attr-defined]
        width = int.from_bytes(picture.getvalue()[16:20]) // 2
        return {"image/png": picture.getvalue(), "text/plain": "<Altair chart>"}, {"image/png": {"width": width}}

    def __or__(self, other: Any) -> Any:
        return finish(alt.hconcat(self, other).resolve_scale(**_APART))  # type: ignore[arg-type]

    def __and__(self, other: Any) -> Any:
        return finish(alt.vconcat(self, other).resolve_scale(**_APART))  # type: ignore[arg-type]

    def __add__(self, other: Any) -> Any:
        return finish(alt.layer(self, other))  # type: ignore[arg-type]


class Chart(_Offline, alt.Chart): ...


class LayerChart(_Offline, alt.LayerChart): ...


class HConcatChart(_Offline, alt.HConcatChart): ...


class VConcatChart(_Offline, alt.VConcatChart): ...


class ConcatChart(_Offline, alt.ConcatChart): ...


class FacetChart(_Offline, alt.FacetChart): ...


_OURS = {kind.__name__: kind for kind in _Offline.__subclasses__()}


def finish(chart: Any) -> Any:
    """The same chart, in the product's look, and drawn in a notebook as a picture."""
    chart = chart.copy(deep=False)
    object.__setattr__(chart, "__class__", _OURS[type(chart).__name__])
    return chart


def from_spec(spec: dict[str, Any], **properties: Any) -> Any:
    """One of `specs` as an Altair chart."""
    layers: Any = [
        alt.Chart(**layer | {"encoding": alt.FacetedEncoding(**layer["encoding"])}) for layer in spec["layer"]
    ]
    return finish(alt.LayerChart(**spec | properties | {"layer": layers}))


def svg(chart: Any) -> str:
    """A chart as the text of an SVG picture."""
    picture = io.StringIO()
    finish(chart).save(picture, format="svg")
    return picture.getvalue()
