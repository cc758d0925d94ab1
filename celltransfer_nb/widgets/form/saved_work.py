"""What a person has changed in one query's results. It is kept in files, so it outlives a Run and the kernel."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from anndata import AnnData

from ...errors import InputError
from ...io.study import study_of
from ...results.fields import Fields
from ...results.log import parse_log, replay
from ...results.names import DEFAULT_KEY
from ..explorer.kept_work import CORRECTIONS, KeptWork
from ..explorer.log_file import UNDONE, LogFile
from ..explorer.threshold_file import THRESHOLDS, Choices, ThresholdFile, has_choices, thresholds_file


class SavedWork(KeptWork):
    """The files are named for the cells' origin, so they are found again under any file name and cell table."""

    def __init__(self, query: AnnData, folder: Path, title: str, earlier: Choices | None) -> None:
        """Bring back the work on a query that has just been labelled. `earlier` are thresholds from its own file."""
        self._query, self._folder, self._title = query, _place_in(folder), title
        self._folder.mkdir(exist_ok=True)
        self.log = self._find_log()
        thresholds = ThresholdFile(self.log, query, DEFAULT_KEY)
        # No code has set the form's thresholds, so the saved ones hold under any reference or model.
        if chosen := thresholds.stored() or (earlier if earlier and has_choices(earlier) else None):
            thresholds.set(chosen)
        super().__init__(LogFile(self.log, query, DEFAULT_KEY), thresholds)
        self.save()

    @property
    def threshold_calls(self) -> list[dict[str, Any]]:
        return self._thresholds.calls

    def save(self, *, by_hand: bool = True) -> None:
        """Run starts afresh, so what code has changed is kept too."""
        super().save(by_hand=True)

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
        names = (path.name.replace(THRESHOLDS, ".json").replace(UNDONE, ".json") for path in files)
        return [self._folder / name for name in dict.fromkeys(names)]

    def _take_over(self, log: Path, samples: Iterable[str]) -> None:
        """A study's origin changes with its samples and genes, but its cells' names say which sample they are of."""
        present, prefixes = set(self._query.obs_names), tuple(f"{sample}_" for sample in samples)
        for older in self._logs(f"{self._title}.*"):
            with suppress(InputError):
                logged = {cell for entry in parse_log(older) for cell in entry["cells"]} if older.exists() else set()
                of_these_samples = {cell for cell in logged if cell.startswith(prefixes)}
                if not of_these_samples <= present or (logged and not of_these_samples):
                    continue  # another study of the same name
                if thresholds_file(older).exists():
                    shutil.copy(thresholds_file(older), thresholds_file(log))
                if logged:
                    replay(self._query, older)
                    LogFile(log, self._query, DEFAULT_KEY)
                if logged and logged <= present:  # or it would bring back what is undone from now on
                    older.unlink()
                    thresholds_file(older).unlink(missing_ok=True)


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
