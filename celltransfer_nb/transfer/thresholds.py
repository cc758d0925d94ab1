"""Moving the Unknown line of an annotated query."""

from collections.abc import Mapping

import numpy as np
from anndata import AnnData

from ..errors import InputError
from ..methods.rejection.thresholds import OUTLIER_FRACTION, thresholds_at
from .fields import DEFAULT_KEY, Fields
from .log import keep_edits


def set_threshold(
    query: AnnData,
    outlier_fraction: float | Mapping[str, float] | None = None,
    *,
    novelty: float | None = None,
    key: str = DEFAULT_KEY,
) -> None:
    """Move the Unknown line, from the stored fields alone. Corrections are kept.

    Parameters
    ----------
    query
        An annotated query, changed in place.
    outlier_fraction
        The share of held-out *reference* cells that would be too unsure to label: one number for every type, or
        a mapping that changes only the types it names. The share of query cells can be quite different.
        With neither this nor `novelty` given, it goes back to 0.05.
    novelty
        Cells with a higher novelty are Unknown. It starts at 0.5, and 1 turns the rule off.
    key
        The `key_added` that `annotate` was given.
    """
    fields = Fields(query, key)
    limits, types = dict(fields.thresholds), fields.types
    if outlier_fraction is None and novelty is None:
        outlier_fraction = OUTLIER_FRACTION
    if outlier_fraction is not None:
        wanted = outlier_fraction if isinstance(outlier_fraction, Mapping) else dict.fromkeys(types, outlier_fraction)
        fractions = np.array(limits["outlier_fraction"], dtype=float)
        for name, fraction in wanted.items():
            if str(name) not in types:
                raise InputError(f"{name!r} is not a type of the reference, which has {', '.join(types)}.")
            fractions[types.index(str(name))] = checked_share("outlier_fraction", fraction)
        limits |= {"outlier_fraction": fractions, "confidence": thresholds_at(limits["quantiles"], fractions)}
    if novelty is not None:
        limits["novelty"] = checked_share("novelty", novelty)
    keep_edits(fields)
    fields.update(thresholds=limits)
    fields.refresh()


def checked_share(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"{name} is {value}, but must be between 0 and 1 (0.05 means 5%).")
    return float(value)
