"""Groups of cells that are unlike the reference, described so that a person can name them."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..inputs.cells import Cells
from ..transfer.fields import DEFAULT_KEY, NOVEL, Fields
from .composition import samples_of
from .profiles import all_genes, at_most, group_means, thinned, to_log

COLUMNS = ["group", "size", "nearest_type", "novelty", "markers", "note", "cells"]
MIN_CELLS = 5
TREE_CELLS = 2000  # more cells join the group of the nearest of these
PROFILE_CELLS = 200
SEPARATION = 1.3  # the distance between two groups' centres, in radii, from which they are two
MIX_GENES = 100
MIX_ERROR = 0.25  # a mix of two types explains a group if it leaves this share of the best single type's error
ONE_SAMPLE = 0.9


def discover(
    query: AnnData, *, sample_key: str | None = None, n_genes: int = 8, key: str = DEFAULT_KEY
) -> pd.DataFrame:
    """Group the cells that are Unknown because they are unlike the reference.

    Cells that a person has named are left out, and so are groups of fewer than five. To take in more cells, lower
    the novelty line with `set_threshold`.

    Parameters
    ----------
    query
        An annotated query.
    sample_key
        The `obs` column of samples. By default the `batch_key` that `annotate` was given.
    n_genes
        How many markers to list.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    A row for each group, the largest first: its name (`group`), `size`, the known type that most of its cells are
    closest to (`nearest_type`), its median `novelty`, its `markers`, a `note` if it looks like doublets or poor cells
    or comes from one sample, and the positions of its `cells`, which `relabel` takes.
    """
    fields = Fields(query, key)
    samples, groups = samples_of(fields, sample_key), _groups(fields, np.flatnonzero(fields.reasons == NOVEL))
    if not groups:
        return pd.DataFrame(columns=COLUMNS)
    known = np.where(fields.rejections() < 0, fields.best, -1)
    types = np.flatnonzero(np.bincount(known[known >= 0], minlength=1) >= MIN_CELLS)
    codes = pd.Index(types).get_indexer(known)
    for code, rows in enumerate(groups, len(types)):
        codes[rows] = code
    cells = all_genes(query, key=key)
    profiles = group_means(cells, thinned(codes, PROFILE_CELLS), len(types) + len(groups), linear=True)
    table = []
    for number, rows in enumerate(groups):
        code = len(types) + number
        parents = _mixed_types(cells, profiles[code], profiles[: len(types)])
        notes = [
            parents and "may be doublets of {} and {}".format(*(fields.types[types[parent]] for parent in parents)),
            _quality(fields, cells, rows, profiles[code]),
            _origin(samples, rows),
        ]
        table.append(
            {
                "group": f"novel {number + 1}",
                "size": len(rows),
                "nearest_type": fields.types[np.bincount(fields.best[rows]).argmax()],
                "novelty": float(np.median(fields.novelty[rows])),
                "markers": cells.space.names[_markers(to_log(cells, profiles), code)[:n_genes]].tolist(),
                "note": "; ".join(filter(None, notes)),
                "cells": rows,
            }
        )
    return pd.DataFrame(table)


def _groups(fields: Fields, rows: np.ndarray) -> list[np.ndarray]:
    """Cuts Ward's tree of the cells wherever two branches lie well apart."""
    if len(rows) < MIN_CELLS:
        return []
    from scipy.cluster.hierarchy import linkage
    from scipy.cluster.vq import vq

    points = fields.components[at_most(rows, TREE_CELLS)]
    parts = [[np.array([leaf])] for leaf in range(len(points))]  # each node's cells, as one group or several
    for left, right in linkage(points, "ward")[:, :2].astype(int):
        parts.append(_merged(points, parts[left] + parts[right]))
    owner = np.empty(len(points), int)
    for number, members in enumerate(parts[-1]):
        owner[members] = number
    blocks = np.array_split(rows, len(rows) // TREE_CELLS + 1)
    owner = owner[np.concatenate([vq(fields.components[block], points)[0] for block in blocks])]
    groups = [rows[owner == number] for number, members in enumerate(parts[-1]) if len(members) >= MIN_CELLS]
    return sorted(groups, key=len, reverse=True)


def _merged(points: np.ndarray, groups: list[np.ndarray]) -> list[np.ndarray]:
    """Joins the closest two groups until all lie well apart."""
    while len(groups) > 1:
        centres = np.array([points[members].mean(0) for members in groups])
        sizes = np.array([len(members) for members in groups])
        scatter = np.array([points[members].var(0).sum() for members in groups]) * sizes
        squared = ((centres[:, None] - centres) ** 2).sum(2)
        spread = (scatter[:, None] + scatter) / (sizes[:, None] + sizes - 2).clip(1)
        # The centres of small groups lie apart by chance alone.
        gaps = squared / spread.clip(1e-12) - (1 / sizes[:, None] + 1 / sizes)
        gaps[np.maximum.outer(sizes, sizes) < MIN_CELLS] = 0 if len(groups) == 2 else np.inf
        np.fill_diagonal(gaps, np.inf)
        first, second = np.unravel_index(gaps.argmin(), gaps.shape)
        if gaps[first, second] > SEPARATION**2:
            break
        groups = [
            np.concatenate([groups[first], groups[second]]),
            *(g for n, g in enumerate(groups) if n not in (first, second)),
        ]
    return groups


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


def _quality(fields: Fields, cells: Cells, rows: np.ndarray, profile: np.ndarray) -> str:
    own, usual = np.median(fields.n_genes[rows]), np.median(fields.n_genes)
    if own < usual / 2:
        return f"may be poor cells: {own:,.0f} genes a cell, against {usual:,.0f} in the query"
    if cells.space.scaled:
        return ""
    mitochondrial = profile[pd.Index(cells.space.names).str.upper().str.startswith("MT-")].sum() / profile.sum()
    return f"may be poor cells: {mitochondrial:.0%} of counts are mitochondrial" if mitochondrial > 0.3 else ""


def _origin(samples: pd.Categorical, rows: np.ndarray) -> str:
    shares = pd.Series(samples[rows]).value_counts() / len(rows)
    if shares.empty or shares.iloc[0] < ONE_SAMPLE or np.mean(samples == shares.index[0]) ** len(rows) > 0.05:
        return ""
    return f"comes from one sample: {shares.iloc[0]:.0%} of its cells are from {shares.index[0]}"
