"""From the thresholds to what the model calls each cell: its best guess, a parent of that, or Unknown."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..methods.constants import SUBTYPE_LINE
from ..prepare.types.tree import Tree
from .categories import used_only
from .names import DOUBLET, EMPTY, NOVEL, REASONS, UNSURE
from .thresholds import Thresholds


class Evidence(NamedTuple):
    """The lists have an array for each level, from coarse to fine."""

    best: np.ndarray
    confidence: list[np.ndarray]
    novelty: list[np.ndarray]
    doublet: np.ndarray
    empty: np.ndarray


class Outcome(NamedTuple):
    rejections: np.ndarray  # why a cell does not get its best guess, as a position in `REASONS`, or -1
    parents: pd.Categorical | None  # the name that it gets instead, if the types have levels


def decide(evidence: Evidence, thresholds: Thresholds, tree: Tree) -> Outcome:
    """A cell goes down its best guess's branch for as long as it is sure enough of each name, and not unlike it."""
    best, novel = evidence.best, evidence.novelty[-1] > thresholds.novelty
    sure, going = np.ones(len(best), bool), ~evidence.empty
    reached = np.full(len(best), -1, np.int16) if tree.has_levels else None
    for codes, confidence, novelty in zip(tree.codes.T, evidence.confidence, evidence.novelty, strict=True):
        sure &= confidence >= thresholds.confidence[codes][best]
        if reached is not None:
            # A novel cell is nearest to some lineage too, so it keeps one only where that is plain.
            going &= sure & (novelty <= thresholds.novelty) & (~novel | (confidence >= SUBTYPE_LINE))
            reached = np.where(going, codes.astype(np.int16)[best], reached)

    reason = np.full(len(best), -1, np.int8)  # a later one outranks an earlier one
    reason[~sure] = REASONS.index(UNSURE)
    reason[novel] = REASONS.index(NOVEL)
    reason[(reason >= 0) & evidence.doublet] = REASONS.index(DOUBLET)
    reason[evidence.empty] = REASONS.index(EMPTY)
    return Outcome(reason, None if reached is None else used_only(np.where(reason >= 0, reached, -1), tree.names))
