"""The expression of chosen cells and groups of cells, read in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..prepare.cells import Cells
from ..prepare.genes.names import read_genes
from ..prepare.genes.space import link
from ..prepare.matrix.expression import select_expression
from ..prepare.pairing import prepare_reference
from ..results.names import DEFAULT_KEY
from ..results.record import Record
from .groups import membership


def all_genes(adata: AnnData, *, layer: str | None = None, scale: Any = None, key: str = DEFAULT_KEY) -> Cells:
    """Log expression on all of the data's own genes, by default from the matrix that it was annotated from."""
    if layer is None and scale is None:
        layer, scale = Record.of(adata, key).matrix().values()
    return prepare_reference(select_expression(adata, "query", layer=layer, scale=scale))[0]


def own_genes(cells: Cells, names: list[str]) -> pd.Series:
    """The columns that match genes as another data set names them, by name. INS gives two for a mouse."""
    links = link(read_genes(pd.DataFrame(index=names), "gene list")[0], cells.space)
    return pd.Series(links.slots, np.array(names, dtype=object)[links.columns])


def own_name(cells: Cells, gene: str, others: list[str]) -> str:
    """What these cells call a gene of another data set, whose `others` tell its species. Of two, the more expressed."""
    if gene in cells.space.names:
        return gene
    matches = own_genes(cells, list(dict.fromkeys([gene, *others])))
    columns = matches[matches.index == gene]
    return str(cells.space.names[max(columns, key=lambda column: cells.gene(column).sum())]) if len(columns) else gene


def read_blocks(cells: Cells, rows: np.ndarray) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
    """Sorted `rows` and their values, a bounded number at a time."""
    step = cells.expression.rows.block_rows
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        yield part, cells.read(part)


def mean_expression(cells: Cells, codes: np.ndarray, n_groups: int, *, linear: bool = False) -> np.ndarray:
    """Mean expression, groups by genes. Cells with code -1 are not read. `linear` undoes the log first."""
    sums = np.zeros((n_groups, len(cells.space.names)))
    for rows, values in read_blocks(cells, np.flatnonzero(codes >= 0)):
        if linear and not cells.space.scaled:
            np.expm1(values.data, out=values.data)  # scipy's own would first sort each row, which takes far longer
        sums += (membership(codes[rows], n_groups) @ values).toarray()
    return sums / np.bincount(codes[codes >= 0], minlength=n_groups).clip(1)[:, None]


def to_log(cells: Cells, linear: np.ndarray) -> np.ndarray:
    """Linear `mean_expression` on the log scale again."""
    return linear if cells.space.scaled else np.log1p(linear)
