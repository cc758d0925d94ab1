"""Labelling a query with each classifier of a model."""

from typing import NamedTuple

import numpy as np

from ...methods.training.run import Run
from ...prepare.notes import Note
from ...results.answers import Answers
from ..models.model import Model
from ..references.sources import signed
from .joining import join_answers, own_calls
from .labeller import Query, fit_labeller
from .notes import cell_counts, findings
from .streaming import label_all


class Labelled(NamedTuple):
    answers: Answers
    calls: dict[str, np.ndarray]  # with several references, each one's own guesses
    min_genes: int
    notes: list[Note]


def label_query(model: Model, queries: dict[str, Query], run: Run, *, adapt: bool) -> Labelled:
    answers, notes, min_genes = {}, [], {}
    for name, classifier in model.classifiers.items():
        run.restart()  # so that a saved model gives what training it here does
        run.types = classifier.types
        run.colors = [model.colors[model.tree.positions[own]] for own in classifier.types]
        labeller, found = fit_labeller(classifier, queries[name], model.tree, run, adapt=adapt)
        found = found or label_all(labeller, queries[name], run)
        notes += signed(findings(classifier, labeller, found), name, len(queries))
        answers[name] = found if name == model.lead_name else _without_maps(found)
        min_genes[name] = labeller.droplets.min_genes
    calls = {name: own_calls(model, name, found) for name, found in answers.items()} if len(answers) > 1 else {}
    joined = join_answers(model, answers, calls) if calls else answers[model.lead_name]
    return Labelled(
        joined, calls, min_genes[model.lead_name], [*cell_counts(joined, min_genes[model.lead_name]), *notes]
    )


def _without_maps(answers: Answers) -> Answers:
    """Only the leading reference's are kept, and they are most of the memory."""
    nothing = np.empty((len(answers.proba), 0), np.float32)
    return answers._replace(embedding=nothing, unadapted_embedding=nothing, components=nothing)
