"""The thresholding rule that all methods share."""

import numpy as np

FRACTIONS = np.linspace(0, 1, 201)
OUTLIER_FRACTION = 0.05
SURE = 0.8
ENOUGH_CELLS = 20  # fewer have no 5% quantile to speak of


def confidence_quantiles(proba: np.ndarray) -> np.ndarray:
    """For each type, the quantiles of the confidence of the cells that were predicted as it.

    A type with too few such cells takes the quantiles of all cells.
    """
    best, confidence = proba.argmax(1), proba.max(1)
    own = (confidence[best == kind] for kind in range(proba.shape[1]))
    return np.array([np.quantile(cells if len(cells) >= ENOUGH_CELLS else confidence, FRACTIONS) for cells in own])


def carried_over(quantiles: np.ndarray, query: np.ndarray) -> np.ndarray:
    """The reference's quantiles for a query with these probabilities.

    A clean reference puts its thresholds at 0.99 or more, which a whole type in another batch can miss while plainly
    being that type. So a threshold above `SURE` rejects no larger a share of the query's cells than it was set to.
    """
    return np.minimum(quantiles, np.maximum(SURE, confidence_quantiles(query)))


def thresholds_at(quantiles: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Each type's confidence threshold for its own outlier fraction. A fraction of 0 rejects nothing."""
    between = [np.interp(fraction, FRACTIONS, row) for fraction, row in zip(fractions, quantiles, strict=True)]
    return np.where(fractions > 0, between, 0.0)
