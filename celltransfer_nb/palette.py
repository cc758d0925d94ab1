"""One colour per type, wherever it is drawn."""

import colorsys
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

UNKNOWN_COLOR = "#9a9a9a"

# Six of Okabe and Ito's colours, then again and again the colour farthest from all before it and from Unknown's grey
# (CIELAB, in normal vision and three simulated kinds of colour blindness). All are mid-toned, for light and dark pages.
_COLORS = """
#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #8778ff #ac0034 #bbda78 #a50080 #2de1e1 #b49652 #ffb4a5 #3c6952 #874b00
#344bb4 #ff4478 #809eff #e8ca52 #bb5ad2 #52961e #b4694b #ff62d2 #70ca78 #a54478 #e1acc3 #b4caff #62528e #ff8e44 #808ec3
#b4442d #f86244 #80e1b4 #9670a5 #00d296 #a53c4b #0069e8 #4ba5b4 #4b8e80 #d2d22d #e8a570 #1e8ee8 #784b62 #9e44a5 #80ac8e
#e18ee8 #d23c62 #c3bb5a #8752ca #703c9e #52c3b4 #526916 #cad28e #c31e16 #e16962 #08623c #c34b96 #268734 #ffb4e1 #70963c
""".split()  # noqa: SIM905

_LIGHTNESS = (0.36, 0.62, 0.48, 0.72, 0.28)

# Low to high, for numbers: viridis without its two ends, which vanish on a dark and on a light page.
RAMP = ("#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#e5d822")


def type_colors(n_types: int) -> list[str]:
    """Colours for that many types. A longer list starts with the shorter one, so adding a type moves none."""
    return [_COLORS[index] if index < len(_COLORS) else _spare_color(index) for index in range(n_types)]


def tree_colors(names: Sequence[str], parents: Mapping[str, str]) -> list[str]:
    """Each branch gets a range of hues, which its own branches divide. Siblings also differ in lightness."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for name in names:
        children[parents.get(name)].append(name)
    colors: dict[str, str] = {}

    def width(name: str) -> float:
        return max(1, sum(map(width, children[name]))) ** 0.75

    def paint(parent: str | None, middle: float, span: float) -> None:
        widths = np.array([width(name) for name in children[parent]])
        spans = span * widths / widths.sum()
        hues = middle - span / 2 + spans.cumsum() - spans / 2
        for place, (name, hue, own_span) in enumerate(zip(children[parent], hues, spans, strict=True)):
            is_type = parent is not None and not children[name]
            lightness = _LIGHTNESS[place % len(_LIGHTNESS)] if is_type else 0.45
            colors[name] = _hex(hue % 1, lightness, 0.7 if is_type else 0.5)
            paint(name, hue, own_span if len(spans) == 1 else min(0.8 * own_span, 0.07 * width(name)))

    paint(None, 0.08, 1)
    return [colors[name] for name in names]


def ramp_colors(n_shades: int) -> list[str]:
    """That many even steps along `RAMP`."""
    stops, places = [bytes.fromhex(color[1:]) for color in RAMP], np.linspace(0, len(RAMP) - 1, n_shades)
    channels = [np.interp(places, range(len(RAMP)), channel) for channel in zip(*stops, strict=True)]
    return ["#" + bytes(rgb).hex() for rgb in np.column_stack(channels).round().astype(np.uint8)]


def _spare_color(index: int) -> str:
    # Irrational steps never land on the same hue and lightness twice.
    return _hex(index * 0.618034 % 1, 0.35 + 0.3 * (index * 0.414214 % 1), 0.6)


def _hex(hue: float, lightness: float, saturation: float) -> str:
    rgb = colorsys.hls_to_rgb(hue, lightness, saturation)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()
