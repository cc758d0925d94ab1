"""The papers' baseline: a linear SVM with rejection (Abdelaal et al. 2019)."""

import warnings

import numpy as np
from anndata import AnnData

from ...prepare.labels import read_labels
from ...prepare.matrix.expression import select_expression
from ...prepare.pairing import prepare

FOLDS = 3


def svm_with_rejection(
    reference: AnnData, query: AnnData, *, label_key: str, seed: int = 0, threshold: float = 0.7
) -> tuple[np.ndarray, np.ndarray]:
    """The code of each cell's most probable type by Platt's calibration, and whether that is below `threshold`."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    source, target, _ = prepare(select_expression(reference, "reference"), select_expression(query, "query"))
    labels = read_labels(reference, label_key)
    labelled = np.flatnonzero(labels.codes >= 0)
    # Calibration needs each type in each fold, so the cells of a tiny type are repeated.
    repeats = np.where(np.bincount(labels.codes[labelled]) < FOLDS, FOLDS, 1)[labels.codes[labelled]]
    rows = np.repeat(np.arange(len(labelled)), repeats)
    classifier = CalibratedClassifierCV(LinearSVC(random_state=seed), cv=FOLDS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        classifier.fit(source.read(labelled)[rows.astype(np.int32)], labels.codes[labelled][rows])
    proba = np.concatenate([classifier.predict_proba(target.read(block)) for block in target.blocks()])
    return classifier.classes_[proba.argmax(1)], proba.max(1) < threshold
