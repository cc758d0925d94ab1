"""How well labels agree with a truth: the papers' figures, and the tables behind the charts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..methods.rejection.thresholds import thresholds_at
from ..prepare.groups import read_groups, renamed
from ..prepare.missing import is_unlabelled
from ..prepare.notes import some
from ..prepare.types.spelling import look
from ..results.categories import codes_in
from ..results.fields import Fields
from ..results.levels import fields_at
from ..results.names import DEFAULT_KEY
from .groups import crosstab

N_OUTCOMES = 4
KEPT, REJECTED, RIGHT_PARENT, WRONG_PARENT = range(N_OUTCOMES)
OVERALL = "overall"
CURVE_FRACTIONS = np.r_[np.arange(0, 0.1, 0.005), np.arange(0.1, 0.501, 0.025)].round(3)


@dataclass(frozen=True)
class Truth:
    """A truth and the best guesses, as positions in one list of names. A cell with no truth has -1."""

    names: list[str]
    actual: np.ndarray
    of_type: np.ndarray  # the position of each of the reference's types
    guessed: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    fits: np.ndarray | None = None  # these names by those of the tree: whether either lies within the other

    @classmethod
    def read(cls, fields: Fields, truth_key: str, label_map: Mapping | None = None) -> "Truth":
        tree, best = fields.tree, fields.best
        others = {name: fields.name_at_level(name) for name in fields.finest.tree.names}
        truth = cls.of(fields.query, truth_key, fields.types, label_map, others).guessing(best)
        if not tree.has_levels:
            return truth
        fits = tree.related(truth.names, tree.names)
        np.logical_or.at(fits, truth.of_type, tree.within(tree.types, tree.names))  # for those that the map renames
        # Where the truth is only a parent, any type under it is a right guess.
        is_parent = ~np.isin(np.arange(len(truth.names)), truth.of_type)
        is_within = (truth.actual >= 0) & (fits & is_parent[:, None])[truth.actual, best]
        return replace(truth, guessed=np.where(is_within, truth.actual, truth.guessed), fits=fits)

    @classmethod
    def of(
        cls,
        query: AnnData,
        truth_key: str,
        types: list[str],
        label_map: Mapping | None = None,
        others: Mapping[str, str] | None = None,
    ) -> "Truth":
        """The truth in one vocabulary with these types, before any guess. `others` has what more names count as."""
        renames = {look(old): look(new) for old, new in dict({} if label_map is None else label_map).items()}
        # A type that the map leads to has its final name already, even where the truth uses that name otherwise.
        finals = [name if name in renames.values() else renames.get(name, name) for name in map(look, types)]
        spelling = {look(old): new for old, new in (others or {}).items()} | {look(name): name for name in types}
        truth = read_groups(query, truth_key)
        actual = [renames.get(name, name) for name in map(look, truth.categories)]
        truth = renamed(truth, [None if is_unlabelled(name) else spelling.get(name, name) for name in actual])
        types = [spelling.get(name, name) for name in finals]
        if not {*types, *(others or {}).values()} & set(truth.categories):
            raise InputError(
                f"obs[{truth_key!r}] has no name in common with the reference's types. It has "
                f"{some(truth.categories, 8)}; the reference has {some(types, 8)}. "
                "Pass label_map={name in the query: name in the reference}."
            )
        names = list(dict.fromkeys([*types, *truth.categories]))
        return cls(names, truth.set_categories(names).codes, pd.Index(names).get_indexer(types))

    def guessing(self, best: np.ndarray) -> "Truth":
        """With these guesses, which are positions in the reference's types."""
        return replace(self, guessed=self.of_type[best])

    def tally(self, outcomes: np.ndarray) -> np.ndarray:
        """Cells by true name, guessed name and outcome. A mask of the rejected cells will do for `outcomes`."""
        size = len(self.names)
        return crosstab(self.actual, N_OUTCOMES * self.guessed + outcomes, (size, N_OUTCOMES * size)).reshape(
            size, size, -1
        )

    def outcomes(self, fields: Fields) -> np.ndarray:
        """What the model made of each cell's best guess."""
        outcomes = (fields.rejections() >= 0).astype(np.int8)
        if self.fits is not None:
            parents = codes_in(fields.parents, fields.tree.names)
            rows = np.flatnonzero(parents >= 0)
            outcomes[rows] = np.where(self.fits[self.actual[rows], parents[rows]], RIGHT_PARENT, WRONG_PARENT)
        return outcomes


def _per_type(tally: np.ndarray) -> dict[str, np.ndarray]:
    guesses, outcomes = tally.sum(2), tally.sum(1)
    n_cells = guesses.sum(1)
    with np.errstate(invalid="ignore"):
        return {
            "n_cells": n_cells,
            "raw": guesses.diagonal() / n_cells,
            "rejected": outcomes[:, REJECTED] / n_cells,
            "parent": outcomes[:, RIGHT_PARENT:].sum(1) / n_cells,
            "effective": (tally[..., KEPT].diagonal() + outcomes[:, RIGHT_PARENT]) / (n_cells - outcomes[:, REJECTED]),
            "f1": 2 * guesses.diagonal() / (n_cells + guesses.sum(0)),
        }


def overall(tally: np.ndarray) -> dict[str, float]:
    """Raw and effective accuracy, the share rejected, and the F1 of the best guess, from `Truth.tally`."""
    types, outcomes = _per_type(tally), tally.sum((0, 1))
    sizes, f1 = (types[name][types["n_cells"] > 0] for name in ("n_cells", "f1"))
    n_named, n_right = outcomes.sum() - outcomes[REJECTED], tally[..., KEPT].trace() + outcomes[RIGHT_PARENT]
    return {
        "raw": float(tally.trace().sum() / tally.sum()),
        "rejected": float(outcomes[REJECTED] / tally.sum()),
        "effective": float(n_right / n_named) if n_named else np.nan,
        "weighted_f1": float(np.average(f1, weights=sizes)),
        "mean_f1": float(f1.mean()),
        "median_f1": float(np.median(f1)),
    }


def evaluate(
    query: AnnData,
    truth_key: str,
    *,
    label_map: Mapping | None = None,
    level: str | None = None,
    key: str = DEFAULT_KEY,
) -> pd.DataFrame:
    """Score the labels against a truth, as the papers do. Corrections play no part.

    Parameters
    ----------
    query
        An annotated query.
    truth_key
        The `obs` column with the true labels. Cells whose label is missing, "Unknown" or "unassigned" are left out.
        Cells of a type that the reference lacks count as wrong, unless they are rejected.
    label_map
        New names for true labels or for the reference's types, so that both use one vocabulary. Names that map
        to the same name are merged.
    level
        Score at this level of the types, with the truth brought to it too. By default the finest.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    The row "overall", then a row for each true type. `raw` is the accuracy of the best guess, `rejected` the share
    called Unknown and `effective` the accuracy of the rest. A type's `f1` is that of the best guess; the first row
    has `weighted_f1`, `mean_f1` and `median_f1` over the types, and repeats the weighted one as `f1`.
    With levels, `parent` is the share that got only a coarser name. A right one counts as right in `effective`.
    """
    fields = fields_at(query, key, level)
    truth = Truth.read(fields, truth_key, label_map)
    tally = truth.tally(truth.outcomes(fields))
    figures, types = overall(tally), pd.DataFrame(_per_type(tally), index=truth.names)
    first = pd.DataFrame({"n_cells": tally.sum(), **figures, "f1": figures["weighted_f1"]}, index=[OVERALL])
    first["parent"] = tally[..., RIGHT_PARENT:].sum() / tally.sum()
    columns = [name for name in dict.fromkeys([*types, *first]) if name != "parent" or fields.tree.has_levels]
    return pd.concat([first, types[types["n_cells"] > 0]])[columns].rename_axis("type")


def rejection_curve(fields: Fields, truth: Truth | None = None) -> pd.DataFrame:
    """The share of query cells rejected at each outlier fraction and, with a truth, the accuracy of the rest."""
    n_types, n_steps = len(fields.types), len(CURVE_FRACTIONS)
    quantiles, best, confidence = fields.thresholds.quantiles, fields.best, fields.confidence
    lines = np.array([thresholds_at(quantiles, np.full(n_types, fraction)) for fraction in CURVE_FRACTIONS])
    steps_kept = np.zeros(len(best), np.intp)
    for code in range(n_types):
        steps_kept[best == code] = np.searchsorted(lines[:, code], confidence[best == code], side="right")
    steps_kept[fields.novel | fields.empty] = 0

    def kept(cells: np.ndarray) -> np.ndarray:
        return cells.sum() - np.bincount(steps_kept[cells], minlength=n_steps).cumsum()[:n_steps]

    scored = np.ones(len(best), bool) if truth is None else truth.actual >= 0
    curve = pd.DataFrame({"outlier_fraction": CURVE_FRACTIONS, "rejected": 1 - kept(scored) / scored.sum()})
    if truth is not None:
        curve["effective"] = pd.Series(kept(truth.actual == truth.guessed)) / kept(scored)
    return curve


def usual_lines(fields: Fields) -> dict[str, float]:
    """The `outlier_fraction` and `min_confidence` of all types together, and how many types are `apart` from them.

    The one that was set is the value that most types have. The other follows from it, and is the mean over the
    reference's cells.
    """
    thresholds, sizes = fields.thresholds, fields.reference.n_cells
    means = {name: float(np.average(values, weights=sizes)) for name, values in thresholds.lines.items()}
    name, value = _usual_setting(fields)
    return means | {name: value, "apart": int(set_apart(fields).sum())}


def set_apart(fields: Fields) -> np.ndarray:
    """Which types have been given another line than most."""
    thresholds = fields.thresholds
    usual = _usual_setting(fields)
    is_apart = np.array([setting != usual for setting in thresholds.settings])
    if is_apart.any() and fields.tree.has_levels:  # where the defaults themselves differ
        is_apart &= thresholds.confidence != fields.default_thresholds.confidence
    return is_apart


def _usual_setting(fields: Fields) -> tuple[str, float]:
    """The one that most types have. In a tie, one that nobody has moved."""
    counts = Counter(fields.thresholds.settings)
    commonest = [setting for setting, count in counts.items() if count == max(counts.values())]
    if len(commonest) > 1:
        commonest.sort(key=fields.default_thresholds.settings.count, reverse=True)
    return commonest[0]


def rejection_now(fields: Fields, truth: Truth | None = None) -> dict[str, float]:
    """The point of `rejection_curve` at which the thresholds stand and, with a truth, all the figures of `overall`."""
    rejected = fields.rejections() >= 0
    figures = {"rejected": float(rejected.mean())} if truth is None else overall(truth.tally(rejected))
    return {"outlier_fraction": usual_lines(fields)["outlier_fraction"], **figures}
