"""The input report: what was chosen, converted or left out."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd


class Note(NamedTuple):
    side: str
    topic: str
    message: str
    level: Literal["info", "warning"] = "info"


def as_table(notes: Iterable[Note]) -> pd.DataFrame:
    return pd.DataFrame(list(notes), columns=list(Note._fields), dtype=object)


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, for a one-line message."""
    names = list(names)
    shown = ", ".join(repr(str(name)[:60]) for name in names[:limit]) or "none"
    return shown + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def spread(names: np.ndarray) -> str:
    """A few names from all over a sorted list."""
    return some(names[:: max(len(names) // 4, 1)][:4])


def listed(phrases: list[str], limit: int) -> str:
    """The same for phrases that have commas or quotes of their own."""
    more = f"; and {len(phrases) - limit} more" if len(phrases) > limit else ""
    return "; ".join(phrases[:limit]) + more
