"""The changes that a person can make to an annotated query."""

from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData

from ..errors import InputError
from .columns import Columns
from .fields import Fields
from .names import DEFAULT_KEY
from .selection import positions
from .thresholds import Setting, checked_share, read_lines


def set_threshold(
    query: AnnData,
    outlier_fraction: Setting = None,
    *,
    min_confidence: Setting = None,
    novelty: float | None = None,
    key: str = DEFAULT_KEY,
) -> None:
    """Move the Unknown line, from the stored fields alone. Corrections are kept.

    Each type has one line on the confidence, which either of the first two arguments sets: with one number for every
    type, or with a mapping that changes only the types it names. With no argument, the lines go back to their default.

    Parameters
    ----------
    query
        An annotated query, changed in place.
    outlier_fraction
        Put the line where this share of held-out *reference* cells would be too unsure to label. The share of query
        cells can be quite different. The published forms of JIND and TripletCell go back to 0.05.
    min_confidence
        Put the line here: a cell whose best guess has a lower probability is Unknown. The default is 0.58.
    novelty
        Cells with a higher novelty are Unknown. It starts at 0.5, and 1 turns the rule off.
    key
        The `key_added` that `annotate` was given.
    """
    fields = Fields(query, key)
    record, thresholds = fields.record, fields.thresholds
    if outlier_fraction is not None or min_confidence is not None:
        thresholds = thresholds.with_lines(*read_lines(fields.types, outlier_fraction, min_confidence))
    elif novelty is None:
        thresholds = replace(record.default_thresholds, novelty=thresholds.novelty)
    if novelty is not None:
        thresholds = replace(thresholds, novelty=checked_share("novelty", novelty))
    rejections = thresholds.rejections(
        fields.best, fields.confidence, fields.novelty, doublet=fields.doublets.codes >= 0, empty=fields.empty
    )
    fields.write(fields.history(), rejections)
    fields.record.with_thresholds(thresholds).store(query, key)


def relabel(query: AnnData, cells: Any, label: str | None, *, key: str = DEFAULT_KEY) -> None:
    """Give cells a label that wins over the prediction, and stays with them.

    Parameters
    ----------
    query
        An annotated query, or several that were joined. It is changed in place.
    cells
        A mask, positions or barcodes. A mask that is a pandas Series is matched by barcode.
    label
        A type of the reference, a new name or "Unknown". None takes earlier corrections of these cells away.
    key
        The `key_added` that `annotate` was given.
    """
    columns, rows = Columns.of(query, key), positions(query, cells)
    if not len(rows):
        raise InputError("No cells are selected. Select the cells to relabel first.")
    if label is not None:
        label = str(label) if str(label) in columns.categories else str(label).strip()
        if not label:
            raise InputError("The label is empty. Name a type, or pass None to go back to the model's label.")
    history = columns.history()
    history.add(rows, label)
    columns.write(history)


def undo(query: AnnData, *, key: str = DEFAULT_KEY) -> tuple[str | None, np.ndarray] | None:
    """Take back the last correction, even one from before the query was saved or joined.

    Parameters
    ----------
    query
        An annotated query, changed in place.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    The label that was taken back and the positions of its cells, or None if there was nothing to undo.
    """
    columns = Columns.of(query, key)
    history = columns.history()
    undone = history.undo()
    if undone is not None:
        columns.write(history)
    return undone
