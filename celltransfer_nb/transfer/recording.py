"""What a run leaves in the query besides each cell's answers."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ..prepare.cells import Cells
from ..prepare.notes import Note
from ..results.record import Record, ReferenceCells
from ..results.thresholds import Thresholds
from .models.classifier import Classifier
from .models.model import Model


def first_thresholds(model: Model, min_genes: int, lines: tuple[np.ndarray, np.ndarray]) -> Thresholds:
    """Each overrides the last: the default, what a paper sets by hand, what the model carries, and `lines`."""
    tree = model.tree
    default = Thresholds.default(model.quantiles.numpy().copy(), min_genes, tree, published=model.scorer.published)
    by_hand = np.full(len(tree.names), np.nan)
    by_hand[: len(tree.types)] = _of_each_type(model, lambda classifier: classifier.fixed_thresholds.double().numpy())
    default = default.with_lines(np.full(len(by_hand), np.nan), by_hand)
    return model.thresholds.set_in(default, tree.names).with_lines(*lines)


def new_record(
    model: Model, params: dict[str, Any], thresholds: Thresholds, notes: list[Note], *, stopped: bool
) -> Record:
    reference = _reference_cells(model)
    return Record.new(
        model_id=_digest(np.array(model.tree.paths), reference.embedding, thresholds.quantiles),
        tree=model.tree,
        colors=model.colors,
        params=model.params | params,
        thresholds=thresholds,
        notes=notes,
        genes=_of_each_type(model, lambda classifier: classifier.genes[classifier.important.numpy()]),
        reference=reference,
        stopped=stopped,
        lead=model.lead_name,
        matches=model.matches,
    )


def _reference_cells(model: Model) -> ReferenceCells:
    positions, sizes = model.tree.positions, np.zeros(len(model.tree.names), np.int64)
    for classifier in model.classifiers.values():
        sizes[[positions[name] for name in classifier.types]] += classifier.type_sizes.numpy()
    embedding, types, rows = (array.numpy().copy() for array in model.lead.landmarks)
    codes = np.array([positions[name] for name in model.lead.types])[types]
    return ReferenceCells(embedding, codes, rows, sizes[: len(model.types)])


def _of_each_type(model: Model, rows_of: Callable[[Classifier], np.ndarray]) -> np.ndarray:
    """Each type's row, from the classifier that speaks for it."""
    rows = {one: dict(zip(one.types, rows_of(one), strict=True)) for one in model.classifiers.values()}
    return np.array([rows[model.classifier_of(name)][name] for name in model.types])


def origin_of(query: Cells) -> str:
    """A name for a sample that is the same under any model: a digest of which genes some of its cells express."""
    rows, genes = query.expression.rows.sample.nonzero()
    return _digest(np.array(query.n_cells), np.sort(rows.astype(np.int64) << 32 | genes))


def _digest(*arrays: np.ndarray) -> str:
    # The letter keeps a spreadsheet from reading it as a number.
    return "x" + hashlib.blake2b(b"".join(array.tobytes() for array in arrays), digest_size=5).hexdigest()
