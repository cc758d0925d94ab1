"""Whether the genes that the query has are enough to tell the reference's types apart."""

import numpy as np
import torch

from ..errors import InputError
from ..methods.rejection.markers import marker_weights
from ..methods.training.run import Run
from ..methods.training.splits import places_in_type
from ..methods.training.values import Moments
from ..prepare.cells import Cells
from ..prepare.label_columns import THIN_TYPE
from ..prepare.labels import Labels
from ..prepare.notes import Note, some
from ..prepare.pairing import prepare_reference
from .models.classifier import Classifier

N_MARKERS = 20
MARKERS_NEEDED = 4
CELLS_PER_TYPE = 25


def markers_left_out(shared: Cells, labels: Labels) -> list[Note]:
    """A notice for the types whose markers, among all of the reference's genes, are not among the shared ones."""
    if len(shared.expression.genes) - len(shared.space.members) <= N_MARKERS - MARKERS_NEEDED:
        return []
    cells, codes = prepare_reference(shared.expression)[0], torch.from_numpy(labels.codes).long()
    rows = ((places_in_type(codes + 1, Run()) < CELLS_PER_TYPE) & (codes >= 0)).nonzero()[:, 0]
    profile = Moments.of(cells.read(rows.numpy()), codes[rows], len(labels.types))
    present = np.zeros(len(cells.space), bool)
    present[cells.space.slots[np.isin(cells.space.members.columns, shared.space.members.columns)]] = True
    return _lost_markers(profile, labels.types, cells.space.names, present)


def model_coverage(classifier: Classifier, present: np.ndarray) -> list[Note]:
    """Notes on the model's genes that a query lacks. Raises InputError if it lacks too much."""
    if present.all():
        return []
    means = classifier.profile.on_unit_cells(classifier.columns)[0]
    signal = means.var(0)
    share, needed = (
        float(signal[present[classifier.columns.numpy()]].sum() / signal.sum()),
        classifier.scorer.signal_needed,
    )
    summary = f"The query lacks {(~present).sum():,} of the model's {len(present):,} genes"
    if share < needed:
        raise InputError(
            f"{summary}, and the rest carry only {share:.0%} of what tells its types apart ({needed:.0%} is needed). "
            "Train on the shared genes: pass the reference itself to annotate, or use train(reference, genes=query)."
        )
    note = Note("both", "genes", f"{summary}; the rest carry {share:.0%} of what tells its types apart.")
    return [note, *_lost_markers(classifier.profile, classifier.types, classifier.genes, present)]


def _lost_markers(profile: Moments, types: list[str], genes: np.ndarray, present: np.ndarray) -> list[Note]:
    notes = []
    top = marker_weights(profile.mean[:, candidates := profile.most_variable(3000)]).topk(min(N_MARKERS, len(genes)))
    for name, size, markers in zip(types, profile.sizes, candidates[top.indices].numpy(), strict=True):
        if size >= THIN_TYPE and present[markers].sum() < MARKERS_NEEDED:
            lost = markers[~present[markers]]
            notes.append(
                f"{name!r} loses {len(lost)} of its {len(markers)} best markers, such as {some(genes[lost[:3]])}"
            )
    if not notes:
        return []
    more = f"; so do {len(notes) - 8} more types" if len(notes) > 8 else ""
    message = f"The query lacks genes that mark some types, so they may be missed: {'; '.join(notes[:8])}{more}."
    return [Note("both", "markers", message, "warning")]
