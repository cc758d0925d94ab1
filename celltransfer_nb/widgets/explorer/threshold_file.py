"""A file beside the log of corrections, which keeps the thresholds that a person chose."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

from anndata import AnnData

from ...io.atomic import replacing
from ...results.changes import set_threshold
from ...results.chosen import ChosenThresholds
from ...results.columns import Columns
from ...results.record import Record
from ...results.thresholds import NOVELTY_LINE

THRESHOLDS = ".thresholds.json"
_OTHERS = ""  # in place of a name: the line for types that a later reference may bring
_BEFORE = "before"  # the query's sample and thresholds when the person began
Choices: TypeAlias = dict[str, Any]


def thresholds_file(log: Path) -> Path:
    return log.with_suffix(THRESHOLDS)


def thresholds_of(record: Record) -> Choices | None:
    """Those that differ from the defaults, with the names that they were chosen among."""
    if not record.is_whole:
        return None
    names = record.tree.names
    return {"names": list(names)} | asdict(ChosenThresholds.of(record, [*names, _OTHERS]))


def has_choices(thresholds: Choices) -> bool:
    return bool(thresholds["outlier_fraction"] or thresholds["min_confidence"]) or thresholds["novelty"] is not None


class ThresholdFile:
    def __init__(self, log: Path, query: AnnData, key: str) -> None:
        self.path, self._query, self._key = thresholds_file(log), query, key
        self._at_first = self._seen = self._now()
        self._before = {"origins": origins_of(query, key), "thresholds": self._at_first}
        self._last_record = self._record()
        self._unsaved: Choices | None = None

    @property
    def calls(self) -> list[dict[str, Any]]:
        """The arguments of each `set_threshold` that leads from the first lines to the present ones."""
        return [] if (now := self._now()) == self._at_first else self._calls(now)

    def stored(self) -> Choices | None:
        with suppress(OSError, ValueError, KeyError, TypeError):  # the sliders show if they are gone
            stored = json.loads(self.path.read_bytes())
            return {name: stored[name] for name in self._at_first} | {_BEFORE: stored.get(_BEFORE)}
        return None

    def set(self, chosen: Choices) -> None:
        for arguments in self._calls(chosen):
            set_threshold(self._query, **arguments, key=self._key)

    def restore(self) -> bool:
        """Only onto the thresholds that they were moved from. If code has set others since, the code wins."""
        if (stored := self.stored()) is None:
            return False
        before = stored.pop(_BEFORE)
        if stored == self._at_first:  # the explorer's cell was run again
            if isinstance(before, dict) and before.get("origins") == self._before["origins"]:
                self._before = before
            return False
        if before != self._before:
            return False
        self.set(stored)
        self._seen = self._now()
        return True

    def save(self, *, by_hand: bool) -> None:
        """A move on the page, or code that takes such moves back. A new run's fresh lines are neither."""
        now, record = self._now(), self._record()
        if now and now != self._seen:
            is_taken_back = record.is_of_same_run(self._last_record) and now == self._before.get("thresholds")
            if by_hand or (is_taken_back and self.path.exists()):
                self._unsaved = now
        self._seen, self._last_record = now, record
        if self._unsaved:
            self.path.parent.mkdir(exist_ok=True)
            with replacing(self.path) as draft:
                draft.write_text(json.dumps(self._unsaved | {_BEFORE: self._before}), encoding="utf-8")
            self._unsaved = None

    def _record(self) -> Record:
        return Record.of(self._query, self._key)

    def _now(self) -> Choices:
        return thresholds_of(self._record()) or {}

    def _calls(self, chosen: Choices) -> list[dict[str, Any]]:
        names, arguments = self._at_first["names"], dict[str, Any]()
        for setting in ("outlier_fraction", "min_confidence"):
            given = {name: chosen[setting].get(name if name in chosen["names"] else _OTHERS) for name in names}
            if lines := {name: value for name, value in given.items() if value is not None}:
                is_one_line = len(set(given.values())) == 1
                arguments[setting] = lines[names[0]] if is_one_line else lines
        if chosen["novelty"] is not None or self._at_first["novelty"] is not None:
            arguments["novelty"] = NOVELTY_LINE if chosen["novelty"] is None else chosen["novelty"]
        back_to_default: list[dict[str, Any]] = [{}] if has_choices(self._at_first) else []  # a model's own lines
        return [*back_to_default, *([arguments] if arguments else [])]


def origins_of(query: AnnData, key: str) -> list[str]:
    return sorted(map(str, Columns.of(query, key).column("origin").categories))
