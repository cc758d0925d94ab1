"""Undoing a scaling whose means and deviations were not kept, from the steps that counted molecules leave.

A gene's lowest value is its zero. Above that, one molecule has one value in each cell, whichever the gene, which
gives each gene's factor. Genes that do not then come out as whole counts are left out.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ..notes import Note, some
from .rows import BLOCK_VALUES, as_sparse
from .scales import HIGHEST_NATURAL_LOG, Scale
from .source import Expression
from .steps import first_step
from .unscaling import Restore

_CELLS = 1500
_ANCHORS = 1500  # sparse genes, whose values are mostly single molecules
_ENOUGH = 10  # values of a gene
_SAME = 1e-3


def unscaled_by_steps(scaled: Expression) -> Expression | None:
    """The logs behind scaled values, or None if they were not counts, or were changed in other ways too."""
    floors, above = _above_floors(scaled)
    entries = pd.DataFrame({"cell": above.row, "gene": above.col, "value": above.data.astype(float)})
    is_clipped = above.data + floors[above.col] >= (above.data + floors[above.col]).max(initial=0) - _SAME
    in_logs = _in_natural_logs(entries[~is_clipped])
    if in_logs is None:
        return None
    factors = (in_logs["one"] / in_logs["value"]).groupby(in_logs["gene"]).max()
    logs = in_logs["value"] * in_logs["gene"].map(factors)
    counts = np.expm1(logs.where(logs < HIGHEST_NATURAL_LOG)) / np.expm1(in_logs["one"])
    is_whole = ((counts - counts.round()).abs() < 0.05).groupby(in_logs["gene"])
    is_sound = is_whole.mean() > 0.8
    if not is_sound[is_whole.size() >= _ENOUGH].mean() > 0.8:
        return None
    is_sound &= logs.groupby(in_logs["gene"]).max() < HIGHEST_NATURAL_LOG
    # A rare gene's values may all be clipped. They are taken for a usual single molecule.
    factors = factors.combine_first(in_logs["one"].median() / entries.groupby("gene")["value"].min())
    factors = factors.reindex(range(len(floors)), fill_value=0).to_numpy(np.float32)
    return _restored(scaled, Restore(factors, -floors * factors), is_sound.index[~is_sound].to_numpy())


def floors_of(scaled: Expression) -> pd.Series:
    """Each gene's lowest value in a few cells, by its folded name."""
    lowest = as_sparse(scaled.rows.sample).toarray().min(axis=0)[scaled.genes.columns]
    return pd.Series(lowest, scaled.genes.folded).groupby(level=0).first()


def _above_floors(scaled: Expression) -> tuple[np.ndarray, sparse.coo_array]:
    """Each column's lowest value among some cells, and by how much their values exceed it."""
    rows = scaled.rows
    chosen = np.unique(np.linspace(0, rows.n_rows - 1, _CELLS).astype(int))
    parts = np.array_split(chosen, min(len(chosen), 1 + len(chosen) * rows.n_columns // BLOCK_VALUES))

    def dense(part: np.ndarray) -> np.ndarray:
        block = rows.read(part)
        return (block if isinstance(block, np.ndarray) else block.toarray()).astype(np.float32)

    floors = np.min([dense(part).min(axis=0) for part in parts], axis=0)
    blocks = []
    for part in parts:
        blocks.append(as_sparse(np.where((values := dense(part) - floors) > _SAME, values, 0)))
        if blocks[-1].nnz > 0.95 * values.size:  # no zeros to go by, and no reason to fill the memory
            return floors, sparse.coo_array((0, rows.n_columns))
    return floors, sparse.vstack(blocks).tocoo()


def _in_natural_logs(entries: pd.DataFrame) -> pd.DataFrame | None:
    """The entries with `one`, the natural log1p of one molecule in their cell, for the cells that show it."""
    sizes = entries["gene"].value_counts()
    sizes = sizes[sizes >= _ENOUGH]
    sparser = sizes.index[len(sizes) // 4 :][:_ANCHORS]
    anchors = entries[entries["gene"].isin(sparser)]
    if len(sparser) < _ENOUGH:
        return None
    # In logs, a single molecule is its cell's term plus its gene's, and any other count lies above that.
    cells, genes, ratio = anchors["cell"], anchors["gene"], np.log(anchors["value"])
    one = ratio * 0
    for _ in range(12):
        ratio -= ratio.groupby(genes).quantile(0.15).loc[genes].to_numpy()
        shift = ratio.groupby(cells).quantile(0.15).loc[cells].to_numpy()
        ratio, one = ratio - shift, one + shift
    is_shown = (ratio.abs() < _SAME).groupby(cells).sum() >= 3
    ones = np.exp(one.groupby(cells).first())[is_shown]
    second_steps = np.exp(ratio[ratio > 0.02].groupby(cells).quantile(0.1)).reindex(ones.index).dropna()
    if len(second_steps) < _ENOUGH:
        return None
    rate = np.median(first_step(second_steps.to_numpy()) / ones[second_steps.index])
    return entries.assign(one=entries["cell"].map(rate * ones)).dropna() if rate > _SAME else None


def _restored(scaled: Expression, restore: Restore, unsound: np.ndarray) -> Expression:
    lost = np.isin(scaled.genes.columns, unsound)
    notes = list(scaled.more_notes)
    if lost.any():
        message = f"Left out {lost.sum():,} genes whose scaling could not be undone: {some(scaled.genes.names[lost])}."
        notes.append(Note(scaled.side, "left out", message))
    return replace(
        scaled,
        where=f"{scaled.where}, unscaled by the steps between its values",
        genes=scaled.genes[~lost],
        scale=Scale("log", "the values come out as whole counts"),
        restore=restore,
        more_notes=notes,
        counterparts=[scaled],
    )
