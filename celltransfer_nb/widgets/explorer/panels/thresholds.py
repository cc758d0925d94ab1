"""The sliders that move the Unknown line, each beside what it does to the query."""

from functools import partial
from string import Template
from typing import Any

import ipywidgets as w
import numpy as np
import pandas as pd

from ....analysis.metrics import overall, rejection_curve, rejection_now, set_apart, usual_lines
from ....plots.views import histograms, rejection
from ....results.names import EMPTY, UNKNOWN
from ...components import controls
from ...components.chart import Chart, Row
from ..state import State

ALL_TYPES = -1
FIGURES = {"raw": "Raw accuracy", "rejected": "Rejected", "effective": "Effective", "weighted_f1": "Weighted F1"}
_CONFIDENCE, _NOVELTY = (
    histograms.histogram({"name": "bins"}, {"name": "lines"}, title, compact=True)
    | {"width": "container", "height": 44}
    for title in ("confidence", "novelty")
)
# While the menu shows another type than the kernel has heard of, the page hides what would move the old type's line.
_WAITING = Template(
    ".ct-card:has(.ct-line-$n):has(option:checked:not(:nth-child($n))) {"
    '--line-controls: hidden; --line-note: "Waiting for the kernel…"}'
)


class ThresholdPanel(w.VBox):
    def __init__(self, state: State) -> None:
        self.state, self.fields = state, state.fields
        self.bins = {
            "confidence": histograms.bins_of(self.fields.confidence),
            "novelty": histograms.bins_of(self.fields.novelty),
        }
        types = [("all types", ALL_TYPES), *((name, code) for code, name in enumerate(self.fields.types))]
        self.type_menu = controls.menu(
            "Line for" if self.fields.tree.has_levels else "Unknown line for", types, self.draw
        )
        self.novelty = self._slider("novelty", ALL_TYPES, "share", description="Novelty above", max=1, step=0.01)
        self._lines: dict[int, w.VBox] = {}  # the two sliders of each type that has been chosen
        self._line, self._rules = controls.styled(w.VBox(), "line"), w.HTML(layout={"display": "none"})
        self.unsure, self.novel, self.figures = w.HTML(), w.HTML(), w.HTML()
        self.confidences = Chart("Histogram of confidence", lambda *pick: self._select("confidence", *pick))
        self.novelties = Chart("Histogram of novelty", lambda *pick: self._select("novelty", *pick))
        self.curve = Chart("Rejection curve", lambda _, last, __: self._move_to(last["outlier_fraction"], last["type"]))
        controls.styled(self.curve, "curve")
        self._curve_for: Any = None
        self._show_sliders(ALL_TYPES)
        heading = controls.row(self.type_menu, self._rules)
        children = [self._line, self.unsure, self.confidences, self.novelty, self.novel, self.novelties]
        super().__init__([heading, *children, self.figures, self.curve])
        controls.styled(self, "card narrow")

    def draw(self) -> None:
        fields, code, selected = self.fields, self.type_menu.value, self.state.selected
        positions = self._positions(code)
        self._show_sliders(code)

        cells, lines, novelty = self._cells(), histograms.confidence_lines(fields), positions["novelty"]
        # With levels, a cell below the line has a parent's name, and is drawn as Unknown is.
        unknown = np.asarray(fields.labels == UNKNOWN) | (fields.parents.notna() & ~fields.overruled)
        judged, is_novel = unknown & (fields.reasons != EMPTY) & ~fields.overruled, fields.novel
        unsure, novel = (judged & ~is_novel)[cells], judged & is_novel
        apart = int(positions.get("apart", 0))
        own_lines = f"; {controls.counted(apart, 'type')} set apart" if apart else ""
        hint = f"Both sliders move one line. {positions['outlier_fraction']:.1%} of held-out reference cells are below"
        self.unsure.value = _effect(unsure, "too unsure", hint, own_lines)
        self.novel.value = _effect(novel, "too novel", "Novelty runs from 0, like the reference, to 1")
        bins = histograms.bin_table(self.bins["confidence"][cells], unknown[cells], selected[cells])
        lines = lines.drop_duplicates("line", keep="last") if code == ALL_TYPES else lines[code : code + 1]
        self.confidences.show(_CONFIDENCE, bins=bins, lines=lines)
        bins = histograms.bin_table(self.bins["novelty"], unknown, selected)
        self.novelties.show(_NOVELTY, bins=bins, lines=histograms.novelty_line(fields))
        self._draw_curve(novelty)

    def close(self) -> None:
        for sliders in self._lines.values():
            controls.close(sliders)
        super().close()

    def _show_sliders(self, code: int) -> None:
        """Each type has its own, since a busy kernel hears of the menu and the sliders in no fixed order."""
        if code not in self._lines:
            fraction = {"description": "Outlier fraction", "max": 0.5, "step": 0.005, "readout_format": ".1%"}
            pair = [
                self._slider("min_confidence", code, "share", description="Confidence below", max=1, step=0.01),
                self._slider("outlier_fraction", code, "share percent", **fraction),
            ]
            self._lines[code] = controls.styled(w.VBox(pair), f"line-{_place(code)}")
            self._rules.value = f"<style>{''.join(_WAITING.substitute(n=_place(one)) for one in self._lines)}</style>"
        self.confidence, self.fraction = self._lines[code].children
        positions = self._positions(code)
        sliders = {"min_confidence": self.confidence, "outlier_fraction": self.fraction, "novelty": self.novelty}
        for name, slider in sliders.items():
            # On a step, or the page would round it and send that back, by when the other slider may have moved on.
            value = round(round(positions[name] / slider.step) * slider.step, 6)
            slider.max = max(slider.max, value)
            slider.value = value
        self._line.children = [self._lines[code]]

    def _slider(self, name: str, code: int, classes: str, **traits: Any) -> w.FloatSlider:
        slider = controls.styled(w.FloatSlider(**traits), classes)
        slider.observe(partial(self._slid, name, code), "value")
        return slider

    def _draw_curve(self, novelty: float) -> None:
        truth, now = self.state.truth, rejection_now(self.fields, self.state.truth)
        if self._curve_for != novelty:
            self._curve_for, self._points = novelty, rejection_curve(self.fields, truth)
        spec = rejection.curve({"name": "points"}, {"name": "now"}, truth is not None)
        points = self._points.assign(type=self.type_menu.value)  # so that a click says whose line it moves
        self.curve.show(spec | {"width": "container", "height": 56}, points=points, now=pd.DataFrame([now]))
        if truth is None:
            self.figures.value = controls.text("The fraction is of reference cells. In this query:")
        else:
            if self.fields.tree.has_levels:  # the curve is of this level's names alone, and the figures count parents
                now = overall(truth.tally(truth.outcomes(self.fields)))
            values = {title: "–" if np.isnan(now[name]) else f"{now[name]:.1%}" for name, title in FIGURES.items()}  # noqa: RUF001
            boxes = "".join(
                f'<div><span class="ct-soft">{title}</span><b>{value}</b></div>' for title, value in values.items()
            )
            self.figures.value = f'<div class="ct-figures" title="Before any correction">{boxes}</div>'

    def _positions(self, code: int) -> dict[str, float]:
        limits = self.fields.thresholds
        if code == ALL_TYPES:
            lines = usual_lines(self.fields)
        else:
            lines = {"outlier_fraction": limits.outlier_fraction[code], "min_confidence": limits.confidence[code]}
        return lines | {"novelty": float(limits.novelty)}

    def _cells(self) -> Any:
        return slice(None) if self.type_menu.value == ALL_TYPES else self.fields.best == self.type_menu.value

    def _slid(self, name: str, code: int, change: Any) -> None:
        value = round(change.new, 6)
        if abs(value - self._positions(code)[name]) < 0.51 * change.owner.step:
            return  # `draw` put it there
        setting = value if code == ALL_TYPES else {self.fields.types[code]: value}
        self.state.by_hand(self.state.set_threshold, **{name: setting})

    def _move_to(self, fraction: float, code: int) -> None:
        """The chosen type's line or, for all types, the lines of those that are not set apart."""
        types = self.fields.types
        codes = np.flatnonzero(~set_apart(self.fields)) if code == ALL_TYPES else np.array([code])
        setting = fraction if len(codes) == len(types) else {types[code]: fraction for code in codes}
        self.state.by_hand(self.state.set_threshold, setting)

    def _select(self, field: str, first: Row, last: Row, add: bool) -> None:
        low, high = sorted([first["bin"], last["bin"]])
        cells = (self.bins[field] >= low) & (self.bins[field] <= high)
        if field == "confidence" and self.type_menu.value != ALL_TYPES:
            cells &= self._cells()
        self.state.select(
            cells, add=add, caption=f"{field} {low / histograms.N_BINS:g} to {(high + 1) / histograms.N_BINS:g}"
        )


def _place(code: int) -> int:
    """In the menu, counted from 1."""
    return code - ALL_TYPES + 1


def _effect(rejected: np.ndarray, words: str, hint: str, more: str = "") -> str:
    count, share = np.count_nonzero(rejected), rejected.mean() if len(rejected) else 0
    return f'<div title="{hint}"><b>{count:,}</b> query cells are {words} ({share:.1%}){more}</div>'
