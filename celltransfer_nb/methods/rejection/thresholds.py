"""The thresholding rules that all methods share."""

import numpy as np

FRACTIONS = np.linspace(0, 1, 201)
OUTLIER_FRACTION = 0.05
SET_CUTOFF = 0.05
ENOUGH_CELLS = 20  # fewer have no 5% quantile to speak of


def confidence_quantiles(proba: np.ndarray, fractions: np.ndarray = FRACTIONS) -> np.ndarray:
    """For each type, the quantiles of the confidence of the cells that were predicted as it.

    A type with too few such cells takes the quantiles of all cells.
    """
    best, confidence = proba.argmax(1), proba.max(1)
    own = (confidence[best == kind] for kind in range(proba.shape[1]))
    enough = (cells if len(cells) >= ENOUGH_CELLS else confidence for cells in own)
    return np.array([np.quantile(cells, fractions, method="lower") for cells in enough], dtype=float)


def fractions_below(quantiles: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The outlier fraction that each type's confidence threshold amounts to."""
    return np.minimum((quantiles < lines[:, None]).sum(1), len(FRACTIONS) - 1) * FRACTIONS[1]


def thresholds_at(quantiles: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Each type's confidence threshold for its own outlier fraction. A fraction of 0 rejects nothing."""
    between = [
        np.interp(fraction, FRACTIONS, row) if fraction else 0
        for fraction, row in zip(fractions, quantiles, strict=True)
    ]
    # Rounded as confidences are, so that a cell which sits on the line is kept.
    return np.where(fractions > 0, np.array(between, np.float32), 0.0).astype(float)


def possible_types(proba: np.ndarray) -> np.ndarray:
    """The best guess, and every other type that is not ruled out."""
    return (proba >= SET_CUTOFF) | (proba == proba.max(1, keepdims=True))
