"""A file that follows a query's corrections, so that they outlive the kernel."""

import json
import os
import warnings
from pathlib import Path
from typing import TypeAlias

import numpy as np
from anndata import AnnData

from ...errors import InputError, InputWarning
from ...io.atomic import drafting, replacing
from ...results.columns import Columns
from ...results.history import Step
from ...results.identity import full_ids, ids
from ...results.log import Correction, corrections, entry_of, parse_log, replay

UNDONE = ".undone.json"
Steps: TypeAlias = dict[Step, dict[str, str]]  # each step's cells, as barcodes by id


class LogFile:
    """Only this query's own changes go into the file. Those of other cells, and of other explorers, stay there.

    A file that the user has not chosen takes only the corrections made by hand. Code makes its own again, and a copy
    of them would outlive the line that was later mended or deleted.
    """

    def __init__(self, path: str | os.PathLike[str], query: AnnData, key: str, *, is_chosen: bool = True) -> None:
        self.path, self._query, self._key = Path(path).expanduser().resolve(), query, key
        self._undone_path, self._is_chosen = self.path.with_suffix(UNDONE), is_chosen
        if is_chosen:
            with drafting(self.path):  # a folder that cannot be written to is better found before the work than after
                pass
        stored, at_first = _read(self.path), self._texts()
        # The query's own file may hold these, and would bring them back after an undo.
        self._came_with = self._own()
        own, present = self._own() if self._undo_again() else self._came_with, self._present() if stored else set()
        self._saved = own | {step: _among(cells, present) for step, cells in stored.items()}
        replay(query, _entries({step: self._saved[step] for step in stored if step not in own}), key=key)
        if is_chosen and stored and not any(self._saved[step] for step in stored):
            warnings.warn(
                f"The corrections in {self.path.name} were made on other cells, and stay in the file. If they are of "
                f"this sample, filtered in another way, make them again with ct.replay(query, {str(path)!r}).",
                InputWarning,
                stacklevel=5,
            )
        self._history: list | None = None
        self.was_restored = self._texts() != at_first
        self._seen = self._own() if self.was_restored else own
        self._by_hand = self._seen.keys() - own.keys()
        self._undone: Steps = {}
        if is_chosen:
            self.save(by_hand=False)

    def save(self, *, by_hand: bool = True) -> None:
        """Write what has changed since the last call, if anything."""
        if (history := self._texts()) == self._history:
            return
        own = self._own()
        if by_hand:
            self._by_hand |= own.keys() - self._seen.keys()
            self._undone |= {step: cells for step, cells in self._gone(self._seen, own) if step in self._came_with}
        self._seen, self._history = own, None
        self._write(own)
        self._saved, self._history, self._undone = own, history, {}

    def _write(self, own: Steps) -> None:
        stored, undone = _read(self.path), _read(self._undone_path)
        # A step with no time is the outcome of many, of which some may have been made by hand.
        kept = {
            step: cells
            for step, cells in own.items()
            if self._is_chosen or step in self._by_hand or step in stored or not step.time
        }
        gone = dict(self._gone({step: cells for step, cells in self._saved.items() if step in stored}, own))
        for path, old, new in [
            (self.path, stored, _merged(stored, kept, gone)),
            (self._undone_path, undone, _merged(undone, self._undone, own)),
        ]:
            if new != old:
                if not self._is_chosen:
                    path.parent.mkdir(exist_ok=True)
                with replacing(path) as draft:
                    draft.write_text(json.dumps(_entries(new)), encoding="utf-8")

    def _undo_again(self) -> bool:
        undone = {step: cells for step, cells in _read(self._undone_path).items() if step in self._came_with}
        if not undone:
            return False
        columns = Columns.of(self._query, self._key)
        history, cell_ids = columns.history(), full_ids(columns.column("origin"), ids(columns))
        for step, cells in undone.items():
            history.remove(step, np.flatnonzero(cell_ids.isin(cells)))
        columns.write(history)
        return True

    def _gone(self, before: Steps, own: Steps) -> list[tuple[Step, dict[str, str]]]:
        """The cells that have lost each step. One that was filtered out of the query has lost none."""
        lacking = _merged(before, {}, own)
        present = self._present() if lacking else set()
        return [(step, _among(cells, present)) for step, cells in lacking.items()]

    def _own(self) -> Steps:
        has_steps = any(Columns.of(self._query, self._key).history().steps())
        return _steps(corrections(self._query, key=self._key)) if has_steps else {}

    def _texts(self) -> list[str]:
        return Columns.of(self._query, self._key).column("history").categories.tolist()

    def _present(self) -> set[str]:
        columns = Columns.of(self._query, self._key)
        return set(full_ids(columns.column("origin"), ids(columns)))


def _read(path: Path) -> Steps:
    try:
        entries = parse_log(path) if path.exists() else []
    except InputError as error:
        raise InputError(f"{path}: {error} Move it away, or choose another log_file.") from error
    if any(len(entry["ids"]) != len(entry["cells"]) for entry in entries):
        raise InputError(
            f"{path.name} does not say which sample its cells are from. "
            "Pass it to ct.replay, and choose another log_file."
        )
    return _steps(entries)


def _merged(steps: Steps, added: Steps, removed: Steps) -> Steps:
    merged = {}
    for step in steps | added:
        cells, unwanted = steps.get(step, {}) | added.get(step, {}), removed.get(step, {})
        if kept := {full_id: barcode for full_id, barcode in cells.items() if full_id not in unwanted}:
            merged[step] = kept
    return merged


def _among(cells: dict[str, str], present: set[str]) -> dict[str, str]:
    return {full_id: barcode for full_id, barcode in cells.items() if full_id in present}


def _steps(entries: list[Correction]) -> Steps:
    steps: Steps = {}
    for entry in entries:
        step = Step(entry["time"], entry["label"], entry.get("spread", False))
        steps.setdefault(step, {}).update(zip(entry["ids"], entry["cells"], strict=True))
    return steps


def _entries(steps: Steps) -> list[Correction]:
    return [
        entry_of(step, list(steps[step].values()), list(steps[step]))
        for step in sorted(steps, key=lambda step: step.time)
        if steps[step]
    ]
