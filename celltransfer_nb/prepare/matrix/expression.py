"""Choosing the best matrix of an AnnData: X, a layer or .raw."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from anndata import AnnData

from ...errors import InputError
from ..lazy import in_memory, x_of
from ..notes import Note, some
from .examining import examine
from .rows import as_sparse
from .source import Expression

__all__ = ["Expression", "select_expression"]

_COUNTS_LAYER = re.compile(r"(raw|umi|rna)?[._ -]?(counts?|umis?|raw)([._ -]?(raw|rna))?", re.IGNORECASE)
_PARTIAL_LAYER = re.compile(r"splic|ambig|veloc|nascent|mature|^M[su]$|fit_|ambient|mask|weight", re.IGNORECASE)


def select_expression(
    adata: AnnData, side: str, *, layer: str | None = None, scale: str | float | None = None
) -> Expression:
    """The matrix with the most genes that is not scaled, counts before other scales. `layer` and `scale` override."""
    if not isinstance(adata, AnnData):
        raise InputError(f"The {side} must be an AnnData, not {type(adata).__name__}. ct.read(path) opens a file.")
    if not adata.n_obs:
        raise InputError(f"The {side} has no cells. Check the filter or the file that it came from.")
    scale = None if scale == "auto" else scale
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
            found = examine(adata, side, where, matrix, in_memory(holder.var), scale)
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
