"""A Matrix Market file with its lists of genes and cells, which are found by what they hold."""

import csv
import re
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..errors import InputError
from ..prepare.notes import listed, some
from .delimited import OPENERS, TABLE_SUFFIXES, suffix_of
from .name_lists import NameList, Role, read_name_list, role_in

LIST_SUFFIXES = (*TABLE_SUFFIXES, ".mtx_rows", ".mtx_cols", ".genes", ".barcodes")
_ENDINGS = {"mtx", "gz", "bz2", "xz", "tsv", "csv", "txt", "tab"}
_USUAL = {"genes": "features.tsv", "cells": "barcodes.tsv"}


def is_mtx(path: Path) -> bool:
    if suffix_of(path) not in TABLE_SUFFIXES:
        return suffix_of(path) == ".mtx"
    with suppress(OSError, EOFError), OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        return file.read(14) == b"%%MatrixMarket"
    return False


def read_mtx(path: Path, genes_in: Literal["rows", "columns"] | None, encoding: str | None) -> AnnData:
    """In either orientation. scanpy's reader knows only Cell Ranger's names."""
    from scipy.io import mmread

    # Given a name, mmread would not find it on Windows in a folder with an accent.
    # Given a file that can seek, it would abort Python on some damaged ones.
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        values = mmread(SimpleNamespace(read=file.read))
    lists = _lists_beside(path, values.shape, encoding)
    shapes = {"rows": values.shape, "columns": values.shape[::-1]}
    fitting = [side for side, shape in shapes.items() if genes_in in (side, None) and _pair(lists, *shape)]
    if not fitting:
        raise _no_lists(path, values.shape, lists)
    if len(fitting) > 1 and not re.search(r"(?<!count_)matrix\.mtx", path.name):  # Cell Ranger's has genes in rows
        raise InputError(
            f"{path.name} has as many rows as columns, so either could be its genes. "
            "Say which with genes_in='rows' or genes_in='columns' (--genes-in)."
        )
    genes, cells = _pair(lists, *shapes[fitting[0]])
    barcodes = _closest(cells, path, "cells")
    _refuse_borrowed(barcodes, path)
    counts = sparse.csr_matrix(values.T if fitting[0] == "rows" else values, dtype=np.float32)
    return AnnData(counts, barcodes.as_cells(), _gene_table(genes, path))


def _lists_beside(matrix: Path, shape: tuple[int, int], encoding: str | None) -> list[NameList]:
    """Without those that are named for another matrix of the folder."""
    files = sorted(path for path in matrix.parent.glob("[!.]*") if path.is_file())
    matrices = set(filter(is_mtx, files))
    foreign = {word for other in matrices for word in _words(other) if not role_in(word)} - _words(matrix)
    files = [path for path in files if suffix_of(path) in LIST_SUFFIXES and path not in matrices]
    files = [path for path in files if not _words(path) & foreign]
    titled = [path for path in files if role_in(path.name)]
    lists = [found for path in titled if (found := read_name_list(path, max(shape), encoding))]
    if not (_pair(lists, *shape) or _pair(lists, *shape[::-1])):
        for path in files:
            with suppress(UnicodeError, csv.Error):  # it may have nothing to do with the matrix
                if path not in titled and (found := read_name_list(path, max(shape), encoding)):
                    lists.append(found)
    return lists


def _pair(lists: list[NameList], n_genes: int, n_cells: int) -> tuple[list[NameList], ...]:
    """The lists that could be the genes and those that could be the cells, or nothing."""
    known = {entry.role for entry in lists}
    options = {
        role: [
            entry for entry in lists if len(entry.rows) == length and entry.role == (role if role in known else None)
        ]
        for role, length in (("genes", n_genes), ("cells", n_cells))
    }
    is_sound = all(options.values()) and known & options.keys()
    return tuple(options.values()) if is_sound else ()


def _closest(lists: list[NameList], matrix: Path, role: Role) -> NameList:
    """By name. A table of metadata may have the same cells in another order, so a tie is an error."""

    def closeness(entry: NameList) -> tuple[bool, int, int]:
        own, words = _words(matrix), _words(entry.path)
        is_plain = bool(re.search("barcode" if role == "cells" else "feature|gene", entry.path.name, re.IGNORECASE))
        return is_plain and "metadata" not in words, len(own & words), -len(words - own)

    best = max(map(closeness, lists))
    first, *others = (entry for entry in lists if closeness(entry) == best)
    if any(not np.array_equal(first.rows.iloc[:, 0], other.rows.iloc[:, 0]) for other in others):
        raise InputError(
            f"Several files could list the {role} of {matrix.name}: "
            f"{some(entry.path.name for entry in (first, *others))}. Keep only the right one in its folder."
        )
    return first


def _refuse_borrowed(barcodes: NameList, matrix: Path) -> None:
    """A browser numbers a second sample's download, as in matrix (1).mtx, and its size may fit the first's list."""
    numbers = {word for word in _words(matrix) - _words(barcodes.path) if word.isdigit() or word == "copy"}
    for other in matrix.parent.glob("[!.]*") if numbers else ():
        if _words(other) == _words(matrix) - numbers and other.is_file() and is_mtx(other):
            raise InputError(
                f"{matrix.name} has no list of cells of its own: {barcodes.path.name} belongs to {other.name}. "
                "Put each sample's three files in a folder of their own."
            )


def _gene_table(lists: list[NameList], matrix: Path) -> pd.DataFrame:
    genes = _closest(lists, matrix, "genes")
    for other in lists:  # kallisto has ids in genes.txt and their symbols in genes.names.txt
        if genes.rows.shape[1] == 1 and _words(other.path) - _words(genes.path) == {"names"}:
            return genes.as_genes().set_axis(other.as_genes().index)
    return genes.as_genes()


def _words(path: Path) -> set[str]:
    return set(re.findall(r"[^\W_]+", path.name.lower())) - _ENDINGS


def _no_lists(matrix: Path, shape: tuple[int, int], lists: list[NameList]) -> InputError:
    size = f"{matrix.name}, of {shape[0]:,} rows by {shape[1]:,} columns,"
    lacking = [role for role in _USUAL if role not in {entry.role for entry in lists}]
    if lacking:
        needs = " and ".join(f"{_USUAL[role]} or another list of its {role}" for role in lacking)
        return InputError(f"{size} needs {needs} in the same folder. Keep the three files together.")
    lengths = listed([f"{entry.path.name} has {len(entry.rows):,}" for entry in lists if entry.role], 6)
    return InputError(f"{size} does not fit the lists beside it ({lengths}). Use the three files of one run.")
