"""The training monitor. It draws whichever stages and figures a method reports."""

import math
import time
from dataclasses import dataclass, field
from html import escape

import ipywidgets as w
import numpy as np

from ..methods.events import Event, Snapshot
from ..palette import type_colors
from . import pictures

PAUSE = 0.25  # seconds between drawings, at least
BUDGET = 0.02  # the share of the time that drawing may take
PLANE = 220
N_NAMES = 14

# A busy kernel reads no messages from widgets, so Stop has Jupyter interrupt it.
STOP = (
    '<button class="jupyter-button widget-button mod-warning" style="width:70px;border-radius:4px" '
    'data-commandlinker-command="notebook:interrupt-kernel" '
    'title="Keep the best state so far. Outside JupyterLab and Notebook 7, use the notebook\'s own stop button.">'
    "Stop</button>"
)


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
        return [pictures.curves(self.name, series, self.steps if running else self.step) for series in kinds.values()]


class Monitor(w.VBox):
    """A listener to pass as `progress`. Call `finish` when the run is over."""

    def __init__(self) -> None:
        self.status, self.stop, self.charts = w.HTML(layout={"flex": "1"}), w.HTML(STOP), w.HTML()
        super().__init__([w.HBox([self.status, self.stop]), self.charts], layout={"max_width": "960px"})
        self.add_class("ct-monitor")
        self.stages: list[Stage] = []
        self._started = self._due = time.perf_counter()
        self._plane = ""
        self._undrawn: Event | None = None
        self.status.value = _line("<b>Reading the data</b>", 0)

    def __call__(self, event: Event) -> None:
        now = time.perf_counter()
        last = self.stages[-1] if self.stages else None
        opens = last is None or last.name != event.stage or event.step < last.step
        if opens:
            self._draw_plane()  # the last stage's end, while its snapshot still holds
            self.stages.append(Stage(event.stage, now, now))
        stage = self.stages[-1]
        stage.step, stage.steps, stage.ended = event.step, event.steps, now
        for name, value in event.figures.items():
            if math.isfinite(value):
                stage.figures.setdefault(name, []).append((event.step, float(value)))
        self._undrawn = event if event.snapshot else self._undrawn
        if opens or now >= self._due:
            left = stage.seconds_left()
            words = f"<b>{escape(stage.name)}</b> &nbsp;{stage.step:,} of {stage.steps:,}"
            words += "" if left is None else f", about {_duration(left)} left"
            self.status.value = _line(words, stage.step / max(stage.steps, 1))
        if now >= self._due:
            self._draw_charts(running=True)
            self._due = now + max(PAUSE, (time.perf_counter() - now) / BUDGET)

    def finish(self, outcome: str = "Done") -> str:
        """Say how the run ended, and return the monitor as plain HTML."""
        self.stop.layout.display = "none"
        times = ", ".join(f"{stage.name} {_duration(stage.ended - stage.started)}" for stage in self.stages)
        took = _duration(time.perf_counter() - self._started)
        self.status.value = (
            f'<div><b>{escape(outcome)}</b> after {took} &nbsp;<span style="opacity:.72">{escape(times)}</span></div>'
        )
        self._draw_charts(running=False)
        return self.status.value + self.charts.value

    def _draw_charts(self, running: bool) -> None:
        self._draw_plane()
        plots = [plot for stage in self.stages for plot in stage.plots(running and stage is self.stages[-1])]
        style = "display:flex;flex-wrap:wrap;align-items:start;gap:8px 14px;margin-top:6px"
        self.charts.value = f'<div style="{style}">{"".join(plots)}{self._plane}</div>'

    def _draw_plane(self) -> None:
        event, self._undrawn = self._undrawn, None
        if event is not None and event.snapshot is not None:
            self._plane = _plane(event, event.snapshot())


def _plane(event: Event, cells: Snapshot) -> str:
    """Framed on the reference, which stands still, so that only the query is seen to move."""
    low, high = cells.reference_xy.min(0), cells.reference_xy.max(0)

    def placed(xy: np.ndarray) -> np.ndarray:
        shares = (np.nan_to_num(xy) - low) / np.maximum(high - low, 1e-9) * 0.8 + 0.1
        return shares.clip(0.01, 0.99) * PLANE + [0, 16]

    colors = list(event.colors) or type_colors(1 + max(cells.reference_type.max(), cells.query_type.max()))
    common = np.argsort(-np.bincount(cells.query_type), kind="stable")[: min(N_NAMES, len(np.unique(cells.query_type)))]
    body = '<text y="11">The query (dots) on the reference (pale)</text>'
    body += pictures.dots(placed(cells.reference_xy), cells.reference_type, colors, size=11, opacity=0.22)
    body += pictures.dots(placed(cells.query_xy), cells.query_type, colors, size=3.5)
    if len(event.types):
        body += pictures.legend(
            [event.types[code] for code in sorted(common)], [colors[code] for code in sorted(common)], PLANE + 12, 28
        )
    return pictures.svg(body, PLANE + 190, PLANE + 16)


def _line(words: str, share: float) -> str:
    bar = f'<div style="width:{share:.0%};height:4px;border-radius:2px;background:#3d85c6"></div>'
    return f'<div role="status">{words}</div><div style="border-radius:2px;background:#8884">{bar}</div>'


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
