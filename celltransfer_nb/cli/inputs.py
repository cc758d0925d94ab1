"""The files that a command reads, which its outputs must leave alone."""

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import h5py

from ..datasets import catalogue
from ..datasets.bundled import DATA
from ..datasets.registry import cache_folder
from ..errors import InputError
from ..io.reading import is_zarr, suffix_of

_ROLES = {
    "reference": "the reference",
    "labels": "the table of --labels",
    "query_labels": "the table of --query-labels",
    "label_map": "the table of --label-map",
    "hierarchy": "the file of --hierarchy",
    "genes_from": "the file of --genes-from",
    "query": "the query",
}


def check_not_an_input(output: Path, arguments: Namespace) -> None:
    for argument, source in _inputs(arguments):
        if arguments.command == "annotate" and argument == "query" and only_adds_to(output, source):
            continue
        if _would_change(output, source):
            raise InputError(f"Writing {output} would change {_ROLES[argument]}, {source}. Choose another name.")


def only_adds_to(output: Path, query: Path) -> bool:
    """Whether `output` is the query's own h5ad or zarr, which is written again with all that it held."""
    if not _is_same(output, query):
        return False
    if output.suffix.lower() == ".zarr":
        return is_zarr(query)
    if output.suffix.lower() != ".h5ad" or not h5py.is_hdf5(query):
        return False
    with h5py.File(query, "r") as file:  # whatever its name, it may be a 10x h5 or a loom
        return "obs" in file and "var" in file


def is_ready_made(path: Path) -> bool:
    """Whether this argument stands for a ready-made reference, and not for a file."""
    return not path.exists() and str(path) == path.stem


def file_name(path: Path) -> str:
    """Without its folders, since results and reports are sent to others."""
    name = Path(os.path.normpath(path.absolute())).name  # resolving would give a link's target, often a hash
    return os.fsencode(name).decode(errors="replace")  # a name in an old encoding could not be saved


def _inputs(arguments: Namespace) -> Iterator[tuple[str, Path]]:
    for argument in _ROLES:
        given = getattr(arguments, argument, None)
        for name in filter(None, given if isinstance(given, list) else [given]):
            path = Path(name).expanduser()
            if argument == "reference" and is_ready_made(path):
                files = catalogue.entry(str(path)).files
                yield from ((argument, folder / file) for folder in (DATA, cache_folder()) for file in files)
            else:
                yield argument, path


def _would_change(output: Path, source: Path) -> bool:
    if is_zarr(source) and _is_within(output, source):
        return True
    return any(_is_within(part, output) for part in _parts(source))


def _parts(source: Path) -> list[Path]:
    """An input, with the lists of cells and genes that go with a matrix file."""
    if is_zarr(source) or not (source.is_dir() or suffix_of(source) == ".mtx"):
        return [source]
    folder = source if source.is_dir() else source.parent
    return [source, *(file for name in ("barcodes", "features", "genes") for file in folder.rglob(f"*{name}.tsv"))]


def _is_within(path: Path, outer: Path) -> bool:
    """Whether `path` is `outer`, or lies in it."""
    path = path.resolve()
    return any(_is_same(place, outer) for place in (path, *path.parents))


def _is_same(first: Path, second: Path) -> bool:
    """Asked of the file system, which knows of links, and of letter case on Windows and macOS."""
    return first.exists() and second.exists() and first.samefile(second)
