"""A file that follows a query's corrections, so that they outlive the kernel."""

import json
import os
import warnings
from pathlib import Path
from typing import TypeAlias

from anndata import AnnData

from ...errors import InputError, InputWarning
from ...io.atomic import drafting, replacing
from ...results.columns import Columns
from ...results.history import Step
from ...results.identity import full_ids, ids
from ...results.log import Correction, corrections, entry_of, parse_log, replay

Steps: TypeAlias = dict[Step, dict[str, str]]  # each step's cells, as barcodes by id


class LogFile:
    """Only this query's own changes go into the file. Those of other cells, and of other explorers, stay there."""

    def __init__(self, path: str | os.PathLike[str], query: AnnData, key: str) -> None:
        self._path, self._query, self._key = Path(path).expanduser().resolve(), query, key
        with drafting(self._path):  # a folder that cannot be written to is better found before the work than after
            stored = self._read()
        own, present = _steps(corrections(query, key=key)), self._present()
        self._saved = {step: _among(cells, present) for step, cells in stored.items()}
        replay(query, _entries({step: cells for step, cells in self._saved.items() if step not in own}), key=key)
        if stored and not any(self._saved.values()):
            warnings.warn(
                f"The corrections in {self._path.name} were made on other cells, and stay in the file. If they are of "
                f"this sample, filtered in another way, make them again with ct.replay(query, {str(path)!r}).",
                InputWarning,
                stacklevel=4,
            )
        self._history: list | None = None
        self.save()

    def save(self) -> None:
        """Write what has changed since the last call, if anything."""
        history = Columns.of(self._query, self._key).column("history").categories.tolist()
        if history == self._history:
            return
        own, present = _steps(corrections(self._query, key=self._key)), self._present()
        stored = self._read()
        merged = {step: dict(cells) for step, cells in stored.items()}
        for step, cells in self._saved.items():
            for undone in (cells.keys() & present) - own.get(step, {}).keys():
                merged.get(step, {}).pop(undone, None)
        for step, cells in own.items():
            merged.setdefault(step, {}).update(cells)
        if merged != stored:
            with replacing(self._path) as draft:
                draft.write_text(json.dumps(_entries(merged)), encoding="utf-8")
        self._saved, self._history = own, history

    def _present(self) -> set[str]:
        columns = Columns.of(self._query, self._key)
        return set(full_ids(columns.column("origin"), ids(columns)))

    def _read(self) -> Steps:
        try:
            entries = parse_log(self._path) if self._path.exists() else []
        except InputError as error:
            raise InputError(f"{self._path.name}: {error} Choose another log_file.") from error
        if any(len(entry["ids"]) != len(entry["cells"]) for entry in entries):
            raise InputError(
                f"{self._path.name} does not say which sample its cells are from. "
                "Pass it to ct.replay, and choose another log_file."
            )
        return _steps(entries)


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
