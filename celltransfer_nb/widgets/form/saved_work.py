"""What a person has changed in one query's results. It is kept in files, so it outlives a Run and the kernel."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from anndata import AnnData

from ...errors import InputError
from ...io.atomic import replacing
from ...io.study import study_of
from ...results.changes import set_threshold
from ...results.chosen import ChosenThresholds
from ...results.fields import Fields
from ...results.log import parse_log, replay
from ...results.names import DEFAULT_KEY
from ...results.record import Record
from ...results.thresholds import NOVELTY_LINE
from ..explorer.log_file import LogFile

CORRECTIONS = "corrections"
_THRESHOLDS = ".thresholds.json"
_OTHERS = ""  # in place of a name: the line for types that a later reference may bring


def thresholds_of(record: Record) -> dict[str, Any] | None:
    """Those that differ from the defaults, with the names that they were chosen among."""
    if not record.is_whole:
        return None
    names = record.tree.names
    return {"names": names} | asdict(ChosenThresholds.of(record, [*names, _OTHERS]))


class SavedWork:
    """The files are named for the cells' origin, so they are found again under any file name and cell table."""

    def __init__(self, query: AnnData, folder: Path, title: str, earlier: dict[str, Any] | None) -> None:
        """Bring back the work on a query that has just been labelled. `earlier` are thresholds from its own file."""
        self._query, self._folder, self._title = query, _place_in(folder), title
        self._folder.mkdir(exist_ok=True)
        self.log = self._find_log()
        self._at_first = self._saved = self._thresholds
        if chosen := self._stored_thresholds() or (earlier if earlier and _has_choices(earlier) else None):
            for arguments in self._calls(chosen):
                set_threshold(query, **arguments)
            self.save()

    @property
    def threshold_calls(self) -> list[dict[str, Any]]:
        """The arguments of each `set_threshold` that leads from a fresh run to the present lines."""
        return [] if (now := self._thresholds) == self._at_first else self._calls(now)

    def save(self) -> None:
        """The thresholds, if they have moved. The explorer writes the corrections."""
        if (now := self._thresholds) != self._saved:
            with replacing(_thresholds_file(self.log)) as draft:
                draft.write_text(json.dumps(now), encoding="utf-8")
            self._saved = now

    @property
    def _thresholds(self) -> dict[str, Any]:
        return thresholds_of(Record.of(self._query, DEFAULT_KEY)) or {}

    def _calls(self, chosen: dict[str, Any]) -> list[dict[str, Any]]:
        names, arguments = self._at_first["names"], dict[str, Any]()
        for setting in ("outlier_fraction", "min_confidence"):
            given = {name: chosen[setting].get(name if name in chosen["names"] else _OTHERS) for name in names}
            if lines := {name: value for name, value in given.items() if value is not None}:
                is_one_line = len(set(given.values())) == 1
                arguments[setting] = lines[names[0]] if is_one_line else lines
        if chosen["novelty"] is not None or self._at_first["novelty"] is not None:
            arguments["novelty"] = NOVELTY_LINE if chosen["novelty"] is None else chosen["novelty"]
        back_to_default: list[dict[str, Any]] = [{}] if _has_choices(self._at_first) else []  # a model's own lines
        return [*back_to_default, *([arguments] if arguments else [])]

    def _stored_thresholds(self) -> dict[str, Any] | None:
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # the sliders show if they are gone
            stored = json.loads(_thresholds_file(self.log).read_bytes())
            return {name: stored[name] for name in self._at_first}
        return None

    def _find_log(self) -> Path:
        origin = plain_name(min(Fields(self._query).column("origin").categories))
        if known := self._logs(f"*.{origin}"):
            return known[-1]
        log = self._folder / f"{self._title}.{origin}.json"
        if study := study_of(self._query):
            self._take_over(log, self._query.obs[study.sample_key].unique())
        return log

    def _logs(self, pattern: str) -> list[Path]:
        """The newest last. One may not exist yet, if only thresholds were chosen."""
        files = sorted(self._folder.glob(f"{pattern}.*json"), key=lambda path: path.stat().st_mtime)
        return list(dict.fromkeys(path.with_name(path.name.replace(_THRESHOLDS, ".json")) for path in files))

    def _take_over(self, log: Path, samples: Iterable[str]) -> None:
        """A study's origin changes with its samples and genes, but its cells' names say which sample they are of."""
        present, prefixes = set(self._query.obs_names), tuple(f"{sample}_" for sample in samples)
        for older in self._logs(f"{self._title}.*"):
            with suppress(InputError):
                logged = {cell for entry in parse_log(older) for cell in entry["cells"]} if older.exists() else set()
                of_these_samples = {cell for cell in logged if cell.startswith(prefixes)}
                if not of_these_samples <= present or (logged and not of_these_samples):
                    continue  # another study of the same name
                if _thresholds_file(older).exists():
                    shutil.copy(_thresholds_file(older), _thresholds_file(log))
                if logged:
                    replay(self._query, older)
                    LogFile(log, self._query, DEFAULT_KEY)
                if logged and logged <= present:  # or it would bring back what is undone from now on
                    older.unlink()
                    _thresholds_file(older).unlink(missing_ok=True)


def plain_name(text: str) -> str:
    """Safe as a part of a file's name on any system."""
    return re.sub(r"[^\w-]+", "_", text).strip("_")[-60:] or "cells"


def _place_in(folder: Path) -> Path:
    own = folder / CORRECTIONS
    return own if os.access(own if own.exists() else folder, os.W_OK) else _temporary_place()


@cache
def _temporary_place() -> Path:
    """For a folder that is read-only."""
    return Path(tempfile.mkdtemp(prefix=f"{CORRECTIONS}-"))


def _thresholds_file(log: Path) -> Path:
    return log.with_suffix(_THRESHOLDS)


def _has_choices(thresholds: dict[str, Any]) -> bool:
    return bool(thresholds["outlier_fraction"] or thresholds["min_confidence"]) or thresholds["novelty"] is not None
