"""The samples that a folder, an archive, a list or a sample sheet stands for, and their names."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from anndata import AnnData

from ..errors import InputError, InputWarning
from ..prepare.notes import some
from .archives import ARCHIVE_SUFFIXES, unpacked
from .delimited import suffix_of
from .faults import reading
from .folders import is_zarr, passed_over, sample_name, samples_in
from .sample_sheet import PATH, SAMPLE, is_sample_sheet, read_sample_sheet

Place: TypeAlias = str | os.PathLike[str]
Several: TypeAlias = Iterable[Place | AnnData] | Mapping[str, Place | AnnData]

_MAX_NESTING = 2  # GEO's tar may hold a sample's own


class Sample(NamedTuple):
    name: str
    source: Path | AnnData
    facts: Mapping[str, Any] = {}  # a sample sheet's other columns
    is_temporary: bool = False  # unpacked from an archive


def matrices_at(path: Path, temporary: ExitStack) -> tuple[dict[Path, Path], bool]:
    """Each sample's file under its path in the folder, and whether they last only as long as `temporary`."""
    found, n_unpacked = {Path(path.name): path}, 0
    if path.is_dir() and not is_zarr(path):
        with reading(path):
            found = _matrices_in(path, str(path))
    while len(found) == 1 and (path := next(iter(found.values()))).is_file() and suffix_of(path) in ARCHIVE_SUFFIXES:
        if n_unpacked == _MAX_NESTING:
            raise InputError(f"{path.name} lies inside {_MAX_NESTING} other archives. Unpack them first.")
        with reading(path):
            found = _matrices_in(temporary.enter_context(unpacked(path)), path.name)
        n_unpacked += 1
    return found, n_unpacked > 0


def samples_of_folder(found: dict[Path, Path], source: Path) -> list[Sample]:
    """`found` is from `matrices_at`. Files that no name tells apart are versions of one sample, not samples."""
    names = _names(list(found))
    if "" in names or len(set(names)) < len(names):
        unpack = "Unpack it. " if source.is_file() else ""
        raise InputError(
            f"{source.name or source} holds several matrices that may be of one sample ({listed_files(found)}). "
            f"{unpack}Name one of them, or list the samples in a sample sheet."
        )
    relative, first = next(iter(found.items()))
    if skipped := passed_over(first.parents[len(relative.parts) - 1], list(found.values())):
        message = f"{some(path.name for path in skipped)} in {source.name or source} did not count as samples."
        warnings.warn(f"{message} To include any, list the samples in a sample sheet.", InputWarning, stacklevel=4)
    samples = [Sample(name, path) for name, path in zip(names, found.values(), strict=True)]
    return sorted(samples, key=lambda sample: re.sub(r"\d+", lambda digits: digits[0].zfill(12), sample.name))


def samples_of_list(given: Several) -> list[Sample]:
    entries = list(given.values() if isinstance(given, Mapping) else given)
    if not entries:
        raise InputError("The list of samples is empty. Check the pattern or the folder that it came from.")
    if odd := [entry for entry in entries if not isinstance(entry, str | os.PathLike | AnnData)]:
        raise InputError(f"Each sample must be an AnnData or a file's name, not {type(odd[0]).__name__}.")
    sources = [entry if isinstance(entry, AnnData) else Path(entry).expanduser() for entry in entries]
    if isinstance(given, Mapping):
        names = list(map(str, given))
    else:
        paths = [one if isinstance(one, Path) else Path(f"sample{at}") for at, one in enumerate(sources, 1)]
        names = _names([_as_file(path) for path in paths])
    _check_distinct(names, "Name them in a sample sheet, or as in ct.read({'S1': first, 'S2': second}).")
    return [Sample(name, source) for name, source in zip(names, sources, strict=True)]


def samples_of_sheet(path: Path, encoding: str | None) -> list[Sample]:
    table = read_sample_sheet(path, encoding)
    sources = table.pop(PATH).tolist()
    names = table.pop(SAMPLE).tolist() if SAMPLE in table else _names([_as_file(source) for source in sources])
    _check_distinct(names, f"Give each row of {path.name} a name of its own, in a column called sample.")
    return [
        Sample(name, source, table.loc[row].to_dict())
        for row, (name, source) in enumerate(zip(names, sources, strict=True))
    ]


def listed_files(found: Iterable[Path]) -> str:
    return some([path.as_posix()[-60:] for path in found], 12)


def _matrices_in(folder: Path, source: str) -> dict[Path, Path]:
    """`source` is what the user calls the folder, which may be an unpacked archive."""
    found = samples_in(folder)
    if len(found) > 1:
        found = [path for path in found if not is_sample_sheet(path)]
    if not found:
        raise InputError(
            f"{source} is neither a zarr store nor holds a matrix of cells. Name the file or folder that has one."
        )
    return {path.relative_to(folder): path for path in found}


def _as_file(path: Path) -> Path:
    """A folder's name has no ending to take off."""
    whole = Path(os.path.normpath(path.absolute()))
    return (whole / "matrix.mtx" if path.is_dir() and not is_zarr(path) else whole).relative_to(whole.anchor)


def _names(paths: list[Path]) -> list[str]:
    """Without the folders that all samples share, and with a word that a folder and its file both have only once."""
    parts = [list(dict.fromkeys(sample_name(path).split("/"))) for path in paths]
    for end in (0, -1):
        while all(len(own) > 1 and own[end] == parts[0][end] for own in parts):
            for own in parts:
                own.pop(end)
    # A name in an old encoding could not be saved.
    return [os.fsencode(re.sub("__+", "_", "_".join(own))).decode(errors="replace") for own in parts]


def _check_distinct(names: list[str], remedy: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Several samples have the name {some(repeated)}. {remedy}")
    if "" in names:
        raise InputError(f"Sample number {names.index('') + 1} has no name. {remedy}")
