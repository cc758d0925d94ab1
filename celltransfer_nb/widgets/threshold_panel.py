"""The sliders that move the Unknown line, each beside what it does to the query."""

from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np
import pandas as pd

from ..analysis import overview
from ..analysis.metrics import rejection_curve, rejection_now, usual_fraction
from ..plots import specs
from ..transfer.fields import NOVEL, REASONS, UNKNOWN, UNSURE
from . import parts
from .chart import Chart, Row

if TYPE_CHECKING:
    from .explorer import Explorer

ALL_TYPES = -1
FIGURES = {"raw": "Raw accuracy", "rejected": "Rejected", "effective": "Effective", "weighted_f1": "Weighted F1"}
_CONFIDENCE, _NOVELTY = (
    specs.histogram({"name": "bins"}, {"name": "lines"}, title, compact=True) | {"width": "container", "height": 44}
    for title in ("confidence", "novelty")
)


class ThresholdPanel(w.VBox):
    def __init__(self, explorer: "Explorer") -> None:
        self.explorer, self.fields = explorer, explorer.fields
        self.bins = {
            "confidence": overview.bins_of(self.fields.confidence),
            "novelty": overview.bins_of(self.fields.novelty),
        }
        types = [("all types", ALL_TYPES), *((name, code) for code, name in enumerate(self.fields.types))]
        self.type_menu = parts.menu("Unknown line for", types, self.draw)
        self.fraction = w.FloatSlider(description="Outlier fraction", max=0.5, step=0.005, readout_format=".1%")
        self.novelty = w.FloatSlider(description="Novelty above", max=1, step=0.01)
        self.unsure, self.novel, self.figures = w.HTML(), w.HTML(), w.HTML()
        self.confidences = Chart("Histogram of confidence", lambda *pick: self._select("confidence", *pick))
        self.novelties = Chart("Histogram of novelty", lambda *pick: self._select("novelty", *pick))
        self.curve = Chart("Rejection curve", lambda _, last, __: explorer.set_threshold(last["outlier_fraction"]))
        self._curve_for: Any = None
        self.fraction.observe(self._slid, "value")
        self.novelty.observe(self._slid, "value")
        heading = parts.row(self.type_menu)
        children = [self.fraction, self.unsure, self.confidences, self.novelty, self.novel, self.novelties]
        super().__init__([heading, *children, self.figures, self.curve])
        parts.styled(self, "card narrow")

    def draw(self) -> None:
        fields, code, selected = self.fields, self.type_menu.value, self.explorer.selected
        fraction, novelty = self._positions()
        self.fraction.max = max(self.fraction.max, fraction)
        self.fraction.value, self.novelty.value = fraction, novelty

        cells, reasons, lines = self._cells(), fields.reasons.codes, overview.confidence_lines(fields)
        unsure, novel = (reasons == REASONS.index(UNSURE))[cells], reasons == REASONS.index(NOVEL)
        unknown = np.asarray(fields.labels == UNKNOWN)
        others = np.count_nonzero(np.asarray(fields.thresholds["outlier_fraction"]) != fraction)
        own_lines = f"; {parts.counted(others, 'type')} set apart" if others and code == ALL_TYPES else ""
        hint = f"Set so that {fraction:.1%} of held-out reference cells would be Unknown"
        self.unsure.value = _effect(unsure, "too unsure", hint, own_lines)
        self.novel.value = _effect(novel, "too novel", "Novelty runs from 0, like the reference, to 1")
        bins = overview.histogram(self.bins["confidence"][cells], unknown[cells], selected[cells])
        self.confidences.show(_CONFIDENCE, bins=bins, lines=lines if code == ALL_TYPES else lines[code : code + 1])
        line = pd.DataFrame({"line": [novelty], "color": specs.INK})
        self.novelties.show(_NOVELTY, bins=overview.histogram(self.bins["novelty"], unknown, selected), lines=line)
        self._draw_curve(novelty)

    def _draw_curve(self, novelty: float) -> None:
        truth, now = self.explorer.truth, rejection_now(self.fields, self.explorer.truth)
        if self._curve_for != novelty:
            self._curve_for, self._points = novelty, rejection_curve(self.fields, truth)
        spec = specs.curve({"name": "points"}, {"name": "now"}, truth is not None)
        self.curve.show(spec | {"width": "container", "height": 56}, points=self._points, now=pd.DataFrame([now]))
        if truth is None:
            self.figures.value = parts.text("The fraction is of reference cells. In this query:")
        else:
            values = {title: "–" if np.isnan(now[name]) else f"{now[name]:.1%}" for name, title in FIGURES.items()}  # noqa: RUF001
            boxes = "".join(
                f'<div><span class="ct-soft">{title}</span><b>{value}</b></div>' for title, value in values.items()
            )
            self.figures.value = f'<div class="ct-figures" title="Before any correction">{boxes}</div>'

    def _positions(self) -> tuple[float, float]:
        limits, code = self.fields.thresholds, self.type_menu.value
        fraction = usual_fraction(self.fields) if code == ALL_TYPES else limits["outlier_fraction"][code]
        return float(fraction), float(limits["novelty"])

    def _cells(self) -> Any:
        return slice(None) if self.type_menu.value == ALL_TYPES else self.fields.best == self.type_menu.value

    def _slid(self, change: Any) -> None:
        slider, code, value = change.owner, self.type_menu.value, round(change.new, 6)
        # The page rounds a value that code has set to the nearest step, and sends that back.
        if abs(value - self._positions()[slider is self.novelty]) < 0.51 * slider.step:
            return
        if slider is self.novelty:
            self.explorer.set_threshold(novelty=value)
        else:
            self.explorer.set_threshold(value if code == ALL_TYPES else {self.fields.types[code]: value})

    def _select(self, field: str, first: Row, last: Row, add: bool) -> None:
        low, high = sorted([first["bin"], last["bin"]])
        cells = (self.bins[field] >= low) & (self.bins[field] <= high)
        if field == "confidence" and self.type_menu.value != ALL_TYPES:
            cells &= self._cells()
        self.explorer.select(
            cells, add=add, caption=f"{field} {low / overview.N_BINS:g} to {(high + 1) / overview.N_BINS:g}"
        )


def _effect(rejected: np.ndarray, words: str, hint: str, more: str = "") -> str:
    count, share = np.count_nonzero(rejected), rejected.mean() if len(rejected) else 0
    return f'<div title="{hint}"><b>{count:,}</b> query cells are {words} ({share:.1%}){more}</div>'
