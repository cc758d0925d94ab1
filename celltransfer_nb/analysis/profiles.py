"""The expression of chosen cells and groups of cells, read in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..errors import InputError
from ..inputs.cells import Cells
from ..inputs.expression import select_expression
from ..inputs.genes import read_genes
from ..inputs.pairing import prepare_reference
from ..inputs.space import link
from ..transfer.fields import DEFAULT_KEY, Fields


def all_genes(adata: AnnData, *, layer: str | None = None, scale: Any = None, key: str = DEFAULT_KEY) -> Cells:
    """Log expression on all of the data's own genes, by default from the matrix that it was annotated from."""
    if layer is None and scale is None and key in adata.uns:
        params = Fields(adata, key).record["params"]
        layer, scale = params.get("layer"), params.get("scale")
    return prepare_reference(select_expression(adata, "query", layer=layer, scale=scale))[0]


def own_genes(cells: Cells, names: list[str]) -> pd.Series:
    """The columns that match genes as another data set names them, by name. INS gives two for a mouse."""
    links = link(read_genes(pd.DataFrame(index=names), "gene list")[0], cells.space)
    return pd.Series(links.slots, np.array(names, dtype=object)[links.columns])


def positions(adata: AnnData, cells: Any) -> np.ndarray:
    """The sorted positions of cells that are given as a mask, as positions or as barcodes."""
    chosen = np.atleast_1d(cells)
    if chosen.dtype == bool:
        if len(chosen) != adata.n_obs:
            raise InputError(f"The mask has {len(chosen):,} values, but there are {adata.n_obs:,} cells.")
        return np.flatnonzero(chosen)
    if chosen.dtype.kind in "iu" or not len(chosen):
        if len(chosen) and not 0 <= chosen.min() <= chosen.max() < adata.n_obs:
            raise InputError(f"Cell positions must be between 0 and {adata.n_obs - 1:,}.")
        return np.unique(chosen).astype(np.intp)
    if len(absent := pd.Index(chosen).difference(adata.obs_names)):
        raise InputError(f"No cell is named {absent[0]!r}. Give cells as a mask, as positions or as barcodes.")
    return np.flatnonzero(adata.obs_names.isin(chosen))


def at_most(rows: np.ndarray, limit: int, seed: int = 0) -> np.ndarray:
    """`rows`, or a sorted random sample of them."""
    return rows if len(rows) <= limit else np.sort(np.random.default_rng(seed).choice(rows, limit, replace=False))


def thinned(codes: np.ndarray, limit: int) -> np.ndarray:
    """Group codes with all but `limit` random cells of each group set to -1."""
    shuffled = pd.Series(codes).sample(frac=1, random_state=0)
    return np.where(shuffled.groupby(shuffled).cumcount().sort_index() < limit, codes, -1)


def read_blocks(cells: Cells, rows: np.ndarray) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
    """Sorted `rows` and their values, a bounded number at a time."""
    step = cells.expression.rows.block_rows
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        yield part, cells.read(part)


def group_means(cells: Cells, codes: np.ndarray, n_groups: int, *, linear: bool = False) -> np.ndarray:
    """Mean expression, groups by genes. Cells with code -1 are not read. `linear` undoes the log first."""
    sums = np.zeros((n_groups, len(cells.space.names)))
    for rows, values in read_blocks(cells, np.flatnonzero(codes >= 0)):
        members = sparse.csr_array(
            (np.ones(len(rows), "f4"), (codes[rows], np.arange(len(rows)))), (n_groups, len(rows))
        )
        sums += (members @ (values.expm1() if linear and not cells.space.scaled else values)).toarray()
    return sums / np.bincount(codes[codes >= 0], minlength=n_groups).clip(1)[:, None]


def to_log(cells: Cells, linear: np.ndarray) -> np.ndarray:
    """Linear `group_means` on the log scale again."""
    return linear if cells.space.scaled else np.log1p(linear)
