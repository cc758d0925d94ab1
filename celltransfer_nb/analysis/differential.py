"""The genes that differ between two groups of cells."""

from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..errors import InputError
from ..io.study import study_of
from ..prepare.cells import Cells
from ..prepare.groups import read_groups
from ..results.names import DEFAULT_KEY
from ..results.selection import group_positions, is_text, positions
from ..results.thresholds import checked_share
from .expression import all_genes, mean_expression, read_blocks, to_log
from .groups import subsample

MIN_CELLS = 3
FEW_CELLS = 10
EXPLORATORY = (
    "P-values over cells are exploratory: cells of one sample are not independent, and the groups may have been "
    "chosen by their expression."
)


class TooFewCells(InputError):
    """A group is too small to test."""


def differential(
    adata: AnnData,
    group_a: Any,
    group_b: Any = None,
    *,
    groupby: str | None = None,
    sample_key: str | Literal[False] | None = None,
    fdr: float = 0.05,
    n_splits: int = 20,
    max_cells: int = 5000,
    layer: str | None = None,
    scale: Any = None,
    seed: int = 0,
    key: str = DEFAULT_KEY,
) -> pd.DataFrame:
    """Test every gene for a difference between two groups of cells.

    Parameters
    ----------
    adata
        Any cells, annotated or not.
    group_a, group_b
        Each a mask, positions, barcodes, or one or more names in `groupby`. Without `group_b`, all other cells.
        A group of fewer than three cells is an error.
    groupby
        The `obs` column in which the groups are named. By default, the labels that `annotate` wrote.
    sample_key
        An `obs` column of samples or donors. Each sample's cells are then pooled (pseudobulk) and the samples are
        tested, in pairs where most have cells of both groups. By default, those of a study that `read` joined, if each
        group has two. Otherwise, or with False, p-values are over cells, and exploratory.
    fdr
        The false discovery rate up to which a gene is significant.
    n_splits
        The control for a test over cells: how often to repeat it on random groups of the same sizes.
    max_cells
        A larger group is represented by a random sample of this size in a test over cells.
    layer, scale
        As for `annotate`; by default, what `annotate` was given.
    seed
        For the random splits and samples.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    A row for each gene that at least three of the cells express, the smallest p-value first: `gene`,
    `log2_fold_change` (a over b; missing for scaled values), `score` (z or t, positive where a is higher), `p_value`,
    `q_value`, `significant`, and each group's mean log expression (`mean_a`, `mean_b`) and share of cells that
    express the gene (`share_a`, `share_b`). `attrs["note"]` says how far to trust the table, and
    `attrs["random_splits"]` has the number of significant genes in each random split.
    """
    checked_share("fdr", fdr)
    a, b = two_groups(adata, group_a, group_b, groupby=groupby, key=key)
    cells = all_genes(adata, layer=layer, scale=scale, key=key)
    table = None
    if sample_key:
        table = _test_samples(cells, (a, b), read_groups(adata, sample_key))
    elif sample_key is None and (study := study_of(adata)):
        with suppress(TooFewCells):
            table = _test_samples(cells, (a, b), read_groups(adata, study.sample_key))
    if table is None:
        table = _test_cells(cells, (subsample(a, max_cells, seed), subsample(b, max_cells, seed)), fdr, n_splits, seed)
        if max(len(a), len(b)) > max_cells:
            table.attrs["note"] += f" At most {max_cells:,} random cells of a group were used."
    table.insert(4, "q_value", _q_values(table["p_value"].to_numpy()))
    table.insert(5, "significant", table["q_value"] <= fdr)
    found = f"{table['significant'].sum():,} of {len(table):,} genes differ at a false discovery rate of {fdr:g}"
    table.attrs["note"] = f"{found}, between {len(a):,} and {len(b):,} cells. {table.attrs['note']}"
    return table.iloc[np.lexsort((-table["score"].abs(), table["p_value"]))].reset_index(drop=True)


def two_groups(
    adata: AnnData, group_a: Any, group_b: Any = None, *, groupby: str | None = None, key: str = DEFAULT_KEY
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of two groups that can be tested, from the forms that `differential` takes."""

    def find(group: Any) -> np.ndarray:
        if groupby is not None or (key in adata.obs and is_text(group)):
            return group_positions(adata, group, groupby or key, fewest_cells=MIN_CELLS)
        if isinstance(group, str) and group not in adata.obs_names:
            raise InputError(f"No cell is named {group!r}. For a group's name, pass its column as groupby.")
        return positions(adata, group)

    a = find(group_a)
    b = np.delete(np.arange(adata.n_obs), a) if group_b is None else find(group_b)
    if min(len(a), len(b)) < MIN_CELLS:
        raise TooFewCells(
            f"A group is too small to test: they have {len(a):,} and {len(b):,} cells, and need {MIN_CELLS} each."
        )
    if both := len(np.intersect1d(a, b, assume_unique=True)):
        raise InputError(f"{both:,} cells are in both groups. Leave them out of one.")
    return a, b


def _test_cells(
    cells: Cells, groups: tuple[np.ndarray, np.ndarray], fdr: float, n_splits: int, seed: int
) -> pd.DataFrame:
    from .gene_tests import TwoPartTest

    parts = [[values for _, values in read_blocks(cells, rows)] for rows in groups]
    table = _describe(cells, parts)
    values = sparse.vstack(parts[0] + parts[1], format="csr").tocsc()
    del parts
    test, in_a = TwoPartTest(values), np.arange(values.shape[0]) < len(groups[0])
    z, p = test(in_a)
    table["score"], table["p_value"] = z[table.index], p[table.index]
    rng = np.random.default_rng(seed)
    splits = [int((_q_values(test(rng.permutation(in_a))[1][table.index]) <= fdr).sum()) for _ in range(n_splits)]
    note = EXPLORATORY
    if splits:
        most = f"at most {max(splits):,} genes" if max(splits) else "no gene"
        note += f" In {n_splits} random splits of the same sizes, {most} differed."
    if min(map(len, groups)) < FEW_CELLS:
        note += (
            f" With fewer than {FEW_CELLS} cells in a group, the test is too small to find any but large differences."
        )
    table.attrs = {"note": note, "random_splits": splits}
    return table


def _test_samples(cells: Cells, groups: tuple[np.ndarray, np.ndarray], samples: pd.Categorical) -> pd.DataFrame:
    from .gene_tests import moderated_t

    n_samples, codes = len(samples.categories), np.full(len(samples), -1)
    for side, rows in enumerate(groups):
        codes[rows] = np.where(samples.codes[rows] >= 0, samples.codes[rows].astype(int) + side * n_samples, -1)
    usable = np.bincount(codes[codes >= 0], minlength=2 * n_samples).reshape(2, -1) >= MIN_CELLS
    n_a, n_b = usable.sum(1)
    if min(n_a, n_b) < 2:
        raise TooFewCells(
            f"A group is too small to test by sample: they have {n_a} and {n_b} samples with at least {MIN_CELLS} "
            "cells, and need 2 each. Without sample_key, cells are tested instead."
        )
    paired = usable.all(0).sum() >= max(2, usable.any(0).sum() / 2)
    if paired:
        usable[:] = usable.all(0)
    table = _describe(cells, [(values for _, values in read_blocks(cells, rows)) for rows in groups])
    pooled = to_log(cells, mean_expression(cells, codes, 2 * n_samples, linear=True)[:, table.index])
    table["score"], table["p_value"] = moderated_t(pooled[:n_samples][usable[0]], pooled[n_samples:][usable[1]], paired)
    design = f"{usable[0].sum()} samples that have both groups, in pairs" if paired else f"{n_a} against {n_b} samples"
    table.attrs = {"note": f"Each sample's cells were pooled, and the test is over {design}.", "random_splits": []}
    return table


def _q_values(p: np.ndarray) -> np.ndarray:
    from scipy.stats import false_discovery_control  # slow to import, so the explorer opens without it

    return false_discovery_control(p)


def _describe(cells: Cells, groups: list) -> pd.DataFrame:
    """The genes that are worth testing, indexed by column, from each group's blocks of values."""
    n_genes = len(cells.space.names)
    sizes, sums, detected = np.zeros((2, 1)), np.zeros((2, n_genes)), np.zeros((2, n_genes))
    for side, blocks in enumerate(groups):
        for values in blocks:
            sizes[side] += values.shape[0]
            sums[side] += values.sum(0)
            detected[side] += np.bincount(values.indices[values.data > 0], minlength=n_genes)
    means, shares = sums / sizes, detected / sizes
    # The floor is a hundredth of a count per 10,000, so that a gene which one group lacks has a finite change.
    change = np.nan if cells.space.scaled else np.subtract(*np.log2(np.expm1(means) + 0.01))
    table = pd.DataFrame({"gene": cells.space.names, "log2_fold_change": change, "score": 0.0, "p_value": 1.0})
    table = table.assign(mean_a=means[0], mean_b=means[1], share_a=shares[0], share_b=shares[1])
    return table[detected.sum(0) >= MIN_CELLS].copy()
