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
from ..io.delimited import TABLE_SUFFIXES, suffix_of
from ..io.folders import is_zarr, samples_in
from ..io.label_table import is_label_table
from ..io.mtx import is_mtx
from ..io.name_lists import role_in
from ..io.sample_sheet import PATH, is_sample_sheet, read_sample_sheet

_ANNDATA_PARTS = {"X", "layers", "obs", "obsm", "obsp", "raw", "uns", "var", "varm", "varp"}
_CELLS = ("reference", "genes_from", "query")
_ROLES = {
    "reference": "the reference",
    "labels": "the table of --labels",
    "query_labels": "the table of --query-labels",
    "label_map": "the table of --label-map",
    "hierarchy": "the file of --hierarchy",
    "genes_from": "the file of --genes-from",
    "query": "the query",
    "more_samples": "a sample",
    "sample": "a sample",
}


def check_not_an_input(output: Path, arguments: Namespace) -> None:
    for argument, source in _inputs(arguments):
        is_lone_query = arguments.command == "annotate" and argument == "query" and not arguments.more_samples
        if is_lone_query and only_adds_to(output, source):
            continue
        if _would_change(output, source):
            raise InputError(f"Writing {output} would change {_ROLES[argument]}, {source}. Choose another name.")


def only_adds_to(output: Path, query: Path) -> bool:
    """Whether `output` is the query's own h5ad or zarr, which is written again with all that it held."""
    if not _is_same(output, query):
        return False
    if output.suffix.lower() == ".zarr" and is_zarr(query):
        names = [part.name for part in query.iterdir() if part.name != "zarr.json" and not part.name.startswith(".")]
    elif output.suffix.lower() == ".h5ad" and h5py.is_hdf5(query):
        with h5py.File(query, "r") as file:
            names = list(file)
    else:
        return False
    # Whatever its name, it may be a 10x h5 or a loom, or hold another program's data as well.
    return _ANNDATA_PARTS.issuperset(name.partition(".")[0] for name in names)  # old files have "raw.X"


def is_ready_made(path: Path) -> bool:
    """Whether this argument stands for a ready-made reference, and not for a file."""
    return not path.exists() and str(path) == path.stem


def file_name(path: Path) -> str:
    """Without its folders, since results and reports are sent to others."""
    name = Path(os.path.normpath(path.absolute())).name  # resolving would give a link's target, often a hash
    return os.fsencode(name).decode(errors="replace")  # a name in an old encoding could not be saved


def _inputs(arguments: Namespace) -> Iterator[tuple[str, Path]]:
    encoding = getattr(arguments, "encoding", None)
    for argument in _ROLES:
        given = getattr(arguments, argument, None)
        for name in filter(None, given if isinstance(given, list) else [given]):
            path = Path(name).expanduser()
            if argument == "reference" and is_ready_made(path):
                files = catalogue.entry(str(path)).files
                yield from ((argument, folder / file) for folder in (DATA, cache_folder()) for file in files)
            else:
                yield argument, path
                if argument in _CELLS and is_sample_sheet(path, encoding):
                    yield from (("sample", sample) for sample in read_sample_sheet(path, encoding)[PATH])


def _would_change(output: Path, source: Path) -> bool:
    if is_zarr(source) and _is_within(output, source):
        return True
    return output.exists() and any(_is_within(part, output) for part in _parts(source))


def _parts(source: Path) -> Iterator[Path]:
    """An input, the matrices that a folder stands for, and the lists that go with a Matrix Market file."""
    yield source
    for matrix in samples_in(source) if source.is_dir() and not is_zarr(source) else [source]:
        yield matrix
        if matrix.is_file() and is_mtx(matrix):
            yield from _possible_lists(matrix.parent)


def _possible_lists(folder: Path) -> list[Path]:
    """Where the files' names do not show which list the genes and the cells, any table could."""
    tables = [file for file in folder.iterdir() if file.is_file() and suffix_of(file) in TABLE_SUFFIXES]
    tables = [file for file in tables if not is_label_table(file)]
    named = [file for file in tables if role_in(file.name)]
    return named if {role_in(file.name) for file in named} == {"genes", "cells"} else tables


def _is_within(path: Path, outer: Path) -> bool:
    """Whether `path` is `outer`, or lies in it."""
    path = path.resolve()
    return any(_is_same(place, outer) for place in (path, *path.parents))


def _is_same(first: Path, second: Path) -> bool:
    """Asked of the file system, which knows of links, and of letter case on Windows and macOS."""
    return first.exists() and second.exists() and first.samefile(second)
