"""A query's labels, from its `obs` alone, so that they can be read and corrected however it was subset or joined.

The `best`, `rejection`, `parent` and `history` columns decide each label. The label column itself and the others only
show the outcome. Labels that a person has typed in are moved to the history before those are written again.
"""

from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..palette import UNKNOWN_COLOR, type_colors
from ..prepare.lazy import in_memory
from ..prepare.missing import is_missing
from ..prepare.types.spelling import look
from ..prepare.types.tree import Tree
from . import format_1, tree_columns
from .categories import as_text, blank, cells_by_name, codes_in, from_codes, recoded, used_only
from .history import History
from .names import CALL, COLUMNS, CORRECTED, DEFAULT_KEY, OVERRULED, REASONS, SPREAD, UNKNOWN
from .outcome import Outcome
from .record import Record

_CORRECTED, _SPREAD = REASONS.index(CORRECTED), REASONS.index(SPREAD)


class Columns:
    """A column that is absent reads as missing values."""

    def __init__(self, query: AnnData, key: str = DEFAULT_KEY) -> None:
        self.query, self.key = query, key

    @classmethod
    def of(cls, query: AnnData, key: str = DEFAULT_KEY) -> Self:
        """For a query that must have been annotated."""
        columns = cls(query, key)
        columns.check()
        return columns

    def check(self) -> None:
        if not self.has("best"):
            raise InputError(
                f"The query has no annotation under {self.key!r}. Run annotate(query, reference, ...) first."
            )
        Record.of(self.query, self.key)
        if not isinstance(self.query.obs, pd.DataFrame):  # read lazily
            self.query.obs = in_memory(self.query.obs)

    def name(self, field: str) -> str:
        """The `obs` key of one of `COLUMNS`."""
        return f"{self.key}_{field}"

    def has(self, field: str) -> bool:
        return self.name(field) in self.query.obs

    def column(self, field: str) -> pd.Categorical:
        return as_text(self.query.obs[self.name(field)]) if self.has(field) else blank(self.query.n_obs)

    def numbers(self, field: str) -> np.ndarray:
        return self.query.obs[self.name(field)].to_numpy()

    @property
    def record(self) -> Record:
        return Record.of(self.query, self.key)

    @property
    def types(self) -> list[str]:
        """The reference's types or, for joined samples, those of all their references."""
        return list(dict.fromkeys([*self.record.types, *self.column("best").categories]))

    @property
    def has_tree(self) -> bool:
        """Whether a run wrote the columns of format 3. If not, columns of those names are the user's own."""
        return self.has("tree_path")

    @property
    def tree(self) -> Tree:
        """The record's or, for joined samples, as much as the cells themselves show."""
        record = self.record
        if not self.has_tree or ("tree" in record.entries and len(self.types) == len(record.types)):
            return record.tree
        texts = tuple(self.column("tree_path").categories)
        return tree_columns.tree_of(texts) if texts else record.tree

    @property
    def calls(self) -> dict[str, pd.Categorical]:
        """With several references, each one's own best guesses."""
        if not (self.has_tree and self.has("support")):
            return {}
        prefix = self.name(CALL)
        titles = [title for title in self.query.obs if str(title).startswith(prefix)]
        return {title.removeprefix(prefix): as_text(self.query.obs[title]) for title in titles}

    @property
    def support(self) -> pd.Categorical:
        """With several references, those that agree with each label."""
        return self.column("support") if self.calls else blank(self.query.n_obs)

    @property
    def titles(self) -> list[str]:
        """Every `obs` key that this annotation can have, apart from the label's."""
        calls = (CALL + name for name in self.calls)
        return [self.name(field) for field in [*COLUMNS, *tree_columns.level_fields(self.tree), *calls]]

    @property
    def categories(self) -> list[str]:
        """The types, their parents, the names that a person added, and Unknown."""
        return self.with_types(*self.labels_in_use)

    def spelled(self, label: str) -> str:
        """The one of `categories` that differs from `label` at most in letter case and spaces, or else `label`."""
        names = self.categories
        alike = (name for name in names if look(name).casefold() == look(label).casefold())
        return label if label in names else next(alike, label.strip())

    @property
    def colors(self) -> dict[str, str]:
        """The colour of each of `categories`."""
        names, known = self.categories[:-1], self.record.colors
        spare = (color for color in type_colors(len(names) + len(known)) if color not in known.values())
        return {name: known.get(name) or next(spare) for name in names} | {UNKNOWN: UNKNOWN_COLOR}

    @property
    def best(self) -> np.ndarray:
        """Each cell's best guess, as a position in `types`."""
        return codes_in(self.column("best"), self.types)

    @property
    def labels(self) -> pd.Categorical:
        """The labels as they stand in the query, over all of `categories`."""
        names = self.categories
        labels = from_codes(codes_in(self._label_column(), names), names)
        return labels.fillna(UNKNOWN) if labels.isna().any() else labels

    @property
    def labels_in_use(self) -> list[str]:
        return self._label_column().categories.tolist()

    @property
    def reasons(self) -> pd.Categorical:
        return from_codes(codes_in(self.column("reason"), REASONS), REASONS)

    @property
    def overruled(self) -> np.ndarray:
        """Which labels are a person's, or spread from those."""
        table = np.array([reason in OVERRULED for reason in self.column("reason").categories], np.int8)
        return recoded(self.column("reason").codes, table) == 1

    @property
    def manual(self) -> pd.Categorical:
        return self.column("manual")

    @property
    def parents(self) -> pd.Categorical:
        """The coarser name that the model gives a cell in place of its best guess, or missing."""
        return self.column("parent") if self.tree.has_levels else blank(self.query.n_obs)

    def rejections(self) -> np.ndarray:
        """Why the model gives a cell a parent or Unknown, as a position in `REASONS`, or -1, whatever was corrected."""
        reasons = self.reasons.codes
        if self.has("rejection") or not self.has("confidence"):
            stored = codes_in(self.column("rejection"), REASONS)
            return np.where((reasons < 0) | self.overruled, stored, reasons)  # some may be of format 1
        computed = format_1.rejections(self.numbers, self.column("best"), self.record)
        return np.where(self.overruled, computed, reasons) if self.has("reason") else computed

    def history(self) -> History:
        """The corrections, with whatever was typed into the label column or `manual` as the last steps."""
        if not self.has("history") and (log := self.record.format_1_log):
            history = format_1.history(self.column, self._label_column(), log)
        else:
            history = History(self.column("history"))
        corrected = history.labels()
        manual = self.manual if self.has("manual") else corrected
        names = self.with_types(*self.labels_in_use, *manual.categories, *corrected.categories)
        corrected_codes, manual_codes = codes_in(corrected, names), codes_in(manual, names)
        own_codes = np.where(history.is_spread(), -1, corrected_codes)

        in_manual = (manual_codes != own_codes) & self.has("manual")
        _add_typed(history, in_manual, manual_codes, names, if_missing=None)
        if self.key in self.query.obs:
            # Where a join has dropped the history, `manual` is all that is left of it, and was not typed.
            history_lost = in_manual & (corrected_codes < 0) & (self.reasons.codes == _CORRECTED)
            written = self._label_codes(np.where(history_lost, manual_codes, corrected_codes), self._outcome(), names)
            shown = codes_in(self._label_column(), names)
            # Nor was a spread label, of which only the reason is left.
            spread_lost = ~in_manual & (corrected_codes < 0) & (self.reasons.codes == _SPREAD) & (shown >= 0)
            if spread_lost.any():
                history.add_spread(cells_by_name(np.where(spread_lost, shown, -1), names).items())
                written = np.where(spread_lost, shown, written)
            _add_typed(history, (shown != written) & (~in_manual | history_lost), shown, names, if_missing=UNKNOWN)
        return history

    @property
    def was_corrected(self) -> bool:
        return any((self.column(field).codes >= 0).any() for field in ("history", "manual"))

    def write(self, history: History, outcome: Outcome | None = None) -> None:
        """Store the corrections and the model's outcome, and all that follows from them."""
        rejections, parents = outcome = outcome or self._outcome()
        corrected, is_spread, record = history.labels(), history.is_spread(), self.record
        names = self.with_types(*self.labels_in_use, *corrected.categories)
        corrected_codes = codes_in(corrected, names)
        codes = self._label_codes(corrected_codes, outcome, names)
        reasons = np.where(is_spread, np.int8(_SPREAD), np.int8(_CORRECTED))
        columns = {
            self.key: used_only(codes, names),
            self.name("reason"): used_only(np.where(corrected_codes >= 0, reasons, rejections), REASONS),
            self.name("manual"): used_only(np.where(is_spread, -1, corrected_codes), names),
            self.name("rejection"): used_only(rejections, REASONS),
            self.name("history"): history.column(),
        }
        derived = tree_columns.label_columns(self.tree, codes, names)
        if parents is not None:
            derived["parent"] = parents
        if calls := self.calls:
            derived["support"] = tree_columns.support(self.tree, codes, names, calls)
        columns |= {self.name(field): column for field, column in derived.items()}
        for name, column in columns.items():
            self.query.obs[name] = column
        self.write_group_labels(codes, names)
        colors = self.colors
        for title in [self.key, *map(self.name, tree_columns.level_fields(self.tree))]:
            self.query.uns[f"{title}_colors"] = np.array([colors[name] for name in columns[title].categories], object)
        if record.format_1_log is not None or (record.is_outdated and is_spread.any()):
            record.in_current_format().store(self.query, self.key)

    def write_group_labels(self, codes: np.ndarray, names: list[str]) -> None:
        """Store the commonest of these labels in each cluster, if `annotate` was given a `groupby`."""
        if (groupby := self.record.params.get("groupby")) in self.query.obs:
            groups = pd.Categorical(self.query.obs[groupby]).codes
            self.query.obs[self.name("group")] = used_only(_commonest(codes, groups, len(names)), names)

    def model_labels(self, names: list[str]) -> np.ndarray:
        """Each cell's label without any correction, as a position in `names`, of which Unknown is the last."""
        return self._label_codes(np.full(self.query.n_obs, -1), self._outcome(), names)

    def _outcome(self) -> Outcome:
        return Outcome(self.rejections(), self.parents if self.tree.has_levels else None)

    def _label_codes(self, corrected: np.ndarray, outcome: Outcome, names: list[str]) -> np.ndarray:
        """The rule: a correction, else the best guess, else a parent of that, else Unknown."""
        instead = np.array(len(names) - 1, np.min_scalar_type(-len(names)))
        if outcome.parents is not None:
            instead = np.where(outcome.parents.codes >= 0, codes_in(outcome.parents, names), instead)
        predicted = np.where(outcome.rejections < 0, codes_in(self.column("best"), names), instead)
        return np.where(corrected >= 0, corrected, predicted)

    def _label_column(self) -> pd.Categorical:
        return as_text(self.query.obs[self.key]) if self.key in self.query.obs else blank(self.query.n_obs)

    def with_types(self, *more: str) -> list[str]:
        """The types, their parents, these names, and Unknown."""
        names = dict.fromkeys([*self.types, *self.tree.names, *more])
        return [*(name for name in names if name != UNKNOWN), UNKNOWN]


def _add_typed(
    history: History, typed: np.ndarray, codes: np.ndarray, names: list[str], if_missing: str | None
) -> None:
    """Add a step for each name among the cells in the mask `typed`."""
    rows = np.flatnonzero(typed)
    if not len(rows):
        return
    for code, places in pd.Series(rows).groupby(codes[rows]).indices.items():
        history.add(rows[places], if_missing if code < 0 or is_missing(names[code]) else names[code])


def _commonest(codes: np.ndarray, groups: np.ndarray, n_names: int) -> np.ndarray:
    """For each cell, the commonest code in its group, or -1 if it has no group."""
    voting = (groups >= 0) & (codes >= 0)
    n_groups = int(groups.max(initial=0)) + 1
    votes = np.bincount(groups[voting].astype(int) * n_names + codes[voting], minlength=n_groups * n_names)
    return recoded(groups, votes.reshape(n_groups, n_names).argmax(1))
