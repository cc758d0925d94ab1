"""The rows of a CSV or TSV file, as text, from the header down."""

import bz2
import csv
import gzip
import itertools
import lzma
import re
import statistics
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from ..errors import InputError

OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
_HEAD_BYTES = 4_000_000
_HEAD_LINES = 40
SEPARATORS = "\t;,| "
_TITLE_WORD = re.compile(
    r"((cell|gene|feature|barcode|ensembl|symbol|name|short|id|index|type|label|cluster|annotation|sample|orig|ident"
    r"|seurat)s?)+"
)

Row = tuple[int, list[str]]  # a line number and its fields


def suffix_of(path: Path) -> str:
    """The ending that names the format, under any that names a compression."""
    return (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()


def read_rows(path: Path, encoding: str | None = None, separators: str = SEPARATORS) -> tuple[Iterator[Row], str]:
    """The header and the rows below it, and their separator. Titles, blank rows and repeated headers are skipped."""
    rows, separator = split_lines(path, encoding, separators)
    return from_header(rows, path), separator


def split_lines(path: Path, encoding: str | None, separators: str = SEPARATORS) -> tuple[Iterator[Row], str]:
    """Every line's fields, and the one of `separators` that splits them best."""
    opener = OPENERS.get(path.suffix.lower(), open)
    if encoding is None:
        with opener(path, "rb") as file:
            head = file.read(_HEAD_BYTES) + file.readline()
        encoding = decoded(head + b"\n" * (2 - len(head) % 2)).original_encoding  # UTF-16 needs an even length

    def lines() -> Iterator[str]:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file

    first = list(itertools.islice(filter(str.strip, lines()), _HEAD_LINES))
    separator = max(separators, key=lambda separator: _fit(first, separator))
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader), separator


def decoded(text: bytes) -> Any:
    """In the encoding that a byte-order mark names, else in the first of these that is valid."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(text, user_encodings=["utf-8", "windows-1252"])


def is_title(field: str) -> bool:
    """Whether this is what people and tools write above a list of cells, genes or labels."""
    words = re.findall(r"[a-z]+|\d+", field.lower())
    is_plain_words = bool(words) and all(map(_TITLE_WORD.fullmatch, words)) and field.upper() != "IDS"  # a gene
    return is_plain_words or field in ("x", "V1", "bc_wells")


def _fit(lines: list[str], separator: str) -> tuple[bool, bool]:
    """Whether this separator splits most lines alike. A space is the last resort, since names hold spaces too."""
    try:
        widths = [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)] or [1]
    except csv.Error:  # a line of 20,000 genes is too long to be one field
        return False, False
    usual = statistics.mode(reversed(widths))
    return usual > 1, 2 * widths.count(usual) > len(widths)


def from_header(lines: Iterable[Row], path: Path) -> Iterator[Row]:
    rows = ((number, row) for number, row in lines if any(map(str.strip, row)))
    head = list(itertools.islice(rows, _HEAD_LINES))
    if len(head) < 2:
        raise InputError(f"{path.name} holds no table: it needs a header and at least one row.")
    filled = [sum(1 for field in row if field.strip()) for _, row in head]
    usual = statistics.median_high(filled)
    # The header may have nothing above the row names. A title has one or two fields, or is a comment.
    needed = max(usual / 2, min(usual, 2))
    start = next(
        position
        for position, (count, (_, row)) in enumerate(zip(filled, head, strict=True))
        if count >= usual or (count >= needed and not row[0].startswith("#")) or (usual == 2 and not row[0].strip())
    )
    yield head[start]
    yield from (entry for entry in itertools.chain(head[start + 1 :], rows) if entry[1] != head[start][1])
