"""What labelling gives for each cell."""

from typing import NamedTuple

import numpy as np


class Answers(NamedTuple):
    """A row for each cell."""

    proba: np.ndarray
    unadapted: np.ndarray
    novelty: np.ndarray
    n_genes: np.ndarray
    empty: np.ndarray
    parents: np.ndarray  # a doublet's two types, or -1
    embedding: np.ndarray
    unadapted_embedding: np.ndarray
    components: np.ndarray
    lineage_confidence: np.ndarray  # a column for each level but the finest
    lineage_novelty: np.ndarray
