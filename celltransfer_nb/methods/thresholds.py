"""The thresholding rule that all methods share."""

import numpy as np

FRACTIONS = np.linspace(0, 1, 201)


def thresholds_at(quantiles: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Each type's confidence threshold for its own outlier fraction. A fraction of 0 rejects nothing."""
    between = [np.interp(fraction, FRACTIONS, row) for fraction, row in zip(fractions, quantiles, strict=True)]
    return np.where(fractions > 0, between, 0.0)
