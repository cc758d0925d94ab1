"""Groups of cells that are unlike the reference, described so that a person can name them."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..prepare.cells import Cells
from ..results.fields import Fields
from ..results.names import DEFAULT_KEY, DOUBLET, NOVEL, REASONS
from .composition import samples_of
from .expression import all_genes, mean_expression, read_blocks, to_log
from .groups import membership, subsample, thinned

COLUMNS = ["group", "size", "nearest_type", "novelty", "markers", "note", "cells"]
MIN_CELLS = 5
TREE_CELLS = 2000
PROFILE_CELLS = 200
MAX_PIECES = 60
GROUPING_GENES = 500
GAP_SHARE = 0.7  # of the usual gap from a known type to the next
RULER_TYPES = 30
TYPE_GAP = 2.0  # where the query has no known types
MIX_GENES = 100
MIX_ERROR = 0.25  # a mix of two types explains a group if it leaves this share of the best single type's error
ONE_SAMPLE = 0.9


def discover(
    query: AnnData, *, sample_key: str | None = None, n_genes: int = 8, key: str = DEFAULT_KEY
) -> pd.DataFrame:
    """Group the cells that are Unknown because they are unlike the reference.

    Cells that a person has named are left out, and so are groups of fewer than five. Groups are numbered from the
    largest, and keep their numbers as others are named. To take in more cells, lower the novelty line with
    `set_threshold`.

    Parameters
    ----------
    query
        An annotated query.
    sample_key
        The `obs` column of samples. By default `annotate`'s `batch_key`, or a study's samples.
    n_genes
        How many markers to list.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    A row for each group, in order of number: its name (`group`), `size`, the known type that most of its cells are
    closest to (`nearest_type`), its median `novelty`, its `markers`, a `note` if it looks like doublets or poor cells
    or comes from one sample, and the positions of its `cells`, which `relabel` takes.
    """
    fields = Fields(query, key)
    samples = samples_of(fields, sample_key)
    # Named cells are grouped too, so that naming one group does not renumber or reshape the others.
    rejections, unnamed = fields.rejections(), ~fields.overruled
    novel = np.flatnonzero(fields.novel & np.isin(rejections, [REASONS.index(NOVEL), REASONS.index(DOUBLET)]))
    if unnamed[novel].sum() < MIN_CELLS:
        return pd.DataFrame(columns=COLUMNS)
    cells = all_genes(query, key=key)
    known = np.where(rejections < 0, fields.best, -1)
    types = np.flatnonzero(np.bincount(known[known >= 0], minlength=1) >= MIN_CELLS)
    codes = thinned(pd.Index(types).get_indexer(known), PROFILE_CELLS)
    groups = _groups(fields.components, cells, novel, mean_expression(cells, codes, len(types)))
    left = {number: rest for number, rows in enumerate(groups) if len(rest := rows[unnamed[rows]]) >= MIN_CELLS}
    for number, rows in enumerate(groups):
        codes[subsample(left.get(number, rows), PROFILE_CELLS)] = len(types) + number
    n_profiles = len(types) + len(groups)
    levels, profiles = mean_expression(cells, codes, n_profiles), mean_expression(cells, codes, n_profiles, linear=True)
    mitochondrial = pd.Index(cells.space.names).str.upper().str.startswith("MT-")
    table, usual_genes = [], np.median(fields.n_genes)
    for number, rows in left.items():
        code = len(types) + number
        mixed = _mixed_types(cells, profiles[code], profiles[: len(types)])
        parents = " and ".join(fields.types[types[parent]] for parent in mixed)
        notes = [
            f"may be doublets of {parents}" if parents else "",
            _few_genes(np.median(fields.n_genes[rows]), usual_genes)
            or ("" if cells.space.scaled else _much_mitochondrial(profiles[code], mitochondrial)),
            _origin(samples, rows),
        ]
        table.append(
            {
                "group": f"novel {number + 1}",
                "size": len(rows),
                "nearest_type": fields.types[np.bincount(fields.best[rows]).argmax()],
                "novelty": float(np.median(fields.novelty[rows])),
                "markers": cells.space.names[_markers(levels, code)[:n_genes]].tolist(),
                "note": "; ".join(filter(None, notes)),
                "cells": rows,
            }
        )
    return pd.DataFrame(table, columns=COLUMNS)


def _groups(components: np.ndarray, cells: Cells, rows: np.ndarray, known: np.ndarray) -> list[np.ndarray]:
    """Cuts Ward's tree into many pieces, joins those that no gene tells apart, and sorts the cells."""
    from scipy.cluster.hierarchy import fcluster, linkage

    sampled = subsample(rows, TREE_CELLS)
    pieces = fcluster(linkage(components[sampled], "ward"), min(MAX_PIECES, len(sampled) // MIN_CELLS), "maxclust") - 1
    genes, centres = _joined(cells.read(sampled), pieces, _type_gap(known))
    nearness = (values[:, genes] @ centres.T - (centres**2).sum(1) / 2 for _, values in read_blocks(cells, rows))
    owner = np.concatenate([block.argmax(1) for block in nearness])
    groups = [rows[owner == number] for number in np.flatnonzero(np.bincount(owner) >= MIN_CELLS)]
    return sorted(groups, key=len, reverse=True)


def _joined(values: sparse.csr_array, pieces: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """The most variable genes, and the mean of each group on them.

    Distance alone would split a type by donor, or join two types that differ only in a hormone.
    """
    sizes = np.bincount(pieces)
    members = membership(pieces, len(sizes))
    squared = sparse.csr_array((values.data**2, values.indices, values.indptr), values.shape)  # `power` would sort
    sums, squares = (members @ values).toarray(), (members @ squared).toarray()
    genes = np.argsort(squares.sum(0) - sums.sum(0) ** 2 / sizes.sum())[-GROUPING_GENES:]
    sums, squares = sums[:, genes], squares[:, genes]

    def gaps_from(piece: int) -> np.ndarray:
        means = sums / sizes[:, None]
        scatter = (squares - sums * means).clip(0)
        variance = (scatter + scatter[piece]) / (sizes + sizes[piece] - 2).clip(1)[:, None]
        # A stray cell or two were cut off for being extreme, so more of their difference is put down to chance.
        errors = np.where((sizes < MIN_CELLS) != (sizes[piece] < MIN_CELLS), 3.5, 2.5)
        chance = np.sqrt(variance * (errors**2 * (1 / sizes + 1 / sizes[piece]))[:, None])
        gaps = _gap(abs(means - means[piece]) - chance)
        return np.where(standing & (np.arange(len(sizes)) != piece), gaps, np.inf)

    standing = np.ones(len(sizes), bool)
    gaps = np.array([gaps_from(piece) for piece in range(len(sizes))])
    while gaps.min() < limit:
        kept, gone = np.unravel_index(gaps.argmin(), gaps.shape)
        for totals in (sizes, sums, squares):
            totals[kept] += totals[gone]
        standing[gone] = False
        gaps[kept] = gaps[:, kept] = gaps_from(int(kept))
        gaps[gone] = gaps[:, gone] = np.inf
    return genes, (sums / sizes[:, None])[standing]


def _type_gap(known: np.ndarray) -> float:
    """How far apart two groups must be. That depends on tissue and depth, so the labelled types are the ruler."""
    if len(known) < 2:
        return TYPE_GAP
    return GAP_SHARE * float(np.median([np.sort(_gap(abs(known - one)))[1] for one in known[:RULER_TYPES]]))


def _gap(differences: np.ndarray) -> np.ndarray:
    """Each row's difference in mean log expression, over its two most different genes."""
    return np.partition(differences, -2)[:, -2:].mean(1)


def _markers(profiles: np.ndarray, code: int) -> np.ndarray:
    """Genes in order of their lead over the average and the highest of the other types and groups."""
    others = np.delete(profiles, code, axis=0)
    lead = profiles[code] - ((others.mean(0) + others.max(0)) / 2 if len(others) else 0)
    return np.argsort(-lead, kind="stable")[: (lead > 0).sum()]


def _mixed_types(cells: Cells, group: np.ndarray, types: np.ndarray) -> tuple[int, ...]:
    """The two types whose mix explains the group far better than any one type does, if there are such."""
    if len(types) < 2:
        return ()
    errors = (to_log(cells, types) - to_log(cells, group)) ** 2
    nearest = errors.sum(1).argmin()
    genes = np.argsort(-errors[nearest])[:MIX_GENES]
    shares = np.linspace(0.15, 0.7, 12)[:, None, None]
    mixes = to_log(cells, (1 - shares) * types[nearest, genes] + shares * types[:, genes])
    left = ((mixes - to_log(cells, group[genes])) ** 2).sum(2).min(0) / errors[nearest, genes].sum()
    return (nearest, left.argmin()) if left.min() < MIX_ERROR else ()


def _few_genes(own: float, usual: float) -> str:
    return f"may be poor cells: {own:,.0f} genes a cell, against {usual:,.0f} in the query" if own < usual / 2 else ""


def _much_mitochondrial(profile: np.ndarray, mitochondrial: np.ndarray) -> str:
    share = profile[mitochondrial].sum() / profile.sum()
    return f"may be poor cells: {share:.0%} of counts are mitochondrial" if share > 0.3 else ""


def _origin(samples: pd.Categorical, rows: np.ndarray) -> str:
    shares = pd.Series(samples[rows]).value_counts() / len(rows)
    if shares.empty or shares.iloc[0] < ONE_SAMPLE or np.mean(samples == shares.index[0]) ** len(rows) > 0.05:
        return ""
    return f"comes from one sample: {shares.iloc[0]:.0%} of its cells are from {shares.index[0]}"
