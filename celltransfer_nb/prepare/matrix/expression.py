"""Choosing the best matrix of an AnnData: X, a layer or .raw."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ...errors import InputError
from ..genes.names import Genes, read_genes
from ..lazy import in_memory, x_of
from ..notes import Note, some
from .rows import Block, Rows, as_sparse
from .scales import Scale, recognise
from .unscaling import Restore, has_unit_variance, undo_pseudocount, undo_scaling

_COUNTS_LAYER = re.compile(r"(raw|umi|rna)?[._ -]?(counts?|umis?|raw)([._ -]?(raw|rna))?", re.IGNORECASE)
_PARTIAL_LAYER = re.compile(r"splic|ambig|veloc|nascent|mature|^M[su]$|fit_|ambient|mask|weight", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Expression:
    """One side's matrix, with its genes and its scale."""

    side: str
    where: str
    rows: Rows
    cell_names: pd.Index
    feature_names: pd.Index
    genes: Genes
    scale: Scale
    more_notes: list[Note]
    has_repeated_entries: bool = False
    restore: Restore | None = None
    # The same cells in the other form (scaled if this is not, and the reverse), for a partner that needs it.
    counterparts: list["Expression"] = field(default_factory=list)

    @property
    def n_cells(self) -> int:
        return self.rows.n_rows

    @property
    def scaled(self) -> bool:
        return self.scale.kind == "scaled"

    @property
    def notes(self) -> list[Note]:
        size = f"{self.n_cells:,} cells by {len(self.genes):,} genes"
        return [
            Note(self.side, "matrix", f"Used {self.where}: {size}."),
            Note(self.side, "scale", f"Read as {self.scale}."),
            *self.more_notes,
        ]

    def extremes(self, block: Block, rows: range | np.ndarray) -> tuple[float, float]:
        """The lowest and highest value of these raw rows. Raises InputError at the first that is not a number."""
        values = block if isinstance(block, np.ndarray) else block.data
        low, high = _range_of(values)
        if not math.isfinite(low + high):
            self.refuse(
                block, rows, ~np.isfinite(values), "NaN or infinite", "Replace them, or drop those cells or genes."
            )
        return low, high

    def refuse(self, block: Block, rows: range | np.ndarray, wrong: np.ndarray, what: str, remedy: str) -> None:
        first = int(wrong.argmax())
        if isinstance(block, np.ndarray):
            row, column = divmod(first, block.shape[1])
        else:
            row, column = int(np.searchsorted(block.indptr, first, "right")) - 1, block.indices[first]
        raise InputError(
            f"The {self.side}'s {self.where} has {what} values, such as {block[row, column]} in cell "
            f"{str(self.cell_names[rows[row]])!r} (row {rows[row]}), gene {str(self.feature_names[column])!r}. {remedy}"
        )


def select_expression(
    adata: AnnData, side: str, *, layer: str | None = None, scale: str | float | None = None
) -> Expression:
    """The matrix with the most genes that is not scaled, counts before other scales. `layer` and `scale` override."""
    if not isinstance(adata, AnnData):
        raise InputError(f"The {side} must be an AnnData, not {type(adata).__name__}. ct.read(path) opens a file.")
    if not adata.n_obs:
        raise InputError(f"The {side} has no cells. Check the filter or the file that it came from.")
    best: Expression | None = None
    empty: list[Expression] = []
    faults: list[InputError] = []
    scaled: list[Expression] = []
    for where, holder, name, last_resort in _candidates(adata, side, layer):
        if (best and last_resort) or (scale is not None and (best or scaled or faults)):
            continue
        if best and best.scale.kind == "counts" and holder.shape[1] <= best.rows.n_columns:
            continue
        matrix = holder.layers[name] if name is not None else x_of(holder)
        if matrix is None or not matrix.shape[1]:
            continue
        try:
            found = _examine(adata, side, where, matrix, in_memory(holder.var), scale)
        except InputError as fault:  # no reason to stop if another matrix will do: scaling a silent gene gives NaN
            faults.append(fault)
            continue
        if not _has_values(found):
            empty.append(found)
        elif found.scaled:
            scaled.append(found)
        elif not best or _merit(found) > _merit(best):
            best = found
    if best:
        skipped = [Note(side, "matrix", f"Passed over another matrix. {fault}") for fault in faults]
        return replace(best, counterparts=scaled[:1], more_notes=[*skipped, *best.more_notes])
    if faults:
        raise faults[0]
    for found in scaled:
        # Scaling centres each side on its own mix of types, so it is undone even if the other side is scaled too.
        if found.counterparts:
            return replace(found.counterparts[0], counterparts=[found])
    if scaled or empty:
        return [*scaled, *empty][0]
    raise InputError(f"The {side} holds no expression values: X, layers and .raw are empty or have no genes.")


def _merit(expression: Expression) -> tuple[int, bool]:
    return len(expression.genes), expression.scale.kind == "counts"


def _has_values(expression: Expression) -> bool:
    return bool(as_sparse(expression.rows.sample).data.any())


def _candidates(adata: AnnData, side: str, layer: str | None) -> Iterator[tuple[str, Any, str | None, bool]]:
    """Where to look, in order: a description, the holder, the layer's name, and whether it is a last resort."""
    names = sorted(name for name in adata.layers if name is not None)
    whole = {"X": ("X", adata, None, False)}
    if adata.raw is not None:
        whole["raw"] = (".raw", adata.raw, None, False)
    layers = {name: (f"layers[{name!r}]", adata, name, not _COUNTS_LAYER.fullmatch(name)) for name in names}
    if layer is None:
        yield whole["X"]
        yield from (entry for entry in layers.values() if not entry[3])
        yield from (entry for name, entry in whole.items() if name != "X")
        others = [name for name in names if layers[name][3] and not _PARTIAL_LAYER.search(name)]
        yield from (layers[name] for name in sorted(others, key=lambda name: "count" not in name.lower()))
    elif entry := layers.get(layer) or whole.get(str(layer).removeprefix(".")):
        yield entry
    else:
        raise InputError(f"The {side} has no layer {layer!r}. It has {some([*whole, *names], 12)}.")


def _examine(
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
        return recognise(values, _range_of(values.data), given=given, noted_base=noted_base)

    scale = recognise(sample, extremes, given=given, noted_base=noted_base)
    if scale.kind != "counts" and len(genes) < rows.n_columns:  # antibodies are often normalised apart from the genes
        scale = scale_of(sample)
    found = replace(found, scale=scale)
    if given is not None or scale.kind == "counts":
        return found
    if restore := undo_pseudocount(sample):
        return replace(found, scale=scale_of(restore(sample)), restore=restore)
    if restore := undo_scaling(sample, var, centred=found.scaled):
        where = f"{where}, unscaled with var['mean'] and var['std']"
        undone = replace(found, where=where, scale=scale_of(restore(sample)), restore=restore)
        return replace(found, counterparts=[undone]) if found.scaled else undone
    if not scale.proven and has_unit_variance(sample, rows):
        return replace(found, scale=Scale("scaled", "every gene has a variance of 1"))
    return found


def _range_of(values: np.ndarray) -> tuple[float, float]:
    return float(values.min(initial=0)), float(values.max(initial=0))
