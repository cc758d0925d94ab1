"""A model fitted to one query, which can then label any block of its cells independently."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ...methods import constants
from ...methods.adaptation.batches import query_offsets
from ...methods.adaptation.neighbours import NeighbourGraph, Neighbourhood, Sample
from ...methods.base import Method, Prediction
from ...methods.rejection.doublets import Doublets, shared_between_parents
from ...methods.rejection.doubt import group_doubts
from ...methods.rejection.droplets import Droplets
from ...methods.rejection.lineages import lineage_confidence
from ...methods.rejection.novelty import Lineages, Novelty
from ...methods.rejection.separation import shared_out
from ...methods.training.run import Run
from ...prepare.cells import Cells
from ...prepare.matrix.rows import row_range
from ...prepare.types.tree import Tree
from ...results.answers import Answers
from ..models.classifier import Classifier
from .novelty_genes import genes_for_novelty
from .reader import Reader
from .sampling import sample_cells

PIECE_CELLS = 512  # dense pieces of this size stay in the processor's cache


def in_pieces(cells: sparse.csr_array) -> Iterator[tuple[slice, sparse.csr_array]]:
    for start in range(0, cells.shape[0], PIECE_CELLS):
        stop = min(start + PIECE_CELLS, cells.shape[0])
        yield slice(start, stop), row_range(cells, start, stop)


@dataclass(frozen=True)
class Query:
    cells: Cells  # on one classifier's genes
    batches: Tensor | None


@dataclass(frozen=True)
class Labeller:
    reader: Reader
    adapted: Method
    offsets: Tensor | None  # of the query's batches
    graph: NeighbourGraph
    droplets: Droplets
    novelty: Novelty
    doubts: Tensor | None
    doublets: Doublets | None
    inseparable: tuple[Tensor, Tensor]  # the arguments of `shared_out`
    lineages: Tensor

    @torch.no_grad()
    def __call__(self, cells: sparse.csr_array, batches: Tensor | None) -> Answers:
        parts = []
        for rows, piece in in_pieces(cells):
            x, neighbourhood = self.reader.read(piece).whole(), self.graph.locate(self.adapted.capped_cells(piece))
            parts.append(self.label(piece, x, neighbourhood, None if batches is None else batches[rows]))
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def label(
        self,
        cells: sparse.csr_array,
        x: Tensor,
        neighbourhood: Neighbourhood,
        batches: Tensor | None,
        after: Prediction | None = None,
    ) -> Answers:
        """The answers for cells that are already read and placed, and perhaps predicted by the adapted method."""
        before = self.reader.method.predict(x)
        if self.offsets is not None and batches is not None:
            x = x - self.offsets[batches.to(x.device)]
        after = before if self.adapted is self.reader.method else after or self.adapted.predict(x, neighbourhood)
        empty, parents = self.droplets(cells), torch.full((len(x), 2), -1)
        if self.doublets is not None:
            parents = self.doublets(cells, neighbourhood)
            parents[torch.from_numpy(empty)] = -1
        proba = self._settled(after.proba, parents)
        confidence = proba[:, :0]
        if self.lineages.shape[1]:
            own = self._settled(self.adapted.own_probabilities(after), parents)
            confidence = lineage_confidence(proba, own, self.lineages.to(proba.device))
        novelty = self.novelty.score(neighbourhood).cpu().numpy()
        return Answers(
            proba=proba.cpu().numpy(),
            unadapted=shared_out(before.proba, *self.inseparable).argmax(1).short().cpu().numpy(),
            novelty=np.ascontiguousarray(novelty[:, -1]),
            n_genes=np.diff(cells.indptr).astype(np.int32),
            empty=empty,
            parents=parents.short().cpu().numpy(),
            embedding=after.embedding.cpu().numpy(),
            unadapted_embedding=before.embedding.cpu().numpy(),
            components=neighbourhood.components.cpu().numpy(),
            lineage_confidence=confidence.cpu().numpy(),
            lineage_novelty=novelty[:, :-1],
        )

    def _settled(self, proba: Tensor, parents: Tensor) -> Tensor:
        """With the doubts about whole groups, about types that cannot be told apart, and about doublets."""
        if self.doubts is not None:
            proba = proba @ self.doubts
        proba = shared_out(proba, *self.inseparable)
        return proba if self.doublets is None or self.adapted.published else shared_between_parents(proba, parents)


def fit_labeller(
    classifier: Classifier, query: Query, tree: Tree, run: Run, *, adapt: bool
) -> tuple[Labeller, Answers | None]:
    """Adapt a copy of the model on a bounded sample of the query. If that is the whole query, its answers come too."""
    present = torch.from_numpy(query.cells.present)
    reader = Reader.of(classifier, present, run.device)
    levels = classifier.levels if present.all() else classifier.levels.among(present)
    rows, cells, droplets = sample_cells(query.cells, levels.mean, run)
    capped = reader.method.capped_cells(cells)
    graph, neighbourhood = NeighbourGraph.fit(capped, run)
    x = reader.read(cells)

    method = adapted = reader.method
    sample, offsets = Sample(x, neighbourhood, classifier.landmarks), None
    if adapt and len(rows) >= constants.ADAPTABLE_CELLS and not run.stopped:
        adapted = method.adapt(sample, run)
        if query.batches is not None and not run.stopped:
            batches = query.batches[rows].to(run.device)
            offsets = query_offsets(sample, adapted.scores, batches, int(query.batches.max()) + 1)
            sample = replace(sample, x=x.less(offsets, batches))
            adapted = method.adapt(sample, run)

    inseparable, doubts = (classifier.groups, classifier.group_shares), None
    after = adapted.predict(sample.x.whole(), neighbourhood)
    guesses = shared_out(after.proba, *inseparable).argmax(1)
    if adapted is not method and not method.published:
        centres = sample.x.means(guesses, len(classifier.types)) / method.cell_length
        doubts = group_doubts(centres, guesses.bincount(minlength=len(centres)).float(), method.gaussians)
    doublets = None if classifier.space.scaled else Doublets.fit(cells, graph, guesses, run)
    lineages = Lineages(torch.from_numpy(tree.lineages(classifier.types)), classifier.type_sizes.float())
    if classifier.marker_lists is None:
        genes = genes_for_novelty(classifier, graph, query.cells, rows)
        novelty = Novelty.fit(levels, capped, genes, neighbourhood, guesses, lineages, run)
    else:
        novelty = Novelty.of_fits(classifier.marker_lists.fits(cells, neighbourhood).to(run.device), len(tree.levels))
    labeller = Labeller(
        reader, adapted, offsets, graph, droplets, novelty, doubts, doublets, inseparable, lineages.groups
    )
    is_whole = len(rows) == query.cells.n_cells
    return labeller, labeller.label(cells, x.whole(), neighbourhood, query.batches, after) if is_whole else None
