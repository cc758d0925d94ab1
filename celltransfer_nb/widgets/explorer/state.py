"""What the explorer's panels share: the query, what is selected, and every change that a click can make."""

import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from anndata import AnnData, ImplicitModificationWarning

from ...analysis.metrics import Truth
from ...analysis.selection import doubtful_groups
from ...analysis.spreading import spread
from ...errors import InputError
from ...plots import coloring
from ...prepare.groups import read_groups
from ...results import changes
from ...results.fields import Fields
from ...results.history import Change
from ...results.levels import fields_at
from ...results.names import SPREAD
from ...results.selection import positions
from ...results.snapshot import Snapshot
from ...results.thresholds import Setting
from .outside import checksums, variable_of

if TYPE_CHECKING:
    from ...transfer.models.model import Model

_open: "weakref.WeakSet[State]" = weakref.WeakSet()


def refresh_all(*_: Any) -> None:
    """Bring every open explorer in step with its query, which code or another explorer may have changed."""
    for state in list(_open):
        state.refresh()


@dataclass(frozen=True)
class Options:
    """The arguments of `explore` that add to what is shown."""

    truth_key: str | None = None
    label_map: Mapping | None = None
    reference: Any = None
    model: "Model | None" = None
    groupby: str | None = None
    sample_key: str | None = None
    reword: Callable[[str], str] = str  # the form's, for messages that name arguments


class State:
    """The query is the only store of thresholds and corrections. Whoever shows the state sets the `on_` callbacks."""

    def __init__(self, query: AnnData, key: str, options: Options, level: str | None = None) -> None:
        self.query, self.key, self.options = query, key, options
        self.fields, self._level = fields_at(query, key, level), level
        self.reference = _lead_reference(self.fields, options.reference)
        _check(self.fields.finest, options, self.reference)
        self.was_view = query.is_view
        self.snapshot = Snapshot(self.fields.finest)
        self._checksums = self._read_checksums()
        self.variable = variable_of(query, "query")
        self.is_by_hand = False  # while a change from the page is being made
        self.log_file, self.log_error = "", ""  # where the work is saved, and why the last change is not there
        self.restored = ""  # what was brought back from that file
        self.lost_variable: str | None = None  # one that held the query, once none does
        self.undone: list[Change] = []
        self._doubts_seen = 0
        self._hold(np.array([], np.intp), "")
        self._read_truth()

        self.on_new_cells: Callable[[], object] = lambda: None  # or new predictions for them
        self.on_new_level: Callable[[], object] = lambda: None  # or new groups in an `obs` column
        self.on_refresh: Callable[[], object] = lambda: None
        self.on_change: Callable[[], object] = lambda: None
        self.on_gene_picked: Callable[[str], object] = lambda _: None
        self.on_naming: Callable[[], object] = lambda: None

    def follow(self) -> None:
        _open.add(self)

    def stop_following(self) -> None:
        _open.discard(self)

    @property
    def groupings(self) -> list[str]:
        """The user's `obs` columns that name groups."""
        return [name for name in coloring.own_columns(self.fields) if coloring.is_grouping(self.query.obs[name])]

    @property
    def groupby(self) -> str | None:
        """The column for the matrix's rows."""
        options, given = self.options, self.fields.record.params.get("groupby")
        chosen = self._first_column(options.groupby, options.truth_key, given)
        return chosen or coloring.likely_column(self.groupings, "leiden|louvain|cluster")

    @property
    def sample_key(self) -> str | None:
        return self._first_column(self.options.sample_key, self.fields.record.sample_key)

    def show_level(self, level: str | None) -> None:
        self._follow_annotation()
        self.fields, self._level, self._doubts_seen = fields_at(self.query, self.key, level), level, 0
        self._read_truth()
        self.on_new_level()
        self.on_change()

    def select(self, cells: Any, *, add: bool = False, caption: str = "") -> None:
        rows = positions(self.query, cells)
        self._follow_annotation()
        if add:
            rows, caption = np.union1d(self.cells, rows), ""
        self._hold(rows, caption)
        self.on_change()

    def select_doubtful(self) -> None:
        groups = doubtful_groups(self.fields)
        if not groups:
            self.select([], caption="No uncorrected cell is in doubt")
            return
        place = self._doubts_seen % len(groups)
        description, cells = groups[place]
        self.select(cells, caption=f"doubt {place + 1} of {len(groups)}, {description}")
        self._doubts_seen = place + 1

    def pick_gene(self, gene: str) -> None:
        self.on_gene_picked(gene)

    def by_hand(self, change: Callable[..., object], *args: Any, **kwargs: Any) -> None:
        """Make a change that comes from the page. Unlike one by code, running the notebook will not make it again."""
        self._follow_annotation()
        self.is_by_hand = True
        try:
            change(*args, **kwargs)
        finally:
            self.is_by_hand = False

    def set_threshold(
        self, outlier_fraction: Setting = None, *, min_confidence: Setting = None, novelty: float | None = None
    ) -> None:
        with self._writing():
            changes.set_threshold(
                self.query,
                outlier_fraction,
                min_confidence=min_confidence,
                novelty=novelty,
                level=self.fields.level,
                key=self.key,
            )

    def relabel(self, label: str | None) -> None:
        with self._writing():
            changes.relabel(self.query, self.cells, label, level=self.fields.level, key=self.key)
            self.undone, self._doubts_seen = [], 0

    def spread(self) -> None:
        """The cells that took a label are selected, so that a person sees how far it went."""
        with self._writing():
            rows = spread(self.query, key=self.key)
            if len(rows):
                self.undone, self._doubts_seen = [], 0
        if len(rows):
            self.select(rows, caption="labelled by Spread")
        else:
            standing = np.asarray(self.fields.reasons == SPREAD)
            self.select(standing, caption="Spread found no more cells like those that you named")

    def undo(self) -> None:
        with self._writing():
            if last := changes.take_back(self.query, self.key):
                self.undone.append(last)

    def redo(self) -> None:
        with self._writing():
            if self.undone:
                changes.redo(self.query, self.undone.pop(), self.key)

    def refresh(self) -> None:
        """Catch up with whatever code has changed. This reads all of `obs`, so clicks and sliders do without it."""
        if not self._is_annotated():
            return
        self._follow_annotation()
        before, now = self._checksums, self._read_checksums()
        changed = {name for name in before if name in now and now[name] != before[name]}
        typed_into = changed & {self.key, self.fields.name("manual")}
        if typed_into:
            with suppress(InputError), self._writing():  # a damaged history is the next click's to report
                changes.take_in_typed(self.fields.finest)
        if changed - typed_into or before.keys() - now.keys():
            self._follow_columns(changed)
        self._checksums = self._read_checksums() if changed else now
        variable = variable_of(self.query, self.variable)
        if changed or variable != self.variable or before.keys() != now.keys():
            self.lost_variable = None if variable else self.variable or self.lost_variable
            self.variable = variable
            self.on_change()
        self.on_refresh()

    def _is_annotated(self) -> bool:
        try:
            self.fields.check()
        except InputError:  # the annotation has been deleted; the next click will say so
            return False
        return self.key in self.query.obs

    def _read_checksums(self) -> dict[Hashable, Hashable]:
        """Of the columns that a person may write to."""
        fields = self.fields.finest
        theirs = self.query.obs.columns.difference(fields.titles, sort=False)
        return checksums(self.query.obs, [*theirs, fields.name("manual")])

    def _follow_columns(self, changed: set[Hashable]) -> None:
        """The panels that keep groups or a truth are built anew, unless only numbers have changed."""
        finest = self.fields.finest
        if finest.record.params.get("groupby") in changed:
            finest.write_group_labels(finest.labels.codes, finest.categories)
        truth_key = self.options.truth_key
        was_dropped = self.truth is not None and truth_key not in self.query.obs
        if was_dropped or changed & {*self.groupings, self.groupby, self.sample_key, truth_key}:
            self.caption = ""  # it may name a group that is now another
            self._read_truth()
            self.on_new_level()

    def _follow_annotation(self) -> None:
        if not self._is_annotated():
            return
        before, now = self.snapshot, Snapshot(self.fields.finest, self.snapshot)
        if now.same(before):
            return
        self.snapshot, same_cells = now, now.same_cells(before)
        if not same_cells:
            self._hold(now.positions_of(self.cells, before), self.caption)
            moved = [[(step, now.positions_of(rows, before)) for step, rows in change] for change in self.undone]
            self.undone = [change for change in moved if any(len(rows) for _, rows in change)]
        if not same_cells or not now.same_predictions(before):
            levels = Fields(self.query, self.key).tree.levels[:-1]  # a new run may have others
            self.fields = fields_at(self.query, self.key, self._level if self._level in levels else None)
            self._read_truth()
            self._checksums = self._read_checksums()
            self.on_new_cells()
        self.on_change()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._follow_annotation()
        # Writing turns a subset into a copy, which the explorer says in its own words.
        with warnings.catch_warnings(action="ignore", category=ImplicitModificationWarning):
            yield
        for state in {self, *_open}:
            state._follow_annotation()

    def _hold(self, cells: np.ndarray, caption: str) -> None:
        self.cells, self.caption = cells, caption
        self.selected = np.zeros(self.query.n_obs, bool)
        self.selected[cells] = True

    def _read_truth(self) -> None:
        self.truth: Truth | None = None
        self.truth_error = ""
        if truth_key := self._first_column(self.options.truth_key):
            try:
                self.truth = Truth.read(self.fields, truth_key, self.options.label_map)
            except InputError as error:
                self.truth_error = str(error)

    def _first_column(self, *names: str | None) -> str | None:
        return next((name for name in names if name in self.query.obs), None)


def _lead_reference(fields: Fields, references: Any) -> AnnData | None:
    """The one whose cells the query has stored."""
    if references is None or isinstance(references, AnnData):
        return references
    from ...transfer.references.given import as_cells, by_name

    named = by_name(references)
    return as_cells(named.get(fields.record.lead or "", next(iter(named.values())))).adata


def _check(fields: Fields, options: Options, reference: AnnData | None) -> None:
    if not fields.query.n_obs:
        raise InputError("The query has no cells, so there is nothing to explore.")
    for column in filter(None, [options.truth_key, options.groupby, options.sample_key]):
        read_groups(fields.query, column)
    if reference is None:
        return
    stored, label_key = fields.record.reference, fields.record.params.get("label_key")
    same = np.max(stored.row) < reference.n_obs
    if same and label_key is not None and label_key in reference.obs:
        pairs = set(zip(stored.type, read_groups(reference, label_key).codes[stored.row], strict=True))
        same = len(pairs) < 1.5 * max(len(set(side)) for side in zip(*pairs, strict=True))  # some may have been merged
    if not same:
        raise InputError(
            "These are not the reference cells that labelled the query, or they have been subset or sorted since. "
            "Leave reference= out: the Map menu shows the alignment without it."
        )
