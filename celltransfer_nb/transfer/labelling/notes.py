"""What only a finished run can say about its query, for the input report."""

import numpy as np

from ...methods.constants import CONFIDENCE_LINE, GROUP_CELLS
from ...prepare.genes.lineage_markers import LINEAGES
from ...prepare.notes import Note
from ...results.answers import Answers
from ...results.thresholds import NOVELTY_LINE
from ..models.classifier import Classifier
from .labeller import Labeller


def cell_counts(answers: Answers, min_genes: int) -> list[Note]:
    notes, n_cells, n_empty = [], len(answers.empty), int(answers.empty.sum())
    if n_empty:
        message = (
            f"{n_empty:,} cells express under {min_genes} of the matched genes, or are droplets "
            "of ambient RNA. They are Unknown, and played no part in the other cells' labels."
        )
        notes.append(Note("query", "empty cells", message, "warning" if 2 * n_empty > n_cells else "info"))
    if n_doublets := int((answers.parents[:, 0] >= 0).sum()):
        notes.append(Note("query", "doublets", f"{n_doublets:,} cells look like doublets of two types."))
    return notes


def findings(classifier: Classifier, labeller: Labeller, answers: Answers) -> list[Note]:
    """On how well one reference fits the query."""
    notes = []
    if classifier.types_overlap:
        message = (
            "The shared genes hardly tell even the reference's own cells apart, so few cells get a label. "
            "Supply more genes, or merge close types; the best guesses are still stored."
        )
        notes.append(Note("both", "genes", message, "warning"))
    if not labeller.novelty.foreign:
        return [*notes, *_other_lineages(labeller), *_doubted_groups(classifier, labeller, answers)]
    if classifier.labels_are_odd:
        message = "No group of the query has the markers of any label, since the reference's labels are not cell types."
        notes.append(Note("reference", "label column", message, "warning"))
    elif not answers.empty.all():
        message = (
            "No group of the query has the markers of a type of the reference, so it seems to be another tissue and "
            "its cells are unlike the reference. Use a reference of the same tissue: ct.suggest(query) or "
            "`celltransfer suggest` ranks the ready-made ones. The best guesses are still stored."
        )
        notes.append(Note("query", "tissue", message, "warning"))
    return notes


def _other_lineages(labeller: Labeller) -> list[Note]:
    shown = labeller.novelty.other_lineages.numpy()
    sizes = np.bincount(shown[shown >= 0])
    message = "Some cells have the markers of {}, which their nearest type lacks. They count as unlike the reference."
    return [Note("query", "lineages", message.format(LINEAGES[code])) for code in np.flatnonzero(sizes >= GROUP_CELLS)]


def _doubted_groups(classifier: Classifier, labeller: Labeller, answers: Answers) -> list[Note]:
    """A warning for each group that is mostly unsure because it could be, as a whole, a type that the query lacks."""
    if labeller.doubts is None:
        return []
    notes, doubts = [], labeller.doubts.cpu().numpy()
    best, unsure = answers.proba.argmax(1), answers.proba.max(1) < CONFIDENCE_LINE
    familiar = ~answers.empty & (answers.novelty <= NOVELTY_LINE)
    for kind in np.flatnonzero(doubts.diagonal() < 0.75):
        rival = next(other for other in np.argsort(-doubts[kind]) if other != kind)
        group = familiar & ((best == kind) | (best == rival))
        is_commoner = 2 * (best[group] == kind).sum() > group.sum()  # the rival's row tells of the same group
        if is_commoner and group.sum() >= GROUP_CELLS and unsure[group].mean() > 0.5:
            guessed, other = classifier.types[kind], classifier.types[rival]
            message = (
                f"{int(group.sum()):,} cells could be {guessed!r} or {other!r}: the batch effect could have moved "
                f"either type to where they lie, and the query has no other {other!r} cells to settle it. They are "
                "Unknown. Check the two types' markers, or label them together with a sample that has both."
            )
            notes.append(Note("query", "populations", message, "warning"))
    return notes
