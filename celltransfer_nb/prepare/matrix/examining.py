"""Finding out what one matrix holds: its genes, its scale and its flaws."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ...errors import InputError
from ..genes.names import read_genes
from ..notes import Note
from .mending import Unsound, mended
from .mixtures import witnesses
from .rows import Rows, as_sparse, range_of, tidied
from .scales import Scale, recognise
from .source import Expression
from .unscaling import has_unit_variance, undo_pseudocount, undo_scaling


def examine(
    adata: AnnData, side: str, where: str, matrix: Any, var: pd.DataFrame, given: str | float | None
) -> Expression:
    rows = Rows(matrix.to_numpy() if isinstance(matrix, pd.DataFrame) else matrix)
    if np.dtype(rows.matrix.dtype).kind not in "buif":
        raise InputError(f"The {side}'s {where} holds {rows.matrix.dtype} values, not numbers. Convert it to float32.")
    genes, notes = read_genes(var, side)
    found = Expression(side, where, rows, adata.obs_names, var.index, genes, Scale("linear", ""), notes)
    # In memory every value is checked now, so that a fault stops the job before it trains.
    checked = (
        (rows.read(range(rows.n_rows)), range(rows.n_rows)) if rows.in_memory else (rows.sample, rows.sampled_rows)
    )
    extremes = found.extremes(*checked)
    sample = as_sparse(rows.sample).copy()
    n_stored = sample.nnz
    sample.sum_duplicates()
    found = replace(found, has_repeated_entries=sample.nnz < n_stored)
    sample.eliminate_zeros()
    noted = adata.uns.get("log1p")
    noted_base = float(noted.get("base") or math.e) if isinstance(noted, dict) else None

    def scale_of(values: sparse.csr_array) -> Scale:
        values = values[:, genes.columns]
        return recognise(values, range_of(values.data), given=given, noted_base=noted_base)

    scale = recognise(sample, extremes, given=given, noted_base=noted_base)
    if scale.kind != "counts" and len(genes) < rows.n_columns:  # antibodies are often normalised apart from the genes
        scale = scale_of(sample)
    found = replace(found, scale=scale)
    if given is not None:
        return found
    if scale.kind == "counts":
        return _made_sound(found, sample, noted_base)
    if restore := undo_pseudocount(sample):
        return _made_sound(replace(found, scale=scale_of(restore(sample)), restore=restore), sample, noted_base)
    if restore := undo_scaling(sample, var, centred=found.scaled):
        where = f"{where}, unscaled with var['mean'] and var['std']"
        undone = replace(found, where=where, scale=scale_of(restore(sample)), restore=restore)
        undone = _made_sound(undone, sample, noted_base)
        return replace(found, counterparts=[undone]) if found.scaled else undone
    if not scale.proven and has_unit_variance(sample, rows):
        return replace(found, scale=Scale("scaled", "every gene has a variance of 1"))
    return _made_sound(found, sample, noted_base)


def _made_sound(found: Expression, sample: sparse.csr_array, noted_base: float | None) -> Expression:
    """With any flaw of its values mended. Raises InputError for one that cannot be."""
    if found.scaled:
        return found
    rows = found.rows
    if found.restore:
        sample = found.restore(sample)
    elif rows.in_memory:  # a few cells on another scale need not be in the sample
        whole, fractional = witnesses(rows.read(range(rows.n_rows)))
        if len(whole) and len(fractional):
            sample = tidied(rows.read(np.union1d(rows.sampled_rows, np.r_[whole, fractional])))
    try:
        scale, mend, message = mended(sample, found.genes.columns, found.scale, noted_base)
    except Unsound as flaw:
        argument = "reference_scale" if found.side == "reference" else "scale"
        raise InputError(
            f"The {found.side}'s {found.where} holds {flaw}. Labels from these would often be wrong. "
            f"Supply the counts, or values that were normalised and logged once, in X, a layer or .raw. "
            f"To use the values as they are, say what they are with {argument}=."
        ) from None
    if mend:
        return replace(
            found, scale=scale, mend=mend, more_notes=[*found.more_notes, Note(found.side, "scale", message)]
        )
    return replace(found, is_scale_sampled=not rows.in_memory and scale.kind in ("counts", "log"))
