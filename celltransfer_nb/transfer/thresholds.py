"""Setting and moving the Unknown line of an annotated query."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from anndata import AnnData

from ..errors import InputError
from ..methods.constants import CONFIDENCE_LINE
from ..methods.rejection.thresholds import OUTLIER_FRACTION, fractions_below, thresholds_at
from .fields import DEFAULT_KEY, Fields
from .log import keep_edits

Limits: TypeAlias = dict[str, Any]
Setting: TypeAlias = float | Mapping[str, float] | None


def set_threshold(
    query: AnnData,
    outlier_fraction: Setting = None,
    *,
    min_confidence: Setting = None,
    novelty: float | None = None,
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
        Put the line here: a cell whose best guess has a lower probability is Unknown. The default is 0.58.
    novelty
        Cells with a higher novelty are Unknown. It starts at 0.5, and 1 turns the rule off.
    key
        The `key_added` that `annotate` was given.
    """
    fields = Fields(query, key)
    limits = fields.thresholds | {"by_fraction": fields.lines_by_fraction}
    if outlier_fraction is not None or min_confidence is not None:
        limits = with_lines(limits, fields.types, outlier_fraction, min_confidence)
    elif novelty is None:
        limits = with_default_lines(limits, fields.types, published=fields.record["params"].get("as_published", False))
    if novelty is not None:
        limits["novelty"] = checked_share("novelty", novelty)
    keep_edits(fields)
    fields.update(thresholds=limits)
    fields.refresh()


def with_default_lines(limits: Limits, types: list[str], *, published: bool) -> Limits:
    if published:
        return with_lines(limits, types, OUTLIER_FRACTION, None)
    return with_lines(limits, types, None, CONFIDENCE_LINE)


def with_lines(limits: Limits, types: list[str], outlier_fraction: Setting, min_confidence: Setting) -> Limits:
    """New limits, in which each type's line and the outlier fraction that it amounts to agree."""
    fractions, lines = read_lines(types, outlier_fraction, min_confidence)
    quantiles, by_fraction, by_line = np.asarray(limits["quantiles"]), ~np.isnan(fractions), ~np.isnan(lines)
    lines = np.where(by_fraction, thresholds_at(quantiles, np.nan_to_num(fractions)), lines)
    fractions = np.where(by_line, fractions_below(quantiles, lines), fractions)
    new = {"outlier_fraction": fractions, "confidence": lines, "by_fraction": by_fraction}
    return limits | {name: np.where(by_fraction | by_line, new[name], limits.get(name, new[name])) for name in new}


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
