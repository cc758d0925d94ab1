"""The columns that a query of format 1 lacks, worked out from what it has."""

import json
from collections.abc import Callable

import numpy as np
import pandas as pd

from ..methods.constants import CONFIDENCE_LINE
from .categories import blank, codes_in
from .history import History
from .names import CORRECTED, NOVEL, REASONS, UNSURE
from .outcome import Evidence, decide
from .record import Record
from .thresholds import NOVELTY_LINE


def rejections(numbers: Callable[[str], np.ndarray], best: pd.Categorical, record: Record) -> np.ndarray:
    """Why the model rejects each cell. Format 1 does not store that for corrected cells."""
    confidence, novelty, codes = numbers("confidence"), numbers("novelty"), codes_in(best, record.types)
    if record.is_whole:
        thresholds = record.thresholds
        empty = numbers("n_genes") < thresholds.min_genes
        return decide(
            Evidence(codes, [confidence], [novelty], np.zeros_like(empty), empty), thresholds, record.tree
        ).rejections
    rules = {REASONS.index(NOVEL): novelty > NOVELTY_LINE, REASONS.index(UNSURE): confidence < CONFIDENCE_LINE}
    return np.select(list(rules.values()), list(rules), -1).astype(np.int8)


def history(column: Callable[[str], pd.Categorical], labels: pd.Categorical, log: str) -> History:
    """The steps of the log in `uns`, for the cells that show its outcome. In joined samples, it is only one's."""
    entries, ids = json.loads(log), pd.Index(column("id").astype(object))
    steps = [(np.flatnonzero(ids.isin(entry["cells"])), entry["label"], entry["time"]) for entry in entries]
    outcome = np.full(len(ids), "", object)
    for rows, label, _ in steps:
        outcome[rows] = label or ""
    shown = np.where(np.asarray(column("reason") == CORRECTED), _names(labels), "")
    agrees = (outcome == _names(column("manual"))) | (outcome == shown)

    result = History(blank(len(ids)))
    for rows, label, time in steps:
        result.add(rows[agrees[rows]], label, time)
    return result


def _names(values: pd.Categorical) -> np.ndarray:
    return np.array([*values.categories, ""], object)[values.codes]
