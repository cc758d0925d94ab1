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

from ..errors import InputError
from .genes import Genes, read_genes
from .notes import Note, some
from .scales import ROUNDING, Scale, recognise
from .storage import Block, Rows, as_sparse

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
    gene_notes: list[Note]
    has_repeated_entries: bool = False
    # Per feature, a factor and an offset that lead back to log1p values.
    restore: tuple[np.ndarray, np.ndarray] | None = None
    # The same cells on the other footing (scaled if this is not, and the reverse), for a partner that needs it.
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
            *self.gene_notes,
        ]

    def extremes(self, block: Block, rows: range | np.ndarray) -> tuple[float, float]:
        """The lowest and highest value of these raw rows. Raises InputError at the first that is not a number."""
        values = block if isinstance(block, np.ndarray) else block.data
        low, high = (float(values.min(initial=0)), float(values.max(initial=0)))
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


def in_memory(table: Any) -> pd.DataFrame:
    """obs or var as a DataFrame; anndata's lazy readers give a stand-in."""
    return table if isinstance(table, pd.DataFrame) else table.to_memory()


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
    scaled: list[Expression] = []
    for where, holder, name, last_resort in _candidates(adata, side, layer):
        if (best and last_resort) or (scale is not None and (best or scaled)):
            continue
        if best and best.scale.kind == "counts" and holder.shape[1] <= best.rows.n_columns:
            continue
        matrix = holder.layers[name] if name is not None else _x_of(holder)
        if matrix is None or not matrix.shape[1]:
            continue
        try:
            found = _examine(adata, side, where, matrix, in_memory(holder.var), scale)
        except InputError:
            if best:  # a fault in a matrix that is not needed is no reason to stop
                continue
            raise
        if not _has_values(found):
            empty.append(found)
        elif found.scaled:
            scaled.append(found)
        elif not best or _merit(found) > _merit(best):
            best = found
    if best:
        return replace(best, counterparts=scaled[:1])
    if scaled or empty:
        return [*scaled, *empty][0]
    raise InputError(f"The {side} holds no expression values: X, layers and .raw are empty or have no genes.")


def _merit(expression: Expression) -> tuple[int, bool]:
    return len(expression.genes), expression.scale.kind == "counts"


def _has_values(expression: Expression) -> bool:
    return bool(as_sparse(expression.rows.sample).data.any())


def _x_of(holder: Any) -> Any:
    try:
        return holder.X
    except (KeyError, AttributeError):  # a backed file with no X
        return None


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

    def read_as(values: Any, extremes: tuple[float, float] | None = None) -> Scale:
        scale = None
        if extremes:
            scale = recognise(values, extremes, given=given, noted_base=noted_base)
        if not scale or (len(genes) < rows.n_columns and given is None and scale.kind != "counts"):
            # Antibodies are often normalised apart from the genes.
            values = values[:, genes.columns]
            own = (float(values.data.min(initial=0)), float(values.data.max(initial=0)))
            scale = recognise(values, own, given=given, noted_base=noted_base)
        return scale

    found = replace(found, scale=read_as(sample, extremes))
    if given is not None or found.scale.kind == "counts":
        return found
    if floor := _floor(sample):
        restore = np.ones(rows.n_columns, np.float32), np.full(rows.n_columns, -floor, np.float32)
        return replace(found, scale=read_as(restored(sample, restore)), restore=restore)
    if restore := _scaling(sample, var, centred=found.scaled):
        scale = read_as(restored(sample, restore))
        undone = replace(
            found, where=f"{where}, unscaled with var['mean'] and var['std']", scale=scale, restore=restore
        )
        if not found.scaled:
            return undone
        return replace(found, counterparts=[undone])
    return found


def _floor(sample: Any) -> float:
    """What stands for zero in log(x + c), where c is not 1; subtracting it gives log1p(x / c)."""
    if sample.nnz < 0.9 * np.prod(sample.shape):
        return 0.0
    low = sample.data.min()
    return float(low) if np.mean(sample.data == low) > 0.2 else 0.0


def _scaling(sample: Any, var: pd.DataFrame, *, centred: bool) -> tuple[np.ndarray, np.ndarray] | None:
    """What undoes scanpy's `scale`, if var still holds its figures and they fit this matrix."""
    if not all(key in var and pd.api.types.is_float_dtype(var[key]) for key in ("mean", "std")):
        return None
    mean, std = (var[key].to_numpy(np.float32) for key in ("mean", "std"))
    if centred:
        values = sample.toarray() * std + mean
        fits = values.min() > -10 * ROUNDING and np.mean(abs(values) < 10 * ROUNDING) > 0.05
        return (std, mean) if fits else None
    # Without centring the values look like any others, but their means are the recorded ones over std.
    totals = sample.sum(axis=0) / sample.shape[0]
    fits = abs(totals * std - mean).sum() < 0.7 * abs(totals - mean).sum()
    return (std, np.zeros_like(mean)) if fits else None


def restored(block: Block, restore: tuple[np.ndarray, np.ndarray]) -> sparse.csr_array:
    values = (block if isinstance(block, np.ndarray) else block.toarray()) * restore[0] + restore[1]
    return as_sparse(np.where(values < 10 * ROUNDING, 0, values))
