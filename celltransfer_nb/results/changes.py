"""The changes that a person can make to an annotated query."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from .columns import Columns
from .fields import Fields
from .history import Change, History
from .names import DEFAULT_KEY
from .outcome import decide
from .selection import positions
from .thresholds import Setting, checked_share, read_lines


def set_threshold(
    query: AnnData,
    outlier_fraction: Setting = None,
    *,
    min_confidence: Setting = None,
    novelty: float | None = None,
    level: str | None = None,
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
        Put the line here: a cell whose best guess has a lower probability is Unknown, or gets a parent's name.
        The default is 0.58, and 0.84 for a name that has a parent.
    novelty
        Cells with a higher novelty are Unknown. It starts at 0.5, and 1 turns the rule off.
    level
        Move only the lines of this level's names. By default, those of all levels.
    key
        The `key_added` that `annotate` was given.
    """
    fields = Fields(query, key)
    record, tree = fields.record, fields.tree
    thresholds, position = record.thresholds, tree.position_of(level)
    chosen = np.isin(np.arange(len(tree.names)), tree.codes[:, position]) | (level is None)
    if outlier_fraction is not None or min_confidence is not None:
        settings = (_only_for(chosen, tree.names, setting) for setting in (outlier_fraction, min_confidence))
        thresholds = thresholds.with_lines(*read_lines(tree.names, *settings))
    elif novelty is None:
        default = record.default_thresholds
        lines = np.where(chosen & ~default.by_fraction, default.confidence, np.nan)
        fractions = np.where(chosen & default.by_fraction, default.outlier_fraction, np.nan)
        thresholds = thresholds.with_lines(fractions, lines)
    if novelty is not None:
        thresholds = replace(thresholds, novelty=checked_share("novelty", novelty))
    fields.write(fields.history(), decide(fields.evidence, thresholds, tree))
    fields.record.with_thresholds(thresholds).store(query, key)


def _only_for(chosen: np.ndarray, names: list[str], setting: Setting) -> Setting:
    if setting is None or isinstance(setting, Mapping):
        return setting
    return {name: setting for name, is_chosen in zip(names, chosen, strict=True) if is_chosen}


def relabel(query: AnnData, cells: Any, label: str | None, *, level: str | None = None, key: str = DEFAULT_KEY) -> None:
    """Give cells a label that wins over the prediction, and stays with them.

    Parameters
    ----------
    query
        An annotated query, or several that were joined. It is changed in place.
    cells
        A mask, positions or barcodes. A mask that is a pandas Series is matched by barcode.
    label
        A type of the reference, a new name or "Unknown". None takes earlier corrections of these cells away.
        A name that differs from a known one only in letter case or spaces is that one.
    level
        Correct them at this level: cells that have the label there already keep their finer one.
    key
        The `key_added` that `annotate` was given.
    """
    columns, rows = Columns.of(query, key), positions(query, cells)
    if not len(rows):
        raise InputError("No cells are selected. Select the cells to relabel first.")
    if label is not None:
        label = columns.spelled(str(label))
        if not label:
            raise InputError("The label is empty. Name a type, or pass None to go back to the model's label.")
    if level is not None and label is not None:
        rows = _with_another_label(columns, rows, label, columns.tree.position_of(level))
    history = columns.history()
    if len(rows):
        history.add(rows, label)
    columns.write(history)


def _with_another_label(columns: Columns, rows: np.ndarray, label: str, level: int) -> np.ndarray:
    """All of `rows` but those whose label is a finer one than this level shows."""
    tree, labels = columns.tree, columns.labels[rows]
    finer = [name for name in labels.categories if name != label and tree.name_at(name, level) == label]
    return rows[~labels.isin(finer)]


def take_in_typed(columns: Columns) -> None:
    """Make corrections of the labels that were typed into `obs`. Its columns still take whatever they took before."""
    history, obs = columns.history(), columns.query.obs
    if history.column().equals(History(columns.column("history")).column()):
        return
    typed = {title: obs[title] for title in (columns.key, columns.name("manual")) if title in obs}
    columns.write(history)
    for title, before in typed.items():
        written = columns.query.obs[title]
        if isinstance(before.dtype, pd.CategoricalDtype):
            written = written.cat.add_categories(before.cat.categories.difference(written.cat.categories))
        else:
            written = written.astype(object)
        columns.query.obs[title] = written.array


def undo(query: AnnData, *, key: str = DEFAULT_KEY) -> tuple[str | None, np.ndarray] | None:
    """Take back the last correction or spread, even one from before the query was saved or joined.

    Parameters
    ----------
    query
        An annotated query, changed in place.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    The label that was taken back and the positions of its cells, or None if there was nothing to undo. After a
    spread of several labels, they are joined by commas.
    """
    change = take_back(query, key)
    if not change:
        return None
    labels = ", ".join(step.label for step, _ in change if step.label is not None)
    return labels or None, np.sort(np.concatenate([rows for _, rows in change]))


def take_back(query: AnnData, key: str) -> Change:
    """`undo`, giving all that `redo` needs."""
    columns = Columns.of(query, key)
    history = columns.history()
    if change := history.undo():
        columns.write(history)
    return change


def redo(query: AnnData, change: Change, key: str) -> None:
    columns = Columns.of(query, key)
    history = columns.history()
    history.repeat(change)
    columns.write(history)
