"""What a running method tells whoever is watching."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Snapshot:
    """A few hundred cells of each side in one plane, which stays fixed during a stage."""

    reference_xy: np.ndarray
    reference_type: np.ndarray
    query_xy: np.ndarray
    query_type: np.ndarray


@dataclass(frozen=True)
class Event:
    """`step` of at most `steps` in `stage` is done. Step 0 opens a stage, and a stage may end early."""

    stage: str
    step: int
    steps: int
    figures: Mapping[str, float] = field(default_factory=dict)
    snapshot: Callable[[], Snapshot] | None = None  # a call, so that only a listener that draws it pays for it
    types: Sequence[str] = ()  # the names and colours that a snapshot's type codes point to
    colors: Sequence[str] = ()


Listener = Callable[[Event], None]
