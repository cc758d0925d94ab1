"""One colour per type, wherever it is drawn."""

UNKNOWN_COLOR = "#9a9a9a"
_COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#882255"]


def type_colors(n_types: int) -> list[str]:
    """Colours for that many types. A longer list starts with the shorter one, so adding a type moves none."""
    return [_COLORS[index % len(_COLORS)] for index in range(n_types)]
