"""R's lists, tables and matrices, from rdata's parser. Its converter fails on whole Seurat objects, so none is used."""

import io
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..prepare.matrix.rows import BLOCK_VALUES, as_sparse
from .delimited import decoded
from .matrix_table import unique_titles

Node = Any  # an rdata.parser.RObject, or None for one that is absent

MATRIX_CLASSES = ("dgCMatrix", "dgRMatrix", "dgTMatrix", "dgeMatrix")
_NUMBERS = ("LGL", "INT", "REAL")


def load(source: Path | bytes) -> dict[str, Node]:
    """The objects of an .RData file by name, or the one of an .rds file under ""."""
    from .r_parser import parse

    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        root = parse(file)
    return _pairs(root) or {"": root}


def attributes(node: Node) -> dict[str, Node]:
    """By name. An object's slots are its attributes."""
    return _pairs(node.attributes) if node else {}


def slot(node: Node, *names: str) -> Node:
    """R's node@first@second, or None."""
    for name in names:
        node = attributes(node).get(name)
    return node if kind(node) not in ("SYM", "NILVALUE") else None  # a slot holds a symbol for NULL


def kind(node: Node) -> str:
    return node.info.type.name if node else "NILVALUE"


def class_of(node: Node) -> str:
    return next(iter(texts(slot(node, "class"))), "")


def items(node: Node) -> dict[str, Node]:
    """The entries of a list, of one of Bioconductor's, or of an environment. Unnamed ones are numbered."""
    node = slot(node, "listData") or node
    if kind(node) == "ENV":
        chains = [node.value.frame, *(node.value.hash_table.value or [])]
        return {name: entry for chain in chains for name, entry in _pairs(chain).items()}
    if kind(node) != "VEC":
        return {}
    names = texts(slot(node, "names")) or [""] * len(node.value)
    titles = unique_titles(name or str(number) for number, name in enumerate(names, 1))
    return dict(zip(titles, map(_resolved, node.value), strict=True))


def texts(node: Node) -> list[Any]:
    """A character vector, with None for NA; empty for anything else."""
    return [_text(entry.value) for entry in node.value] if kind(node) == "STR" else []


def column(node: Node) -> Any:
    """A vector or factor, or None for what a table cannot hold."""
    if class_of(node) == "Rle":
        return pd.Series(column(slot(node, "values"))).repeat(slot(node, "lengths").value).array
    if kind(node) == "STR":
        return np.array(texts(node), object)
    if kind(node) not in _NUMBERS:
        return None
    if levels := slot(node, "levels"):
        names = np.array([None, *texts(levels)], object)
        return pd.Categorical(names[np.ma.filled(node.value, 0)], pd.Index(names).dropna().unique())
    if np.ma.is_masked(node.value):
        return pd.Series(node.value.data).convert_dtypes().mask(node.value.mask).array
    return np.asarray(node.value)


def table(node: Node) -> pd.DataFrame:
    """A data frame or Bioconductor's DataFrame, without the columns that are lists or tables themselves."""
    names = slot(node, "row.names") or slot(node, "rownames")
    columns = {title: column(entry) for title, entry in items(node).items()}
    if kind(names) == "STR" or (names and not np.ma.is_masked(names.value)):
        index = pd.Index(column(names)).astype(str)
    else:  # rows with no names are stored as their number
        length = names or slot(node, "nrows")
        index = pd.RangeIndex(abs(length.value[-1]) if length else 0).astype(str)
    flat = {title: values for title, values in columns.items() if values is not None and len(values) == len(index)}
    return pd.DataFrame(flat, index)


def matrix(node: Node) -> SimpleNamespace | None:
    """Any matrix of numbers that the file itself holds, as the slots of R's Matrix package."""
    if class_of(node) == "DelayedMatrix":
        return matrix(slot(node, "seed"))
    if class_of(node) in MATRIX_CLASSES:
        parts = {name: part.value for name in ("x", "i", "j", "p", "Dim") if (part := slot(node, name))}
        return SimpleNamespace(**parts, Dimnames=dimnames(node))
    if kind(node) in _NUMBERS and (shape := slot(node, "dim")) and len(shape.value) == 2:
        return SimpleNamespace(x=node.value, Dim=shape.value, Dimnames=dimnames(node))
    columns = items(node)
    if class_of(node) == "data.frame" and columns and all(map(_is_numeric, columns.values())):
        values = np.ma.concatenate([entry.value for entry in columns.values()])
        rows = texts(slot(node, "row.names"))
        shape = (len(values) // len(columns), len(columns))
        return SimpleNamespace(x=values, Dim=shape, Dimnames=[rows, texts(slot(node, "names"))])
    return None


def dimnames(node: Node) -> list[list[str]]:
    names = slot(node, "Dimnames") or slot(node, "dimnames")
    return [texts(side) for side in names.value] if names else [[], []]


def values_of(slots: SimpleNamespace) -> Any:
    """As R has them: sparse if they were, and with NaN for NA."""
    shape = tuple(slots.Dim)
    values = slots.x.astype(np.float32).filled(np.nan) if np.ma.is_masked(slots.x) else np.asarray(slots.x)
    if hasattr(slots, "p"):
        layout, indices = (sparse.csc_array, slots.i) if hasattr(slots, "i") else (sparse.csr_array, slots.j)
        compressed = layout((values, indices, slots.p), shape)
        compressed.check_format()  # scipy would crash later on a damaged index
        return compressed
    if hasattr(slots, "i"):
        return sparse.coo_array((values, (slots.i, slots.j)), shape)
    return values.reshape(shape, order="F")


def as_cells(slots: SimpleNamespace) -> AnnData:
    """From R's genes by cells."""
    values = values_of(slots).T
    if isinstance(values, np.ndarray):
        step = 1 + BLOCK_VALUES // values.shape[1]
        values = sparse.vstack([as_sparse(values[start : start + step]) for start in range(0, len(values), step)])
    var, obs = (
        pd.DataFrame(index=pd.Index(names or range(length)).astype(str))
        for names, length in zip(slots.Dimnames, slots.Dim, strict=True)
    )
    return AnnData(sparse.csr_matrix(values, dtype=np.float32), obs, var)


def _is_numeric(node: Node) -> bool:
    return kind(node) in _NUMBERS and not slot(node, "levels")


def _text(raw: bytes | None) -> str | None:
    if raw is None:
        return None
    return raw.decode() if raw.isascii() else decoded(raw).unicode_markup


def _resolved(node: Node) -> Node:
    return node.referenced_object or node


def _pairs(node: Node) -> dict[str, Node]:
    found = {}
    while kind(node) == "LIST" and node.tag:
        name = str(_text(_resolved(node.tag).value.value))
        entry, node = node.value
        found[name] = _resolved(entry)
    return found
