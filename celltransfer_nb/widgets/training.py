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

PAUSE, LONGEST_PAUSE = 0.25, 2.0  # seconds between drawings
BUDGET = 0.02  # the share of the time that drawing may take
WIDTH, HEIGHT = 210, 170
N_NAMES = 11
ROW = "display:flex;flex-wrap:wrap;align-items:start;gap:8px 14px;margin-top:6px"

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
        super().__init__([w.HBox([self.status, self.stop]), self.charts], _dom_classes=["ct-monitor"])
        self.stages: list[Stage] = []
        self._started = self._due = time.perf_counter()
        self._before = self._after = ""
        self.status.value = _line("<b>Reading the data</b>", 0)

    def __call__(self, event: Event) -> None:
        now = time.perf_counter()
        last = self.stages[-1] if self.stages else None
        if opens := last is None or last.name != event.stage or event.step < last.step:
            self.stages.append(Stage(event.stage, now, now))
        stage, due = self.stages[-1], now >= self._due
        stage.step, stage.steps, stage.ended = event.step, event.steps, now
        for name, value in event.figures.items():
            if math.isfinite(value):
                stage.figures.setdefault(name.replace("_", " "), []).append((event.step, float(value)))
        if event.snapshot is not None and not self._before:
            self._before = _plane("At first (the reference is pale)", event, event.snapshot())
        elif event.snapshot is not None and (due or event.step == event.steps):
            cells = event.snapshot()
            self._after = _plane(f"{stage.name}, step {stage.step:,}", event, cells) + _legend(event, cells)
        if opens or due:
            left = stage.seconds_left()
            words = f"<b>{escape(stage.name)}</b> &nbsp;{stage.step:,} of {stage.steps:,}"
            words += "" if left is None else f", about {_duration(left)} left"
            self.status.value = _line(words, stage.step / max(stage.steps, 1))
        if due:
            self._draw_charts(running=True)
            self._due = now + min(max(PAUSE, (time.perf_counter() - now) / BUDGET), LONGEST_PAUSE)

    def finish(self, outcome: str = "Done") -> str:
        """Say how the run ended, and return the monitor as plain HTML."""
        self.stop.layout.display = "none"
        times = ", ".join(f"{stage.name.lower()} {_duration(stage.ended - stage.started)}" for stage in self.stages)
        times = escape(f"{_duration(time.perf_counter() - self._started)} in all; {times}".rstrip("; "))
        self.status.value = f'<div><b>{escape(outcome)}.</b> <span style="opacity:.72">{times}</span></div>'
        self._draw_charts(running=False)
        return self.status.value + self.charts.value

    def _draw_charts(self, running: bool) -> None:
        plots = [plot for stage in self.stages for plot in stage.plots(running and stage is self.stages[-1])]
        planes = self._before + self._after
        self.charts.value = f'<div style="{ROW}">{planes}</div><div style="{ROW}">{"".join(plots)}</div>'


def _colors(event: Event, cells: Snapshot) -> list[str]:
    return list(event.colors) or type_colors(1 + max(cells.reference_type.max(), cells.query_type.max()))


def _plane(title: str, event: Event, cells: Snapshot) -> str:
    """Framed on the reference, which stands still, so that only the query is seen to move."""
    low, high, colors = cells.reference_xy.min(0), cells.reference_xy.max(0), _colors(event, cells)

    def placed(xy: np.ndarray) -> np.ndarray:
        shares = (np.nan_to_num(xy) - low) / np.maximum(high - low, 1e-9) * 0.8 + 0.1
        return shares.clip(0.01, 0.99) * [WIDTH, HEIGHT - 16] + [0, 16]

    body = pictures.label(0, 11, title, limit=36)
    body += pictures.dots(placed(cells.reference_xy), cells.reference_type, colors, size=11, opacity=0.25)
    body += pictures.dots(placed(cells.query_xy), cells.query_type, colors, size=3.5)
    return pictures.svg(body, WIDTH, HEIGHT)


def _legend(event: Event, cells: Snapshot) -> str:
    """The query's commonest types."""
    codes, counts = np.unique(cells.query_type, return_counts=True)
    shown, colors = np.sort(codes[np.argsort(-counts)[:N_NAMES]])[: len(event.types)], _colors(event, cells)
    body = pictures.legend([event.types[code] for code in shown], [colors[code] for code in shown], (6, 8), limit=18)
    return pictures.svg(body, 130, HEIGHT)


def _line(words: str, share: float) -> str:
    bar = f'<div style="width:{share:.0%};height:4px;border-radius:2px;background:#3d85c6"></div>'
    return f'<div role="status">{words}</div><div style="border-radius:2px;background:#8884">{bar}</div>'


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
