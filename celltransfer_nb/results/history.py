"""The one home of a person's corrections: a column that holds each cell's own steps, oldest first.

A cell's text reads `2027-01-04T09:30:00.000000+00:00 "B" | 2027-01-04T09:41:07.250000+00:00 null`. It needs nothing
outside its row, so it survives subsetting, sorting and joining. Cells with the same steps share one category.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from .categories import from_codes, recoded

SEPARATOR = " | "
SETTLED = "0"  # in place of the time, for a step that can no longer be undone; it sorts first
MAX_CHARACTERS = 1_000_000  # of all distinct texts together; past it, the oldest steps are settled


class Step(NamedTuple):
    time: str
    label: str | None  # None hands the cells back to the model

    @classmethod
    def parse(cls, text: str) -> Self:
        time, _, label = text.partition(" ")
        try:
            return cls(time, json.loads(label))
        except ValueError as error:
            raise InputError(
                f"The column of corrections that ends in _history has been edited: it holds {text[:60]!r}. "
                "Delete that column. The corrections are then read from the one that ends in _manual."
            ) from error

    def __str__(self) -> str:
        label = json.dumps(self.label, ensure_ascii=False).replace("|", r"\u007c")
        return f"{self.time} {label}"


class History:
    """A working copy of the column. Changing it changes no query."""

    _codes: np.ndarray
    _texts: list[str]
    _added: int  # characters, since unused texts were last dropped

    def __init__(self, column: pd.Categorical) -> None:
        self._hold(column.codes, column.categories.tolist())
        self._latest_time = max(self._last_steps(), default=SETTLED).partition(" ")[0]

    def column(self) -> pd.Categorical:
        self._compact()
        return from_codes(self._codes, self._texts)

    def labels(self) -> pd.Categorical:
        """Each cell's correction that stands, or missing. Some categories may have no cells."""
        step_of_text, steps = pd.factorize(np.array(self._last_steps(), object))
        label_of_step, names = pd.factorize(np.array([Step.parse(step).label for step in steps], object))
        return from_codes(recoded(self._codes, label_of_step[step_of_text]), names)

    def steps(self) -> Iterator[tuple[Step, np.ndarray]]:
        """Each step and the positions of its cells, oldest first."""
        rows_by_step, corrected = defaultdict(list), np.flatnonzero(self._codes >= 0)
        for code, places in pd.Series(corrected).groupby(self._codes[corrected]).indices.items():
            for step in self._texts[code].split(SEPARATOR):
                rows_by_step[step].append(corrected[places])
        for step in sorted(rows_by_step):
            yield Step.parse(step), np.sort(np.concatenate(rows_by_step[step]))

    def add(self, rows: np.ndarray, label: str | None, time: str = "") -> None:
        """Correct these cells. `time` is kept if it is after every step so far."""
        self._latest_time = _time_after(self._latest_time, time)
        step = str(Step(self._latest_time, label))
        old_codes, places = np.unique(self._codes[rows], return_inverse=True)
        texts = [step if code < 0 else f"{self._texts[code]}{SEPARATOR}{step}" for code in old_codes]
        self._codes = self._codes.astype(np.int32, copy=False)
        self._codes[rows] = len(self._texts) + places
        self._texts += texts
        self._added += sum(map(len, texts))
        if self._added > MAX_CHARACTERS:
            self._compact()

    def undo(self) -> tuple[str | None, np.ndarray] | None:
        """Take back the last step, and return its label and cells."""
        self._hold(self._codes, self._texts)
        last_steps = self._last_steps()
        last = max(last_steps, default=SETTLED)
        if last.startswith(SETTLED):
            return None
        affected = [code for code, step in enumerate(last_steps) if step == last]
        rows = np.flatnonzero(np.isin(self._codes, affected))
        for code in affected:
            self._texts[code] = self._texts[code].rpartition(SEPARATOR)[0]
        self._hold(self._codes, self._texts)
        return Step.parse(last).label, rows

    def _last_steps(self) -> list[str]:
        return [text.rpartition(SEPARATOR)[2] for text in self._texts]

    def _hold(self, codes: np.ndarray, texts: list[str]) -> None:
        """Keep each text that has cells, once."""
        has_cells = np.bincount(codes[codes >= 0], minlength=len(texts)) > 0
        kept = [text if used and text else None for text, used in zip(texts, has_cells.tolist(), strict=True)]
        new_codes, distinct = pd.factorize(np.array(kept, object))
        self._codes, self._texts = recoded(codes, new_codes), distinct.tolist()
        self._added = 0

    def _compact(self) -> None:
        """Many overlapping steps give nearly every cell a text of its own. Settling the older half merges them."""
        self._hold(self._codes, self._texts)
        while sum(map(len, self._texts)) > MAX_CHARACTERS:
            histories = [text.split(SEPARATOR) for text in self._texts]
            steps = sorted({step for history in histories for step in history if not step.startswith(SETTLED)})
            if len(steps) < 2:
                return
            self._hold(self._codes, [_settled(history, steps[len(steps) // 2]) for history in histories])


def _settled(history: list[str], first_kept: str) -> str:
    """A cell's text, with only the outcome of the steps before `first_kept`."""
    older = [step for step in history if step < first_kept]
    outcome = [f"{SETTLED} {step.partition(' ')[2]}" for step in older[-1:]]
    return SEPARATOR.join(outcome + history[len(older) :])


def _time_after(latest: str, wanted: str) -> str:
    """Steps are ordered by their times, so each must be later than the last, whatever the clocks say."""
    now = datetime.now(UTC)
    time = min(_parsed(wanted) or now, now)
    if previous := _parsed(latest):
        time = max(time, previous + timedelta(microseconds=1))
    return time.isoformat(timespec="microseconds")


def _parsed(time: str) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(time).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return parsed if parsed.year >= 2000 else None
