"""Small SVG pictures: the monitor's, which must cost next to nothing, and what a saved notebook shows of a widget."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from ...palette import type_colors

CURVE_POINTS = 150


def svg(body: str, width: int, height: int) -> str:
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    look = 'font-family="sans-serif" font-size="11" fill="currentColor" stroke-linecap="round" stroke-linejoin="round"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {look}>{body}</svg>'


def label(x: float, y: float, words: str, *, anchor: str = "start", limit: int = 30) -> str:
    words = words if len(words) <= limit else f"{words[: limit - 1]}…"
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def dots(xy: np.ndarray, codes: np.ndarray, colors: Sequence[str], *, size: float, opacity: float = 1) -> str:
    """One path for each colour: a line of no length with round ends is a dot."""
    paths = []
    for code in np.unique(codes):
        steps = "".join(map("M{} {}h0".format, *xy[codes == code].round().astype(int).T.tolist()))
        paths.append(f'<path stroke="{escape(colors[code])}" d="{steps}"/>')
    return f'<g stroke-width="{size}" opacity="{opacity}">{"".join(paths)}</g>'


def legend(names: Sequence[str], colors: Sequence[str], corner: tuple[int, int], *, limit: int = 30) -> str:
    x, y = corner
    places = np.column_stack([np.full(len(names), x), y + 15 * np.arange(len(names))])
    words = "".join(label(x + 9, level + 4, name, limit=limit) for level, name in zip(places[:, 1], names, strict=True))
    return dots(places, np.arange(len(names)), colors, size=9) + words


def curves(title: str, series: Mapping[str, Sequence[tuple[int, float]]], n_steps: int) -> str:
    """Lines of (step, value) on one pair of axes, each named with its latest value."""
    left, top, width, height = 44, 22, 136, 64
    lines = [np.array(points) for points in series.values()]
    low, high = min(line[:, 1].min() for line in lines), max(line[:, 1].max() for line in lines)
    colors, body = type_colors(len(lines)), label(0, 11, title)
    body += f'<path d="M{left} {top}v{height}h{width}" fill="none" stroke="#8888"/>'
    body += label(left - 4, top + 6, f"{round(high, 3):.3g}", anchor="end")
    body += label(left - 4, top + height, f"{round(low, 3):.3g}", anchor="end")
    for line, color in zip(lines, colors, strict=True):
        kept = line[np.unique(np.linspace(0, len(line) - 1, CURVE_POINTS).astype(int))]
        x = left + width * kept[:, 0] / max(n_steps, line[-1, 0], 1)
        y = top + height * (high - kept[:, 1]) / (high - low or 1)
        steps = " ".join(f"{across:.1f} {down:.1f}" for across, down in zip(x.tolist(), y.tolist(), strict=True))
        body += f'<path d="M{steps}h0" fill="none" stroke="{color}" stroke-width="{1.8 if len(line) > 1 else 6}"/>'
    names = [f"{name} {line[-1, 1]:.3g}" for name, line in zip(series, lines, strict=True)]
    return svg(
        body + legend(names, colors, (left + 4, top + height + 13)),
        left + width + 10,
        top + height + 8 + 15 * len(names),
    )
