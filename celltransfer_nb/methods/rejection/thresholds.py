"""The thresholding rule that all methods share."""

import numpy as np

FRACTIONS = np.linspace(0, 1, 201)
OUTLIER_FRACTION = 0.05
LIKELY, SURE = 0.5, 0.8
ENOUGH_CELLS = 20  # fewer have no 5% quantile to speak of


def confidence_quantiles(proba: np.ndarray, fractions: np.ndarray = FRACTIONS) -> np.ndarray:
    """For each type, the quantiles of the confidence of the cells that were predicted as it.

    A type with too few such cells takes the quantiles of all cells.
    """
    best, confidence = proba.argmax(1), proba.max(1)
    own = (confidence[best == kind] for kind in range(proba.shape[1]))
    enough = (cells if len(cells) >= ENOUGH_CELLS else confidence for cells in own)
    return np.array([np.quantile(cells, fractions, method="lower") for cells in enough], dtype=float)


def carried_over(quantiles: np.ndarray, query: np.ndarray) -> np.ndarray:
    """The reference's quantiles, kept within bounds for an adapted query with these probabilities.

    A clean reference puts its thresholds at 0.99 or more, which a whole type in another batch can miss while plainly
    being that type. So a threshold above `SURE` rejects no more of the query than its fraction. Adaptation can also
    make every cell surer than any in the reference, so a threshold rejects not much less than its fraction either.
    And a label must be likelier right than wrong, however unsure the reference's own cells are.
    """
    lowest = confidence_quantiles(query, np.maximum(FRACTIONS / 2, FRACTIONS - 0.03))
    return with_floor(quantiles.clip(lowest, np.maximum(SURE, confidence_quantiles(query))), LIKELY)


def with_floor(quantiles: np.ndarray, floor: float) -> np.ndarray:
    """At least `floor` from the usual fraction on. Below that fraction the floor fades, so it can be turned off."""
    return np.maximum(quantiles, floor * np.minimum(FRACTIONS / OUTLIER_FRACTION, 1))


def thresholds_at(quantiles: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Each type's confidence threshold for its own outlier fraction. A fraction of 0 rejects nothing."""
    between = [np.interp(fraction, FRACTIONS, row) for fraction, row in zip(fractions, quantiles, strict=True)]
    # Rounded as confidences are, so that a cell which sits on the line is kept.
    return np.where(fractions > 0, np.array(between, np.float32), 0.0).astype(float)
