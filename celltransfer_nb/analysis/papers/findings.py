"""Whether a paper's finding shows in your run. The tutorials let these answer, not their prose."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from ...prepare.groups import is_named, read_groups
from ...results.fields import Fields
from ...results.names import DEFAULT_KEY
from ..differential import TooFewCells, differential
from ..expression import all_genes, mean_expression
from ..groups import subsample

NEIGHBOURS = 10
MAPPED_CELLS = 3000


@dataclass(frozen=True, repr=False)
class Finding:
    """A claim, whether it showed, and the evidence. It prints as plain sentences."""

    claim: str
    shown: bool
    evidence: str
    table: pd.DataFrame | None = None  # of `differential`, where the groups could be tested
    groups: tuple[np.ndarray, ...] = ()

    def __repr__(self) -> str:
        verdict = f"{'Shows' if self.shown else 'Does not show'} in this run: {self.claim}"
        return "\n".join(textwrap.fill(line, 110) for line in [verdict, *self.evidence.splitlines()])


def mistaken_cells(
    query: AnnData,
    truth_key: str,
    *,
    actual: str,
    called: str,
    higher: Sequence[str] = (),
    lower: Sequence[str] = (),
    rejected: bool | None = False,
    key: str = DEFAULT_KEY,
) -> Finding:
    """Test whether the cells of one type that were taken for another differ from the rest in the expected genes.

    Parameters
    ----------
    query, truth_key
        An annotated query, and the `obs` column with its published labels.
    actual, called
        The published label, and the best guess. These cells are compared with those that were rightly labelled.
    higher, lower
        The genes that should be significantly higher, or lower, in the mistaken cells. All must be, for it to show.
    rejected
        Take the mistaken cells that are labelled (False), those that are Unknown (True), or both (None).
    key
        The `key_added` that `annotate` was given.
    """
    fields = Fields(query, key)
    guess, unknown = np.array(fields.types)[fields.best], fields.rejections() >= 0
    of_type = is_named(read_groups(query, truth_key), actual)
    mistaken = np.flatnonzero(of_type & (guess == called) & (rejected is None or unknown == rejected))
    right = np.flatnonzero(of_type & (guess == actual) & ~unknown)
    wanted = dict.fromkeys(higher, 1) | dict.fromkeys(lower, -1)
    changes = " and ".join(f"{word} {', '.join(genes)}" for word, genes in [("more", higher), ("less", lower)] if genes)
    which = f"rejected {actual}" if rejected else actual
    claim = f"{which} cells that were taken for {called} have {changes}."
    lines = [
        f"Of {of_type.sum():,} {actual} cells, such mistakes: {len(mistaken):,}; labelled rightly: {len(right):,}."
    ]
    lines += [f"{gene} is not among this query's genes." for gene in wanted if gene not in query.var_names]
    if len(mistaken) and len(right):
        lines += _levels(query, (mistaken, right), list(wanted), key)
    try:
        table = differential(query, mistaken, right, sample_key=False, key=key)
    except TooFewCells as error:
        return Finding(claim, False, "\n".join([*lines, str(error)]))
    rows = table[table["gene"].isin(list(wanted))]
    for row in rows.itertuples():
        direction = "higher" if row.score > 0 else "lower"
        verdict = f"significantly {direction}" if row.significant else f"{direction}, but not significantly"
        lines.append(f"{row.gene} is {verdict} (q = {row.q_value:.2g}, rank {row.Index + 1:,}).")
    lines += [
        f"Too few of these cells express {gene} to test it."
        for gene in query.var_names.intersection(list(wanted)).difference(rows["gene"])
    ]
    shown = (rows["significant"] & (rows["score"] * rows["gene"].map(wanted) > 0)).sum() == len(wanted)
    return Finding(claim, bool(shown), "\n".join([*lines, table.attrs["note"]]), table, (mistaken, right))


def _levels(query: AnnData, groups: tuple[np.ndarray, np.ndarray], genes: list[str], key: str) -> list[str]:
    """What the genes look like, which can be said of a single cell."""
    cells, codes = all_genes(query, key=key), np.full(query.n_obs, -1)
    codes[groups[0]], codes[groups[1]] = 0, 1
    means = pd.DataFrame(mean_expression(cells, codes, 2), columns=cells.space.names)
    levels = [f"{gene} {means[gene][0]:.1f} against {means[gene][1]:.1f}" for gene in genes if gene in means]
    return [f"Mean log expression, mistaken against right: {'; '.join(levels)}."] if levels else []


def among_markers(table: pd.DataFrame, cell_type: str, genes: Sequence[str]) -> Finding:
    """Whether all of `genes` are among the markers of `cell_type` in a table from `markers`."""
    ranks = table[table["type"] == cell_type].set_index("gene")["rank"]
    lines = [f"{gene} has rank {ranks[gene]}." if gene in ranks else f"{gene} is not among them." for gene in genes]
    if ranks.empty:
        return Finding(f"{', '.join(genes)} mark {cell_type} cells.", False, f"The table has no type {cell_type!r}.")
    claim = f"{', '.join(genes)} are among the {len(ranks)} most important genes of {cell_type} cells."
    return Finding(claim, all(gene in ranks for gene in genes), " ".join(lines))


def embedding_against_pca(query: AnnData, truth_key: str, batch_key: str, *, key: str = DEFAULT_KEY) -> Finding:
    """Whether more of a cell's neighbours are of its own type and from another batch in the embedding than in PCA."""
    from scipy.spatial.distance import cdist

    fields, rows = Fields(query, key), subsample(np.arange(query.n_obs), MAPPED_CELLS)
    types, batches = (read_groups(query, column).codes[rows] for column in (truth_key, batch_key))
    lines, mixed = [], []
    for name, points in {"PCA": fields.components[rows], "the embedding": fields.embedding[rows]}.items():
        near = cdist(points, points).argsort(1)[:, 1 : NEIGHBOURS + 1]
        alike = types[near] == types[:, None]
        mixed.append(np.mean(alike & (batches[near] != batches[:, None])))
        lines.append(
            f"In {name}, {alike.mean():.0%} of a cell's {NEIGHBOURS} nearest neighbours are of its type, "
            f"and {mixed[-1]:.0%} are of its type and from another batch."
        )
    if len(set(batches)) < 2:
        lines.append("The query has only one batch, so this cannot be tested.")
    claim = "the embedding brings a type's cells from different batches together better than PCA does."
    return Finding(claim, bool(mixed[1] > mixed[0]), "\n".join(lines))
