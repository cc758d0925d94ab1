"""Where uploads are kept. A matrix and its lists get a folder to themselves, so that no sample reads another's."""

import itertools
import mimetypes
import re
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ...errors import InputError
from ...io.atomic import drafting, move_if_free
from ...io.delimited import split_lines
from ...io.faults import reading
from ...io.folders import sample_name
from ...io.mtx import LIST_SUFFIXES, is_mtx
from ...io.name_lists import role_in
from ...io.reading import suffix_of
from ...io.sample_sheet import is_sample_sheet

UPLOADS = "uploads"
PARTS = MATRIX, BARCODES, FEATURES = "matrix", "barcodes", "features"
_PART_NAME = re.compile(r"(.*?)(matrix|barcodes|features|genes)(?:\.\w+)+", re.IGNORECASE)
_COPY_NUMBER = re.compile(r" ?\(\d+\)")
_MAX_COLUMNS = 20  # of a list of genes or cells


class Uploads:
    """One menu's uploads. A sample's three files may come one at a time, and wait here until all have."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / UPLOADS
        self._waiting: dict[str, Path] = {}  # by which of `PARTS` each is
        self._scratch = tempfile.TemporaryDirectory()

    def keep_table(self, file: Path, suffixes: Collection[str]) -> Path:
        kind = mimetypes.guess_type(file.name)[0] or "text"
        if suffix_of(file) not in suffixes and not kind.startswith("text"):
            raise InputError(f"{file.name} is not a table that can be read. Supply CSV, TSV or xlsx.")
        return self._keep_one(file)

    def keep_cells(self, picked: list[Path]) -> Path | None:
        """What to open, or None while a sample lacks a file."""
        picked = _without_copy_numbers(picked)
        parts = {part: path for path in picked if (part := self._part(path))}
        if len(parts) == len(picked) < len(PARTS):
            if not self._goes_on(parts):
                self.stop_waiting()
            self._waiting |= {part: Path(shutil.move(path, self._scratch_for(part))) for part, path in parts.items()}
            if len(self._waiting) < len(PARTS):
                return None
            picked = list(self._waiting.values())
        self.stop_waiting()
        if len(picked) == 1:
            return self._keep_one(picked[0])
        folder = self._keep_together(picked)
        return next(filter(is_sample_sheet, sorted(folder.iterdir())), folder)

    def stop_waiting(self) -> None:
        self._waiting = {}

    @property
    def lacking(self) -> str:
        """What the waiting files still need, in words."""
        have = " and ".join(path.name for path in self._waiting.values())
        need = " and ".join(part for part in PARTS if part not in self._waiting)
        return f"Received {have}. Now upload the same sample's {need}."

    def _part(self, path: Path) -> str | None:
        """After a matrix, its lists may have any names."""
        if (part := part_of_matrix(path)) or MATRIX not in self._waiting or not _is_list(path):
            return part
        by_name = {"cells": BARCODES, "genes": FEATURES, None: None}[role_in(path.name)]
        return by_name or next(part for part in PARTS if part not in self._waiting)

    def _goes_on(self, parts: dict[str, Path]) -> bool:
        """Whether these can be of the same sample as the files that wait."""
        matches = (_PART_NAME.fullmatch(path.name) for path in [*self._waiting.values(), *parts.values()])
        samples = {sample_name(Path(f"{match[1]}matrix.mtx")) for match in matches if match}
        return not parts.keys() & self._waiting.keys() and len(samples - {"", "all"}) <= 1

    def _scratch_for(self, part: str) -> str:
        return tempfile.mkdtemp(prefix=part, dir=self._scratch.name)

    def _keep_one(self, path: Path) -> Path:
        self._folder.mkdir(exist_ok=True)
        with drafting(self._folder / path.name) as draft:
            shutil.move(path, draft)
            return _put_under_free_name(draft, self._folder)

    def _keep_together(self, files: list[Path]) -> Path:
        matrices = list(filter(is_mtx, files))
        name = (sample_name(Path(matrices[0].name)) or "sample") if len(matrices) == 1 else "samples"
        self._folder.mkdir(exist_ok=True)
        with drafting(self._folder / name) as draft:
            draft.mkdir()
            for file in files:
                shutil.move(file, draft)
            return _put_under_free_name(draft, self._folder)


def part_of_matrix(path: Path) -> str | None:
    """Which of Cell Ranger's three files this is, if any."""
    if path.is_file() and is_mtx(path):
        return MATRIX
    match = _PART_NAME.fullmatch(path.name)
    if not match or match[2].lower() == MATRIX or not _is_list(path):
        return None
    return BARCODES if match[2].lower() == BARCODES else FEATURES


def _without_copy_numbers(picked: list[Path]) -> list[Path]:
    """A browser saves a second sample's download as matrix.mtx (1).gz, which no reader knows."""
    plain = [path.with_name(_COPY_NUMBER.sub("", path.name) or path.name) for path in picked]
    names = [new if _PART_NAME.fullmatch(new.name) else old for old, new in zip(picked, plain, strict=True)]
    if len(set(names)) < len(names):
        raise InputError("These look like the files of several samples. Upload one sample at a time, or their folder.")
    return [old.replace(new) for old, new in zip(picked, names, strict=True)]


def _is_list(path: Path) -> bool:
    """A table of counts may be called genes.csv too, but has numbers beside its names."""
    if not path.is_file() or suffix_of(path) not in LIST_SUFFIXES:
        return False
    with suppress(InputError), reading(path):
        *_, (_, row) = itertools.islice(split_lines(path, None)[0], 2)
        return len(row) <= _MAX_COLUMNS and not (len(row) > 2 and re.fullmatch(r"[\d.]+", row[1]))
    return False


def _put_under_free_name(draft: Path, folder: Path) -> Path:
    names = (f"{copy}_{draft.name}" if copy > 1 else draft.name for copy in itertools.count(1))
    return next(folder / name for name in names if move_if_free(draft, folder / name))
