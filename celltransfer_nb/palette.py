"""One colour per type, wherever it is drawn."""

import colorsys
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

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

_LIGHTNESS = (0.38, 0.64, 0.5)

# Low to high, for numbers: viridis without its two ends, which vanish on a dark and on a light page.
RAMP = ("#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#e5d822")


def type_colors(n_types: int) -> list[str]:
    """Colours for that many types. A longer list starts with the shorter one, so adding a type moves none."""
    return [_COLORS[index] if index < len(_COLORS) else _spare_color(index) for index in range(n_types)]


def tree_colors(paths: Sequence[Sequence[str]]) -> dict[str, str]:
    """For each name on these branches, which are in the tree's order.

    The types go round the circle of hues, in longer steps between distant relatives, and vary in lightness.
    A parent has its types' mean hue.
    """
    branches = [frozenset(path[:-1]) - {path[-1]} for path in paths]
    steps = np.array([1 + 1.5 * min(2, len(own ^ before)) for own, before in pairwise([branches[-1], *branches])])
    hues = 0.55 + steps.cumsum() / steps.sum()
    under = defaultdict(list)
    for branch, hue in zip(branches, hues, strict=True):
        for parent in branch:
            under[parent].append(hue)
    colors = {parent: _hex(float(np.mean(own)) % 1, 0.47, 0.4) for parent, own in under.items()}
    n_painted = Counter[frozenset[str]]()
    for path, branch, hue in zip(paths, branches, hues, strict=True):
        lightness = _LIGHTNESS[n_painted[branch] % len(_LIGHTNESS)] if branch else 0.45
        colors[path[-1]] = _hex(hue % 1, lightness, 0.7)
        n_painted[branch] += 1
    return colors


def ramp_colors(n_shades: int) -> list[str]:
    """That many even steps along `RAMP`."""
    stops, places = [bytes.fromhex(color[1:]) for color in RAMP], np.linspace(0, len(RAMP) - 1, n_shades)
    channels = [np.interp(places, range(len(RAMP)), channel) for channel in zip(*stops, strict=True)]
    return ["#" + bytes(rgb).hex() for rgb in np.column_stack(channels).round().astype(np.uint8)]


@cache
def _spare_color(index: int) -> str:
    # Irrational steps never land on the same hue and lightness twice.
    return _hex(index * 0.618034 % 1, 0.35 + 0.3 * (index * 0.414214 % 1), 0.6)


def _hex(hue: float, lightness: float, saturation: float) -> str:
    rgb = colorsys.hls_to_rgb(hue, lightness, saturation)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()
