"""The one home of a person's corrections: a column that holds each cell's own steps, oldest first.

A cell's text reads `2027-01-04T09:30:00.000000+00:00 "B" | 2027-01-04T09:41:07.250000+00:00 null`. It needs nothing
outside its row, so it survives subsetting, sorting and joining. Cells with the same steps share one category.

A step that `spread` made ends in the word `spread`. The steps of one spread, one for each label, share their time.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from ..errors import InputError
from .categories import from_codes, recoded

SEPARATOR = " | "
SPREAD_MARK = " spread"
SETTLED = "0"  # in place of the time, for a step that can no longer be undone; it sorts first
MAX_CHARACTERS = 1_000_000  # of all distinct texts together; past it, the oldest steps are settled


class Step(NamedTuple):
    time: str
    label: str | None  # None hands the cells back to the model
    spread: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        time, _, label = text.partition(" ")
        try:
            return cls(time, json.loads(label.removesuffix(SPREAD_MARK)), label.endswith(SPREAD_MARK))
        except ValueError as error:
            raise InputError(
                f"The column of corrections that ends in _history has been edited: it holds {text[:60]!r}. "
                "Delete that column. The corrections are then read from the one that ends in _manual."
            ) from error

    def goes_with(self, other: "Step") -> bool:
        """Whether both are parts of one spread."""
        return self.spread and other.spread and self.time == other.time

    def __str__(self) -> str:
        label = json.dumps(self.label, ensure_ascii=False).replace("|", r"\u007c")
        return f"{self.time} {label}{SPREAD_MARK if self.spread else ''}"


Change: TypeAlias = list[tuple[Step, np.ndarray]]  # what one undo takes back: steps, and the positions of their cells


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

    def is_spread(self) -> np.ndarray:
        """Which cells' last step was made by `spread`."""
        marked = np.array([text.endswith(SPREAD_MARK) for text in self._texts], np.int8)
        return recoded(self._codes, marked) == 1

    def by_person(self) -> np.ndarray:
        """Which cells have a label that a person gave them."""
        return self.labels().notna() & ~self.is_spread()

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
        self._append(rows, str(Step(self._latest_time, label)))

    def add_spread(self, cells_by_label: Iterable[tuple[str | None, np.ndarray]], time: str = "") -> None:
        """Spread labels, all at one time. Cells with a person's label are passed over."""
        self._latest_time, is_free = _time_after(self._latest_time, time), ~self.by_person()
        for label, rows in cells_by_label:
            self._append(rows[is_free[rows]], str(Step(self._latest_time, label, spread=True)))
            is_free[rows] = False

    def repeat(self, change: Change) -> None:
        """Make a change from a log, or one that was undone."""
        first, rows = change[0]
        if first.spread:
            self.add_spread([(step.label, cells) for step, cells in change], first.time)
        else:
            self.add(rows, first.label, first.time)

    def _append(self, rows: np.ndarray, step: str) -> None:
        old_codes, places = np.unique(self._codes[rows], return_inverse=True)
        texts = [step if code < 0 else f"{self._texts[code]}{SEPARATOR}{step}" for code in old_codes]
        self._codes = self._codes.astype(np.int32, copy=False)
        self._codes[rows] = len(self._texts) + places
        self._texts += texts
        self._added += sum(map(len, texts))
        if self._added > MAX_CHARACTERS:
            self._compact()

    def undo(self) -> Change:
        """Take back the last step, or all of one spread. The result is empty if there is none."""
        self._hold(self._codes, self._texts)
        last_steps = self._last_steps()
        last = max(last_steps, default=SETTLED)
        if last.startswith(SETTLED):
            return []
        change, newest = [], Step.parse(last)
        for text in sorted({step for step in last_steps if step.startswith(newest.time)}):
            if not (step := Step.parse(text)).goes_with(newest) and text != last:
                continue
            affected = [code for code, own in enumerate(last_steps) if own == text]
            change.append((step, np.flatnonzero(np.isin(self._codes, affected))))
            for code in affected:
                self._texts[code] = self._texts[code].rpartition(SEPARATOR)[0]
        self._hold(self._codes, self._texts)
        return change

    def remove(self, step: Step, rows: np.ndarray) -> None:
        """Take one step away from these cells, whatever came after it."""
        rows, unwanted = rows[self._codes[rows] >= 0], str(step)
        old_codes, places = np.unique(self._codes[rows], return_inverse=True)
        kept = [[own for own in self._texts[code].split(SEPARATOR) if own != unwanted] for code in old_codes]
        codes = self._codes.astype(np.int32)
        codes[rows] = len(self._texts) + places
        self._hold(codes, [*self._texts, *map(SEPARATOR.join, kept)])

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
            times = sorted({step.partition(" ")[0] for history in histories for step in history} - {SETTLED})
            if len(times) < 2:
                return
            self._hold(self._codes, [_settled(history, times[len(times) // 2]) for history in histories])


def _settled(history: list[str], first_kept: str) -> str:
    """A cell's text, with only the outcome of the steps before the time `first_kept`."""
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
