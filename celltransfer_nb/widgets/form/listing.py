"""The files and folders that the form's menus offer."""

import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ...io.folders import is_matrix_folder, is_zarr
from ...io.reading import SHEET_SUFFIXES, is_readable, suffix_of
from ...transfer.models.model_file import MODEL_SUFFIXES
from .uploads import UPLOADS, part_of_matrix

MAX_LISTED = 300
MAX_DEPTH = 3


class Listing:
    """All menus share one, so what is uploaded beside one is offered in the others."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._menus: list[Callable[[list[Path]], None]] = []

    def follow(self, offer: Callable[[list[Path]], None]) -> None:
        self._menus.append(offer)
        self.refresh()

    def refresh(self) -> None:
        files = _offered_files(self.folder)
        for offer in self._menus:
            offer(files)


def _offered_files(folder: Path) -> list[Path]:
    """Uploads are counted apart, so that a crowded folder does not push them out."""
    found = (itertools.islice(_files_under(place), MAX_LISTED) for place in (folder, folder / UPLOADS))
    return list(dict.fromkeys(itertools.chain(*found)))


def _files_under(folder: Path, depth: int = MAX_DEPTH) -> Iterator[Path]:
    """What could be opened, the nearest first."""
    entries = sorted(path for path in folder.glob("[!._]*") if os.access(path, os.R_OK))
    found = [path for path in entries if is_readable(path) or suffix_of(path) in (*MODEL_SUFFIXES, *SHEET_SUFFIXES)]
    has_matrix = any(suffix_of(path) == ".mtx" for path in entries)
    yield from (path for path in found if not (has_matrix and part_of_matrix(path) in ("barcodes", "features")))
    for path in entries:
        if depth > 1 and path.is_dir() and not is_zarr(path) and not (path / "pyvenv.cfg").exists():
            inner = list(itertools.islice(_files_under(path, depth - 1), MAX_LISTED))
            if is_matrix_folder(path):
                yield from _without_own_matrix(inner, path)
                continue
            if sum(one.parent == path and is_readable(one) for one in inner) > 1:  # it may be a study
                yield path
            yield from inner


def _without_own_matrix(files: list[Path], folder: Path) -> list[Path]:
    """A folder that has one matrix stands for it."""
    own = [path for path in files if path.parent == folder and suffix_of(path) == ".mtx"]
    return [path for path in files if [path] != own]
