"""Noticing what has changed in a query, which any code may write to."""

import numpy as np
import pandas as pd

from .fields import Fields
from .identity import full_ids, ids


class Snapshot:
    """A query's annotation at one moment. Taking one is cheap enough to follow a slider."""

    def __init__(self, fields: Fields, earlier: "Snapshot | None" = None) -> None:
        obs = fields.query.obs
        self._barcodes, self._titles, self._entries = obs.index, obs.columns, fields.record.entries
        self._labels, self._history = fields.labels.copy(), fields.column("history").copy()
        self._types, self._confidence = fields.tree.paths, fields.confidence
        self._origins: pd.Categorical
        self._ids: pd.Index
        if earlier is not None and earlier._barcodes is obs.index:
            self._origins, self._ids = earlier._origins, earlier._ids
        else:
            self._origins, self._ids = fields.column("origin").copy(), ids(fields)

    def same(self, other: "Snapshot") -> bool:
        same_table = self._barcodes is other._barcodes and self._titles is other._titles
        same_labels = self._labels.equals(other._labels)
        return same_table and same_labels and self.same_record(other) and self.same_corrections(other)

    def same_record(self, other: "Snapshot") -> bool:
        """False after a change of thresholds."""
        return self._entries is other._entries

    def same_corrections(self, other: "Snapshot") -> bool:
        return self._history.equals(other._history)

    def same_predictions(self, other: "Snapshot") -> bool:
        return self._types == other._types and np.array_equal(self._confidence, other._confidence)

    def same_cells(self, other: "Snapshot") -> bool:
        """False after sorting or filtering in place, when positions point to other cells."""
        return self._ids is other._ids or (self._ids.equals(other._ids) and self._origins.equals(other._origins))

    def positions_of(self, rows: np.ndarray, earlier: "Snapshot") -> np.ndarray:
        """Where the cells at `rows` of an earlier snapshot are now. Those that share an id are left out."""
        before = full_ids(earlier._origins, earlier._ids)
        wanted = before[rows][~before.duplicated(keep=False)[rows]]
        return np.flatnonzero(full_ids(self._origins, self._ids).isin(wanted))
