"""One person's review of an annotated query: what is selected, and every change that the explorer can make."""

import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import traitlets
from anndata import AnnData, ImplicitModificationWarning

from ..analysis.codes import positions
from ..analysis.corrections import relabel
from ..analysis.metrics import usual_lines
from ..analysis.selection import doubtful_groups
from ..transfer import log
from ..transfer.fields import Fields
from ..transfer.thresholds import Setting, set_threshold

_open: "weakref.WeakSet[Review]" = weakref.WeakSet()


def refresh_all(*_: Any) -> None:
    """Bring every open review in step with its query, which code or another review may have changed."""
    for review in list(_open):
        review.refresh()


class Review(traitlets.HasTraits):
    """The query is the only store of thresholds and corrections. The traits mirror it, and write through to it."""

    min_confidence = traitlets.CFloat(help="Less confident cells are Unknown. Setting it sets every type's line.")
    outlier_fraction = traitlets.CFloat(help="The same lines, as the share of held-out reference cells below them.")
    novelty = traitlets.CFloat(help="Cells with a higher novelty are Unknown.")
    selection = traitlets.Any(help="The selected cells' positions, as a sorted list. Also takes a mask or barcodes.")

    def _open_on(self, query: AnnData, key: str) -> None:
        self.fields, self.query, self.key = Fields(query, key), query, key
        self.was_view = query.is_view
        self.cells, self.selected = np.array([], np.intp), np.zeros(query.n_obs, bool)
        self.undone: list[log.Correction] = []
        self.caption = ""
        self._mirroring, self._doubts_seen = False, 0
        self._names, self._ids, self._listed = query.obs_names, self.fields.ids, np.array([])
        self._take_stock()
        self._build()
        self._draw()
        _open.add(self)

    def _build(self) -> None:
        """Called when the cells or their predictions are new."""

    def _draw(self) -> None:
        """Called after any change."""

    @property
    def corrections(self) -> list[log.Correction]:
        """The log of corrections, oldest first, as `replay` takes it."""
        return log.read_log(self.fields)

    def select(self, cells: Any, *, add: bool = False, caption: str = "") -> None:
        """Select cells (a mask, positions or barcodes), or add them to the selection."""
        rows = positions(self.query, cells)
        self.refresh()
        self._hold(np.union1d(self.cells, rows) if add else rows, "" if add else caption)
        self._mirror()
        self._draw()

    def select_doubtful(self) -> None:
        """Select the group of cells with the most doubt and, on each further call, the next."""
        groups = doubtful_groups(self.fields)
        if not groups:
            return self.select([], caption="No uncorrected cell is in doubt")
        place = self._doubts_seen % len(groups)
        description, cells = groups[place]
        self.select(cells, caption=f"doubt {place + 1} of {len(groups)}, {description}")
        self._doubts_seen = place + 1
        return None

    def set_threshold(
        self, outlier_fraction: Setting = None, *, min_confidence: Setting = None, novelty: float | None = None
    ) -> None:
        """`set_threshold` on the query."""
        with self._writing():
            set_threshold(self.query, outlier_fraction, min_confidence=min_confidence, novelty=novelty, key=self.key)

    def relabel(self, label: str | None) -> None:
        """Give the selected cells a known type, a new one or "Unknown". None hands them back to the model."""
        with self._writing():
            relabel(self.query, self.cells, label, key=self.key)
            self.undone, self._doubts_seen = [], 0

    def undo(self) -> None:
        """Take back the last correction, even one from before the query was saved."""
        with self._writing():
            if (last := log.take_back(self.fields)) is not None:
                self.undone.append(last)

    def redo(self) -> None:
        """Make the correction that was last taken back again."""
        with self._writing():
            if self.undone:
                log.extend(self.fields, [self.undone.pop()])

    def refresh(self) -> None:
        """Catch up with changes that were made to the query elsewhere. In a notebook, this follows every cell."""
        if self.key not in self.query.uns or not {self.key, self.fields.name("best")} <= set(self.query.obs):
            return
        if (
            self.query.obs_names is self._names
            and self.query.obs.columns is self._columns
            and self.fields.record is self._record
            and self.query.obs[self.key].equals(self._labels)
        ):
            return
        renewed = self.query.obs_names is not self._names and not self.fields.ids.equals(self._ids)
        if renewed:  # sorted or filtered in place: the positions now point to other cells
            self._hold(np.flatnonzero(self.fields.ids.isin(self._ids[self.cells])), self.caption)
        renewed |= not np.array_equal(self.fields.confidence, self._confidence)
        renewed |= self.fields.types != self._types
        self._take_stock()
        if renewed:
            self._build()
        self._draw()

    def _stop_following(self) -> None:
        _open.discard(self)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.refresh()
        # Writing turns a subset into a copy, which the explorer says in its own words.
        with warnings.catch_warnings(action="ignore", category=ImplicitModificationWarning):
            yield
        self.refresh()
        refresh_all()

    def _hold(self, cells: np.ndarray, caption: str) -> None:
        self.cells, self.caption = cells, caption
        self.selected = np.zeros(self.query.n_obs, bool)
        self.selected[cells] = True

    def _take_stock(self) -> None:
        fields = self.fields
        if self._names is not self.query.obs_names:
            self._names, self._ids = self.query.obs_names, fields.ids
        self._record, self._types, self._confidence = fields.record, fields.types, fields.confidence
        self._columns, self._labels = self.query.obs.columns, self.query.obs[self.key].copy()
        self._mirror()

    def _mirror(self) -> None:
        values: dict[str, Any] = usual_lines(self.fields) | {"novelty": float(self.fields.thresholds["novelty"])}
        del values["apart"]
        if self._listed is not self.cells:
            self._listed, values["selection"] = self.cells, self.cells.tolist()
        for name, value in values.items():
            self._mirroring = True
            setattr(self, name, value)

    # A validator, because an observer would miss setting the usual fraction again to bring all types back to it.
    @traitlets.validate("min_confidence", "outlier_fraction", "novelty", "selection")
    def _write_through(self, proposal: Any) -> Any:
        name, value = proposal.trait.name, proposal.value
        if self._mirroring:
            self._mirroring = False  # here, so that the user's observers can set traits in turn
            return value
        if name == "selection":
            self.select([] if value is None else value)
        else:
            self.set_threshold(**{name: value})
        return getattr(self, name)
