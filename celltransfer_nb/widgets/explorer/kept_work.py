"""A person's corrections and thresholds, kept in files so that they outlive the kernel."""

import hashlib
import json
import os
from pathlib import Path
from typing import Literal, TypeAlias

from anndata import AnnData

from ...results.record import Record
from .log_file import LogFile
from .threshold_file import ThresholdFile, origins_of

CORRECTIONS = "corrections"
LogPath: TypeAlias = str | os.PathLike[str] | Literal[False] | None


class KeptWork:
    def __init__(self, log: LogFile, thresholds: ThresholdFile) -> None:
        self._log, self._thresholds = log, thresholds
        self.restored = ""  # in a sentence, if anything was

    @property
    def place(self) -> str:
        """The log or, with only thresholds to keep, their file. It is empty until there is one."""
        return next((_short(path) for path in (self._log.path, self._thresholds.path) if path.exists()), "")

    def save(self, *, by_hand: bool) -> None:
        """Write what has changed since the last call. What fails to be written is tried again at the next."""
        try:
            self._log.save(by_hand=by_hand)
        finally:
            self._thresholds.save(by_hand=by_hand)


def kept_work(query: AnnData, key: str, log_file: LogPath) -> KeptWork | None:
    """Bring back what was saved for this query."""
    if log_file is False:
        return None
    log = LogFile(_own_file(query, key) if log_file is None else log_file, query, key, is_chosen=log_file is not None)
    thresholds = ThresholdFile(log.path, query, key)
    work = KeptWork(log, thresholds)
    if kinds := ["corrections"] * log.was_restored + ["thresholds"] * thresholds.restore():
        work.restored = (
            f"Your earlier {' and '.join(kinds)} are back. To start afresh, delete the files "
            f"{_short(log.path.with_suffix(''))}.* and restart the kernel."
        )
    return work


def _own_file(query: AnnData, key: str) -> Path:
    """One for each set of cells and way of labelling them, so that a trial with another reference starts clean."""
    record = Record.of(query, key)
    facts = [origins_of(query, key), query.n_obs, key, record.tree.names, str(record.params.get("method"))]
    return Path(CORRECTIONS, f"explorer-{hashlib.blake2b(json.dumps(facts).encode(), digest_size=4).hexdigest()}.json")


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
