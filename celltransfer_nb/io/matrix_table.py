"""An expression matrix from a CSV or TSV file, in either orientation, with any labels that it holds."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..errors import InputError
from ..prepare.genes.symbols import known_share
from ..prepare.missing import MISSING
from ..prepare.notes import some
from .delimited import Row, read_rows

_HEAD_VALUES = 300_000
_NUMBER = re.compile(r"[-+−]?(\d[\d.,'’\s]*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)  # noqa: RUF001
_NO_NUMBER = MISSING | {"-", "inf", "-inf"}
# Among the names of genes, these titles stand over numbers that describe a cell.
_AMONG_GENES = re.compile(
    r"(.*[._ ])?(clusters?|labels?|type|celltype|class|ident|batch|donor|sample|leiden|louvain|length|totals?|sum)"
    r"|(cluster|label|cell.?type|batch|donor|sample|entrez|entrez.?gene).?id|(leiden|louvain|.*_snn_res)[._].*|start|end"
    r"|n_?(counts?|features?|genes?|umis?)([._].*)?|total_counts.*|(percent|pct)[._].*|(umap|tsne)[._]?\d",
    re.IGNORECASE,
)
# Among the names of cells, which can be anything, only these exact titles stand over numbers that describe a gene.
_AMONG_CELLS = re.compile(
    r"((gene|transcript|exon|feature|effective|eff)[._ ]?)?(length|start|end|type|class|cluster)|entrez(.?gene)?.?id"
    r"|((grand|row|col|column|gene)[._ ])?(totals?|sum)|n_?(counts?|cells|umis?)|total_counts"
    r"|(n_cells|pct_dropout)_by_counts",
    re.IGNORECASE,
)
_GENE_WORD = re.compile(r"ENS[A-Z]*G\d|(.*[._ ])?(gene|feature|symbol)", re.IGNORECASE)
_CELL_WORD = re.compile(r".*(cell|barcode|[ACGT]{10})", re.IGNORECASE)


def read_matrix_table(
    path: Path,
    *,
    genes_in: Literal["rows", "columns"] | None,
    decimal: str | None,
    encoding: str | None,
    annotations: Collection[str],
) -> AnnData:
    """Read a row at a time into a sparse matrix. Columns and rows of text, or named in `annotations`, go beside it."""
    if genes_in not in ("rows", "columns", None):
        raise InputError(f"genes_in must be 'rows' or 'columns', not {genes_in!r}.")
    rows, separator = read_rows(path, encoding)
    first = next(rows)
    head = list(itertools.islice(rows, max(20, _HEAD_VALUES // len(first[1]))))
    header = _header(first[1], head)
    if header is None:
        header, head = [""] * len(first[1]), [first, *head]
    whole = [row for _, row in head if len(row) >= len(header)] or [[""] * len(header)]
    # The first and last rows may be labels or totals.
    probe = whole[:: 1 + len(whole) // 20]
    names = [at for at, title in enumerate(header) if _is_beside(at, title, probe, whole)]
    # Which titles are annotations depends on the orientation, so the first rows give a guess at it.
    guess = genes_in or _guess_orientation(header, whole, names)
    row_titles, column_titles = (_AMONG_GENES, _AMONG_CELLS) if guess == "rows" else (_AMONG_CELLS, _AMONG_GENES)
    beside = [
        at for at, title in enumerate(header) if at in names or title in annotations or column_titles.fullmatch(title)
    ]
    inside = np.delete(np.arange(len(header)), beside)
    if not len(inside):
        raise InputError(
            f"{path.name} has no columns of numbers (its header is {some(header)}). "
            "If it holds labels, pass it as labels= (--labels) beside the matrix. "
            "If it is a sample sheet, give it a column called path."
        )
    fields = [field for row in whole for field in np.array(row, object)[inside] if field != "0"]
    mark = decimal or _decimal_mark(path, fields, separator)
    reader = _Reader(
        path, header, inside, beside, mark, lambda title: title in annotations or bool(row_titles.fullmatch(title))
    )
    matrix, by_row, by_column = reader.read(itertools.chain(head, rows))
    by_row = _with_names(by_row)
    if not any(by_column.index):
        by_column = by_column.set_axis(by_column.reset_index().index.astype(str))
    genes_in = genes_in or _orientation(path, by_row, by_column)
    if genes_in != guess:
        return read_matrix_table(path, genes_in=genes_in, decimal=decimal, encoding=encoding, annotations=annotations)
    obs, var = (by_column, by_row) if genes_in == "rows" else (by_row, by_column)
    matrix = sparse.csr_matrix(matrix.T if genes_in == "rows" else matrix)
    return AnnData(matrix, *(typed(table).set_axis(table.index.tolist()) for table in (obs, var)))


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Text stays text, so that the label 01 is not 1. Only measurements, with their many values, become numbers."""
    table = table.mask(table == "")
    for title, values in table.items():
        if values.nunique() > max(30, len(values) / 20) and values.dropna().map(_NUMBER.fullmatch).all():
            numbers = pd.to_numeric(values, errors="coerce")
            table[title] = numbers if numbers.count() == values.count() else values
    return table


def unique_titles(titles: Iterable[str]) -> list[str]:
    seen: dict[str, None] = {}
    for title in titles:
        options = (
            f"{title or 'column'}{suffix}" for suffix in itertools.chain([""], map("_{}".format, itertools.count(2)))
        )
        seen[next(option for option in options if option not in seen)] = None
    return list(seen)


def _is_text(field: str) -> bool:
    field = field.strip()
    return field.lower() not in _NO_NUMBER and not _NUMBER.fullmatch(field)


def _header(first: list[str], head: list[Row]) -> list[str] | None:
    """The titles, one per column, or None if the first row is already data."""
    titles = [title.strip() for title in first]
    numbers = [title for title in titles if _NUMBER.fullmatch(title)]
    # Cells may be numbered, but each with a whole number of its own.
    are_names = len(set(numbers)) == len(numbers) and all(map(str.isdigit, numbers))
    if titles[0] and 2 * len(numbers) > len(titles) and not are_names:
        return None
    rows = [row for _, row in head]
    if 2 * sum(len(row) == len(titles) + 1 and bool(row[-1].strip()) for row in rows) > len(rows):
        return ["", *titles]  # R writes nothing above the row names
    return titles


def _is_beside(at: int, title: str, probe: list[list[str]], whole: list[list[str]]) -> bool:
    """Whether a column holds names, labels or nothing, and not expression."""
    if at == 0 and (not title or re.match(r"(unnamed|index$|id$|cell|barcode|gene$|gene.?id)", title, re.IGNORECASE)):
        return len({row[0] for row in whole}) > len(whole) / 2 or any(_is_text(row[0]) for row in probe)
    filled = [row[at] for row in probe if row[at] == "0" or row[at].strip().lower() not in _NO_NUMBER]
    if not filled:
        return not title
    return 2 * sum(field != "0" and _is_text(field) for field in filled) > len(filled)


def _decimal_mark(path: Path, fields: list[str], separator: str) -> str:
    """From the values, where any shows it: 0,5 does, while 1,234 could be a count of over a thousand."""
    marked = [field.strip() for field in fields if "." in field or "," in field]
    marked = [field for field in marked if _NUMBER.fullmatch(field)]
    for field in marked:
        if not re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", field):
            return max(".,", key=field.rfind)
    if not marked:
        return "."
    mark = max(".,", key=marked[0].rfind)
    if 2 * len(marked) > len(fields) or (mark == "." and separator != ";"):
        return mark
    if mark == "," and separator == ",":
        return "."
    raise InputError(
        f"In {path.name}, {marked[0]!r} could be a fraction or thousands. Say which with decimal='.' or decimal=','"
        " (--decimal), or save the numbers without thousands separators."
    )


class _Reader:
    def __init__(
        self,
        path: Path,
        header: list[str],
        inside: np.ndarray,
        beside: list[int],
        decimal: str,
        is_annotation: Callable[[str], bool],
    ) -> None:
        self.path, self.header = path, header
        self.inside, self.beside = inside, beside
        self.decimal, self.is_annotation = decimal, is_annotation
        grouping = "," if decimal == "." else "."
        self.grouped = re.compile(rf"[1-9]\d{{0,2}}([{grouping}'’\s]\d{{3}})+([{decimal}]\d*)?")  # noqa: RUF001

    def read(self, rows: Iterable[Row]) -> tuple[sparse.csr_array, pd.DataFrame, pd.DataFrame]:
        """The numbers, the text beside each row, and the text above each column."""
        values, columns = [], []
        texts, text_rows = [], []
        footer = None
        for line, row in rows:
            if footer and any(map(str.strip, row[1:])):
                raise self._fault(footer[0], f"has no values after {footer[1]!r}")
            if not any(map(str.strip, row[1:])) and len(self.header) > 1:
                footer = footer or (line, row[0])
                continue
            if len(row) <= self.inside[-1] or any(map(str.strip, row[len(self.header) :])):
                raise self._fault(line, f"has {len(row):,} fields, not {len(self.header):,}; the file may be cut off")
            fields = np.array(row, object)[self.inside]
            text = [row[at].strip() if at < len(row) else "" for at in self.beside]
            title = next(filter(None, text), "")
            stored = np.flatnonzero(fields != "0")
            is_titled = self.beside[:1] == [0] and self.is_annotation(title)
            numbers = None if is_titled else self._numbers(fields, stored, line)
            if numbers is None:
                text_rows.append((title, [field.strip() for field in fields]))
            else:
                values.append(numbers[numbers != 0])
                columns.append(stored[numbers != 0].astype(np.int32))
                texts.append(text)
        if not values:
            raise InputError(f"{self.path.name} has no rows of numbers. Pass a table of labels as labels= (--labels).")
        indptr = np.r_[0, np.cumsum([len(row) for row in values])]
        shape = (len(values), len(self.inside))
        matrix = sparse.csr_matrix((np.concatenate(values), np.concatenate(columns), indptr), shape)
        by_row = pd.DataFrame(texts, columns=unique_titles(self.header[at] for at in self.beside), dtype=object)
        above = dict(zip(unique_titles(title for title, _ in text_rows), (row for _, row in text_rows), strict=True))
        by_column = pd.DataFrame(above, index=[self.header[at] for at in self.inside], dtype=object)
        return matrix, by_row.loc[:, (by_row != "").any()], by_column

    def _numbers(self, fields: np.ndarray, stored: np.ndarray, line: int) -> np.ndarray | None:
        """The row's values at `stored`, or None if it is a row of labels."""
        if self.decimal == ".":
            try:
                numbers = fields[stored].astype(np.float32)
            except ValueError:
                pass
            else:
                if np.isfinite(numbers).all():
                    return numbers
        filled = [field for field in fields if field.strip().lower() not in _NO_NUMBER]
        if 2 * sum(field != "0" and _is_text(field) for field in filled) > len(filled):
            return None
        return np.array([self._number(fields[at], line, at) for at in stored], np.float32)

    def _number(self, field: str, line: int, at: int) -> float:
        text = field.strip().replace("−", "-")  # noqa: RUF001
        if self.grouped.fullmatch(text):
            text = re.sub(rf"[^\d{self.decimal}]", "", text)
        if re.fullmatch(rf"[-+]?(\d+[{self.decimal}]?\d*|[{self.decimal}]\d+)([eE][-+]?\d+)?", text):
            return float(text.replace(",", "."))
        title = self.header[self.inside[at]]
        raise self._fault(line, f"has {field[:40]!r} under {title!r}, where a number should be (write 0 for no counts)")

    def _fault(self, line: int, what: str) -> InputError:
        return InputError(f"Line {line} of {self.path.name} {what}. Correct it, or export the table again.")


def _with_names(by_row: pd.DataFrame) -> pd.DataFrame:
    """Index the rows by their first column of names, text before row numbers."""
    titles = [title for title, values in by_row.items() if values.nunique() > len(values) / 2]
    titles = [title for title in titles if not _AMONG_GENES.fullmatch(str(title))]
    if not titles:
        return by_row.set_axis(by_row.index.astype(str))
    named = by_row.set_index(max(titles, key=lambda title: _is_text(by_row[title].iloc[-1])))
    return named.drop(columns=[title for title in titles if title in named and title == "column"])


def _guess_orientation(header: list[str], rows: list[list[str]], names: list[int]) -> Literal["rows", "columns"]:
    texts = [[row[at].strip() for at in names] for row in rows]
    by_row = _with_names(pd.DataFrame(texts, columns=unique_titles(header[at] for at in names), dtype=object))
    by_column = pd.DataFrame(index=[title for at, title in enumerate(header) if at not in names] or [""])
    return "rows" if _lead_of_rows(by_row, by_column) > 0 else "columns"


def _lead_of_rows(by_row: pd.DataFrame, by_column: pd.DataFrame) -> float:
    """How much more the rows' names look like genes than the columns' do."""

    def likeness_to_genes(table: pd.DataFrame) -> float:
        names = table.index[:: 1 + len(table) // 200].tolist()
        words = np.mean([bool(_GENE_WORD.match(name)) - bool(_CELL_WORD.match(name)) for name in names])
        titles = [str(title) for title in [table.index.name, *table.columns]]
        hint = any(map(_GENE_WORD.match, titles)) - any(
            re.search("cell|barcode|label|cluster", t, re.I) for t in titles
        )
        return 2 * known_share(names) + words + 0.5 * hint

    return likeness_to_genes(by_row) - likeness_to_genes(by_column)


def _orientation(path: Path, by_row: pd.DataFrame, by_column: pd.DataFrame) -> Literal["rows", "columns"]:
    lead = _lead_of_rows(by_row, by_column)
    if abs(lead) < 0.3:
        raise InputError(
            f"Cannot tell whether the genes of {path.name} are its rows ({some(by_row.index, 3)}) or its columns "
            f"({some(by_column.index, 3)}). Say so with genes_in='rows' or genes_in='columns' (--genes-in)."
        )
    return "rows" if lead > 0 else "columns"
