"""The checked inputs of one call, before anything is trained."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import torch
from anndata import AnnData
from torch import Tensor

from ..errors import InputError
from ..prepare.cells import Cells
from ..prepare.groups import read_groups
from ..prepare.matrix.expression import Expression, select_expression
from ..prepare.notes import Note
from ..prepare.pairing import prepare, prepare_query, prepare_reference
from ..prepare.types.tree import Tree
from .coverage import markers_left_out, model_coverage
from .labelling.labeller import Query
from .models.model import Model
from .models.training import Reference, Training
from .references.corrected import Corrected
from .references.given import References, about_of
from .references.sample import refuse_samples_as_labels
from .references.seeds import on_genes
from .references.sources import LabelMap, Source, blaming, read_sources, signed
from .references.vocabulary import Hierarchy, Vocabulary, read_vocabulary

MAX_BATCHES = 1000


@dataclass(frozen=True)
class Naming:
    """The arguments that say what the references' cells are."""

    label_key: Any
    hierarchy: Hierarchy
    label_map: LabelMap

    def read(self, references: References, matrix: dict[str, Any], query: Expression | None = None) -> Vocabulary:
        sources = read_sources(references, self.label_key, self.label_map, matrix, query)
        for source in sources:
            with blaming(source.name, len(sources)):
                refuse_samples_as_labels(source)
        return read_vocabulary(sources, self.hierarchy, self.label_map)


@dataclass(frozen=True)
class Job:
    source: Training | Model
    queries: dict[str, Query]  # on each reference's genes
    notes: list[Note]  # on the query and the match; the source has its own


def plan(
    query: AnnData,
    source: References | Model,
    naming: Naming,
    *,
    batch_key: str | None,
    matrix: dict[str, Any],
    reference_matrix: dict[str, Any],
) -> Job:
    """Choose the matrices, match the genes and read the labels. Each `matrix` holds a side's `layer` and `scale`."""
    if isinstance(source, Model):
        return _with_model(query, source, naming, batch_key, matrix)
    expression = select_expression(query, "query", **matrix)
    vocabulary = naming.read(source, reference_matrix, expression)
    # The column may be on some sides only, but not on none.
    on_a_reference = any(batch_key in source.adata.obs.columns for source in vocabulary.sources)
    on_query = batch_key in query.obs.columns or not on_a_reference
    batches, batch_notes = read_batches(query, batch_key if on_query else None, "query")
    references, queries, notes = {}, {}, {}
    for one in vocabulary.sources:
        with blaming(one.name, len(vocabulary.sources)):
            shared, cells, pair_notes = prepare(one.expression, expression)
            own_key = batch_key if batch_key in one.adata.obs.columns else None
            references[one.name] = _reference(one, shared, *read_batches(one.adata, own_key, "reference"))
        queries[one.name], notes[one.name] = Query(cells, batches), [*pair_notes, *markers_left_out(shared, one.labels)]
    training = Training(references, vocabulary.tree, vocabulary.matches, vocabulary.notes)
    return Job(training, queries, [*_together(notes), *batch_notes])


def plan_training(
    source: References,
    naming: Naming,
    *,
    genes: AnnData | Iterable[str] | None,
    batch_key: str | None,
    matrix: dict[str, Any],
    corrected: Corrected | None = None,
) -> Training:
    """The same with no query, on all genes, on these or on those of a corrected query."""
    if corrected and genes is not None:
        raise InputError("With corrections, the model has that query's genes. Leave genes out, or subset the query.")
    wanted = select_expression(genes, "query") if isinstance(genes, AnnData) else None if genes is None else list(genes)
    wanted = corrected.expression if corrected else wanted
    vocabulary = naming.read(source, matrix, wanted if isinstance(wanted, Expression) else None)
    on_some = any(batch_key in source.adata.obs.columns for source in vocabulary.sources)
    references = {}
    for one in vocabulary.sources:
        with blaming(one.name, len(vocabulary.sources)):
            cells, query_cells, notes = _on_genes(one.expression, wanted)
            own_key = batch_key if batch_key in one.adata.obs.columns or not on_some else None
            batches, batch_notes = read_batches(one.adata, own_key, "reference")
        references[one.name] = _reference(one, cells, batches, [*notes, *batch_notes])
        if corrected:
            references[one.name] = _with_corrected(references[one.name], corrected, query_cells, vocabulary.tree)
    tree = corrected.grown(vocabulary.tree, naming.hierarchy) if corrected else vocabulary.tree
    return Training(references, tree, vocabulary.matches, vocabulary.notes)


def _with_corrected(reference: Reference, corrected: Corrected, cells: Cells | None, tree: Tree) -> Reference:
    labels, note = corrected.added_to(reference.labels, tree)
    batches = reference.batches
    if batches is not None:
        batches = torch.cat([batches, (batches.max() + 1).repeat(len(corrected.labels))])
    notes = [*reference.notes, note]
    # Marker lists are dropped, since they could not judge the novelty of a type that has none.
    return replace(reference, labels=labels, batches=batches, notes=notes, marker_lists=None, added=cells)


def _reference(source: Source, cells: Cells, batches: Tensor | None, notes: list[Note]) -> Reference:
    lists = on_genes(source.markers, cells.space)[0] if source.markers else None
    return Reference(cells, source.labels, batches, notes, lists, about_of(source.adata))


def _on_genes(reference: Expression, genes: Expression | list[str] | None) -> tuple[Cells, Cells | None, list[Note]]:
    """The reference's cells and, if the genes are a query's, that query's."""
    if not isinstance(genes, Expression):
        cells, notes = prepare_reference(reference, genes)
        return cells, None, notes
    cells, query_cells, notes = prepare(reference, genes)
    return cells, query_cells, [note for note in notes if note.side == "reference"]


def _with_model(query: AnnData, model: Model, naming: Naming, batch_key: str | None, matrix: dict[str, Any]) -> Job:
    if naming.hierarchy is not None or naming.label_map is not None:
        raise InputError(
            "hierarchy and label_map are settled in training, and a model brings its own. "
            "Give them to train, or pass the reference instead of the model."
        )
    expression = select_expression(query, "query", **matrix)
    batches, batch_notes = read_batches(query, batch_key, "query")
    queries, notes = {}, {}
    for name, classifier in model.classifiers.items():
        with blaming(name, len(model.classifiers)):
            cells, pair_notes = prepare_query(expression, classifier.space)
            queries[name], notes[name] = (
                Query(cells, batches),
                [*pair_notes, *model_coverage(classifier, cells.present)],
            )
    return Job(model, queries, [*_together(notes), *batch_notes])


def _together(notes: dict[str, list[Note]]) -> list[Note]:
    """Each reference's notes under its name, and those on the query alone once."""
    return list(
        dict.fromkeys(
            note if note.side == "query" else signed([note], name, len(notes))[0]
            for name, own in notes.items()
            for note in own
        )
    )


def read_batches(adata: AnnData, key: str | None, side: str) -> tuple[Tensor | None, list[Note]]:
    """Each cell's batch, or None where there is only one. Cells with no value form a batch of their own."""
    if key is None:
        return None, []
    found, batches = torch.tensor(read_groups(adata, key, side).codes).unique(return_inverse=True)
    if len(found) > min(MAX_BATCHES, max(20, len(batches) // 2)):
        raise InputError(
            f"The {side}'s {key!r} has {len(found):,} different values for {len(batches):,} cells, so it does not hold "
            f"batches (the limit is {MAX_BATCHES:,}, and one per two cells). Name the column of donors or runs."
        )
    if len(found) == 1:
        return None, []
    return batches, [Note(side, "batches", f"The {len(found)} batches in {key!r} are evened out, type by type.")]
