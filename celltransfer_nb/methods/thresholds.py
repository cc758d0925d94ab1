"""The thresholding rule that all methods share."""

import numpy as np

FRACTIONS = np.linspace(0, 1, 201)
ENOUGH_CELLS = 20  # fewer have no 5% quantile to speak of


def confidence_quantiles(held_out: np.ndarray) -> np.ndarray:
    """For each type, the quantiles of the confidence of held-out reference cells that were predicted as it.

    A type with too few such cells takes the quantiles of all cells.
    """
    best, confidence = held_out.argmax(1), held_out.max(1)
    own = (confidence[best == kind] for kind in range(held_out.shape[1]))
    return np.array([np.quantile(cells if len(cells) >= ENOUGH_CELLS else confidence, FRACTIONS) for cells in own])


def thresholds_at(quantiles: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Each type's confidence threshold for its own outlier fraction. A fraction of 0 rejects nothing."""
    between = [np.interp(fraction, FRACTIONS, row) for fraction, row in zip(fractions, quantiles, strict=True)]
    return np.where(fractions > 0, between, 0.0)
