"""What a run leaves in the query besides each cell's answers."""

import hashlib
from typing import Any

import numpy as np

from ..prepare.cells import Cells
from ..prepare.notes import Note
from ..results.record import Record, ReferenceCells
from ..results.thresholds import Thresholds
from .models.model import Model


def first_thresholds(model: Model, min_genes: int, lines: tuple[np.ndarray, np.ndarray]) -> Thresholds:
    """The `lines` that were asked for override the default, and the thresholds that a paper sets by hand."""
    default = Thresholds.default(model.quantiles.numpy().copy(), min_genes, published=model.scorer.published)
    by_hand = model.fixed_thresholds.double().numpy()
    return default.with_lines(np.full(len(by_hand), np.nan), by_hand).with_lines(*lines)


def new_record(
    model: Model, params: dict[str, Any], thresholds: Thresholds, notes: list[Note], *, stopped: bool
) -> Record:
    reference = ReferenceCells(*(array.numpy().copy() for array in (*model.landmarks, model.type_sizes)))
    return Record.new(
        model_id=_digest(np.array(model.types), reference.embedding, thresholds.quantiles),
        types=model.types,
        colors=model.colors,
        params=model.params | params,
        thresholds=thresholds,
        notes=notes,
        genes=model.genes[model.important.numpy()],
        reference=reference,
        stopped=stopped,
    )


def origin_of(query: Cells) -> str:
    """A name for a sample that is the same under any model: a digest of which genes some of its cells express."""
    rows, genes = query.expression.rows.sample.nonzero()
    return _digest(np.array(query.n_cells), np.sort(rows.astype(np.int64) << 32 | genes))


def _digest(*arrays: np.ndarray) -> str:
    # The letter keeps a spreadsheet from reading it as a number.
    return "x" + hashlib.blake2b(b"".join(array.tobytes() for array in arrays), digest_size=5).hexdigest()
