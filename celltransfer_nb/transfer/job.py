"""The checked inputs of one call, before anything is trained."""

from dataclasses import dataclass
from typing import Any

import torch
from anndata import AnnData
from torch import Tensor

from ..errors import InputError
from ..prepare.cells import Cells
from ..prepare.labels import read_groups, read_labels
from ..prepare.matrix.expression import select_expression
from ..prepare.notes import Note
from ..prepare.pairing import prepare, prepare_query
from .coverage import markers_left_out, model_coverage
from .models.model import Model
from .models.training import Reference

MAX_BATCHES = 1000


@dataclass(frozen=True)
class Job:
    source: Reference | Model
    query: Cells
    batches: Tensor | None
    notes: list[Note]  # on the query and the match; the source has its own


def plan(
    query: AnnData,
    source: AnnData | Model,
    *,
    label_key: str | None,
    batch_key: str | None,
    matrix: dict[str, Any],
    reference_matrix: dict[str, Any],
) -> Job:
    """Choose the matrices, match the genes and read the labels. Each `matrix` holds a side's `layer` and `scale`."""
    if isinstance(source, Model):
        cells, notes = prepare_query(select_expression(query, "query", **matrix), source.space)
        batches, batch_notes = read_batches(query, batch_key, "query")
        return Job(source, cells, batches, [*notes, *model_coverage(source, cells.present), *batch_notes])
    expression = select_expression(source, "reference", **reference_matrix)
    labels = read_labels(source, label_key)
    shared, cells, notes = prepare(expression, select_expression(query, "query", **matrix))
    # The column may be on one side only, but not on neither.
    on_reference = batch_key in source.obs.columns
    reference_batches, reference_notes = read_batches(source, batch_key if on_reference else None, "reference")
    on_query = batch_key in query.obs.columns or not on_reference
    batches, batch_notes = read_batches(query, batch_key if on_query else None, "query")
    reference = Reference(shared, labels, reference_batches, [*labels.notes, *reference_notes])
    return Job(reference, cells, batches, [*notes, *markers_left_out(shared, labels), *batch_notes])


def read_batches(adata: AnnData, key: str | None, side: str) -> tuple[Tensor | None, list[Note]]:
    """Each cell's batch, or None where there is only one. Cells with no value form a batch of their own."""
    if key is None:
        return None, []
    found, batches = torch.tensor(read_groups(adata, key, side).codes).unique(return_inverse=True)
    if len(found) > min(MAX_BATCHES, max(20, len(batches) // 2)):
        raise InputError(
            f"The {side}'s {key!r} has {len(found):,} different values for {len(batches):,} cells, so it does not hold "
            f"batches (the limit is {MAX_BATCHES:,}, and one per two cells). Name the column of donors or runs."
        )
    if len(found) == 1:
        return None, []
    return batches, [Note(side, "batches", f"The {len(found)} batches in {key!r} are evened out, type by type.")]
