"""The thresholds that a person chose, by name, so that they can be set for another model's types."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from .record import Record
from .thresholds import Thresholds, read_lines


@dataclass(frozen=True)
class ChosenThresholds:
    """As `set_threshold` takes them. What was left at its default is not here."""

    outlier_fraction: dict[str, float] = field(default_factory=dict)
    min_confidence: dict[str, float] = field(default_factory=dict)
    novelty: float | None = None

    @classmethod
    def of(cls, record: Record, names: list[str]) -> Self:
        """For these names. One that the record lacks is set as most of its types are."""
        if not record.is_whole:
            return cls()
        lines, default = record.thresholds, record.default_thresholds
        moved = (lines.confidence != default.confidence) | (lines.by_fraction != default.by_fraction)
        values = np.where(lines.by_fraction, lines.outlier_fraction, lines.confidence)
        settings = {
            name: (bool(lines.by_fraction[row]), float(values[row])) if moved[row] else None
            for row, name in enumerate(record.tree.names)
        }
        usual = Counter(settings[name] for name in record.types).most_common(1)[0][0]
        chosen = {name: setting for name in names if (setting := settings.get(name, usual))}
        return cls(
            outlier_fraction={name: value for name, (by_fraction, value) in chosen.items() if by_fraction},
            min_confidence={name: value for name, (by_fraction, value) in chosen.items() if not by_fraction},
            novelty=None if lines.novelty == default.novelty else lines.novelty,
        )

    def set_in(self, thresholds: Thresholds, names: list[str]) -> Thresholds:
        thresholds = thresholds.with_lines(*read_lines(names, self.outlier_fraction, self.min_confidence))
        return thresholds if self.novelty is None else replace(thresholds, novelty=self.novelty)
