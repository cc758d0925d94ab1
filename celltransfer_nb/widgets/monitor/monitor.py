"""The training monitor. It draws whichever stages and figures a method reports."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

import ipywidgets as w
import numpy as np

from ...methods.training.events import Event, Snapshot
from ...methods.training.run import Cancelled, FinishEarly
from ...palette import type_colors
from ..components import svg
from .stop import StopButton

PAUSE, LONGEST_PAUSE = 0.4, 2.0  # seconds between drawings
BUDGET = 0.02  # the share of the time that drawing may take
WIDTH, HEIGHT = 210, 170
N_NAMES = 11
ROW = "display:flex;flex-wrap:wrap;align-items:start;gap:8px 14px;margin-top:6px"
STOPPING = '<div role="status"><b>Stopping.</b> Finishing with the best state so far…</div>'
UNSTOPPABLE = "Labelling"  # the model is whole by then


@dataclass
class Stage:
    name: str
    started: float
    ended: float
    step: int = 0
    steps: int = 0
    figures: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    def seconds_left(self) -> float | None:
        return (self.ended - self.started) / self.step * (self.steps - self.step) if self.step else None

    def plots(self, running: bool) -> list[str]:
        """Figures whose names end in the same word, such as "loss", share a plot."""
        kinds: dict[str, dict] = {}
        for name, points in self.figures.items():
            kinds.setdefault(name.rpartition(" ")[2], {})[name] = points
        return [svg.curves(self.name, series, self.steps if running else self.step) for series in kinds.values()]


class Monitor(w.HBox):
    """A listener to pass as `progress`. `summary` is what to leave in its place."""

    def __init__(self) -> None:
        self._progress, self._heading = _line("<b>Starting</b>", 0), ""
        self.body = w.HTML(self._progress, layout={"flex": "1"})
        self.stop = StopButton(self.show_stopping, lambda: self.body.value)
        self.was_cut_short = False
        super().__init__([self.body, self.stop], _dom_classes=["ct-monitor"])
        self.stages: list[Stage] = []
        self._types: Sequence[str] = ()
        self._started = time.perf_counter()
        self._due, self._before, self._after = self._started + 2 * PAUSE, "", ""

    def __call__(self, event: Event) -> None:
        is_stopping = self.stop.was_pressed()
        if is_stopping and not self.stages:
            raise Cancelled("Stopped before training began, so nothing was changed.")
        self._follow(event)
        if is_stopping and event.step < event.steps and event.stage != UNSTOPPABLE:
            self.was_cut_short = True
            raise FinishEarly

    def show_stopping(self) -> None:
        self._heading = STOPPING if self.stages else ""
        self.body.value = self._heading + self._progress

    def _follow(self, event: Event) -> None:
        now = time.perf_counter()
        last = self.stages[-1] if self.stages else None
        if opens := last is None or last.name != event.stage or event.step < last.step:
            self.stages.append(Stage(event.stage, now, now))
        stage, due = self.stages[-1], now >= self._due
        stage.step, stage.steps, stage.ended = event.step, event.steps, now
        for name, value in event.figures.items():
            if math.isfinite(value):
                stage.figures.setdefault(name.replace("_", " "), []).append((event.step, float(value)))
        if event.snapshot is not None and (not self._before or event.types != self._types):  # or another reference
            self._types, self._after = event.types, ""
            self._before = _plane("At first (the reference is pale)", event, event.snapshot())
        elif event.snapshot is not None and (due or event.step == event.steps):
            cells = event.snapshot()
            self._after = _plane(f"{stage.name}, step {stage.step:,}", event, cells) + _legend(event, cells)
        # A long run's new stage may be silent for a while. In a short one, the page would only slow the training.
        if due or (opens and now - self._started > LONGEST_PAUSE):
            left = stage.seconds_left()
            words = f"<b>{escape(stage.name)}</b> &nbsp;{stage.step:,} of {stage.steps:,}"
            words += "" if left is None else f", about {_duration(left)} left"
            self._progress = _line(words, stage.step / max(stage.steps, 1)) + self._charts(running=True)
            self.body.value = self._heading + self._progress
            self._due = now + min(max(PAUSE, (time.perf_counter() - now) / BUDGET), LONGEST_PAUSE)

    def summary(self, outcome: str) -> str:
        """The whole run, as plain HTML."""
        times = ", ".join(f"{stage.name.lower()} {_duration(stage.ended - stage.started)}" for stage in self.stages)
        times = escape(f"{_duration(time.perf_counter() - self._started)} in all; {times}".rstrip("; "))
        heading = f'<div><b>{escape(outcome)}.</b> <span style="opacity:.72">{times}</span></div>'
        return heading + self._charts(running=False)

    def _charts(self, running: bool) -> str:
        plots = [plot for stage in self.stages for plot in stage.plots(running and stage is self.stages[-1])]
        return f'<div style="{ROW}">{self._before}{self._after}</div><div style="{ROW}">{"".join(plots)}</div>'


def _colors(event: Event, cells: Snapshot) -> list[str]:
    return list(event.colors) or type_colors(1 + max(cells.reference_type.max(), cells.query_type.max()))


def _plane(title: str, event: Event, cells: Snapshot) -> str:
    """Framed on the reference, which stands still, so that only the query is seen to move."""
    low, high, colors = cells.reference_xy.min(0), cells.reference_xy.max(0), _colors(event, cells)

    def placed(xy: np.ndarray) -> np.ndarray:
        shares = (np.nan_to_num(xy) - low) / np.maximum(high - low, 1e-9) * 0.8 + 0.1
        return shares.clip(0.01, 0.99) * [WIDTH, HEIGHT - 16] + [0, 16]

    body = svg.label(0, 11, title, limit=36)
    body += svg.dots(placed(cells.reference_xy), cells.reference_type, colors, size=11, opacity=0.25)
    body += svg.dots(placed(cells.query_xy), cells.query_type, colors, size=3.5)
    return svg.svg(body, WIDTH, HEIGHT)


def _legend(event: Event, cells: Snapshot) -> str:
    """The query's commonest types."""
    codes, counts = np.unique(cells.query_type, return_counts=True)
    shown, colors = np.sort(codes[np.argsort(-counts)[:N_NAMES]])[: len(event.types)], _colors(event, cells)
    body = svg.legend([event.types[code] for code in shown], [colors[code] for code in shown], (6, 8), limit=18)
    return svg.svg(body, 130, HEIGHT)


def _line(words: str, share: float) -> str:
    bar = f'<div style="width:{share:.0%};height:4px;border-radius:2px;background:#3d85c6"></div>'
    return f'<div role="status">{words}</div><div style="border-radius:2px;background:#8884">{bar}</div>'


def _duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
