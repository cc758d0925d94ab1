"""The Unknown line: where it stands for each type, and which cells it rejects."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from ..errors import InputError
from ..methods.constants import CONFIDENCE_LINE, PARENT_LINE, SUBTYPE_LINE
from ..methods.rejection.thresholds import OUTLIER_FRACTION, fractions_below, thresholds_at
from ..prepare.types.tree import Tree

Setting: TypeAlias = float | Mapping[str, float] | None
NOVELTY_LINE = 0.5


@dataclass(frozen=True)
class Thresholds:
    """The arrays have a row for each name of the tree, whose `confidence` line and `outlier_fraction` always agree."""

    quantiles: np.ndarray  # of the held-out reference cells' confidence
    confidence: np.ndarray
    outlier_fraction: np.ndarray
    by_fraction: np.ndarray  # which of those two was set
    novelty: float
    min_genes: int

    @classmethod
    def default(cls, quantiles: np.ndarray, min_genes: int, tree: Tree, *, published: bool) -> Self:
        unset, n_types = np.zeros(len(quantiles)), len(quantiles)
        novelty = 1.0 if published else NOVELTY_LINE  # the papers reject by confidence alone
        thresholds = cls(quantiles, unset, unset, unset.astype(bool), novelty, min_genes)
        if published:
            return thresholds.with_lines(np.full(n_types, OUTLIER_FRACTION), np.full(n_types, np.nan))
        lines = np.where(np.arange(n_types) < len(tree.types), CONFIDENCE_LINE, PARENT_LINE)
        lines[[tree.positions[name] for name in tree.parents]] = SUBTYPE_LINE
        return thresholds.with_lines(np.full(n_types, np.nan), lines)

    def with_lines(self, fractions: np.ndarray, lines: np.ndarray) -> Self:
        """Set each type by its outlier fraction or by its confidence line. One with NaN for both stays as it is."""
        by_fraction, by_line = ~np.isnan(fractions), ~np.isnan(lines)
        at_fractions = thresholds_at(self.quantiles, np.nan_to_num(fractions))
        at_lines = fractions_below(self.quantiles, lines)
        return replace(
            self,
            confidence=np.select([by_fraction, by_line], [at_fractions, lines], self.confidence),
            outlier_fraction=np.select([by_fraction, by_line], [fractions, at_lines], self.outlier_fraction),
            by_fraction=by_fraction | (self.by_fraction & ~by_line),
        )

    @property
    def lines(self) -> dict[str, np.ndarray]:
        """Under the names of `set_threshold`'s arguments."""
        return {"outlier_fraction": self.outlier_fraction, "min_confidence": self.confidence}

    @property
    def settings(self) -> list[tuple[str, float]]:
        """For each row, which of `lines` it was set by, and to what."""
        names = np.where(self.by_fraction, "outlier_fraction", "min_confidence").tolist()
        return [(name, float(self.lines[name][row])) for row, name in enumerate(names)]

    def among(self, rows: list[int]) -> Self:
        arrays: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)


def read_lines(types: list[str], outlier_fraction: Setting, min_confidence: Setting) -> tuple[np.ndarray, np.ndarray]:
    """Both settings for each type, NaN where there is none. Raises InputError if they are wrong or collide."""
    fractions = _per_type("outlier_fraction", outlier_fraction, types)
    lines = _per_type("min_confidence", min_confidence, types)
    if not np.isnan(fractions + lines).all():
        raise InputError("outlier_fraction and min_confidence set the same line. Pass only one of them for a type.")
    return fractions, lines


def _per_type(name: str, setting: Setting, types: list[str]) -> np.ndarray:
    if not isinstance(setting, Mapping):
        return np.full(len(types), np.nan if setting is None else checked_share(name, setting))
    values = np.full(len(types), np.nan)
    for kind, value in setting.items():
        if str(kind) not in types:
            raise InputError(f"{kind!r} is not a type of the reference, which has {', '.join(types)}.")
        values[types.index(str(kind))] = checked_share(name, value)
    return values


def checked_share(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"{name} is {value}, but must be between 0 and 1 (0.05 means 5%).")
    return float(value)
