"""A model fitted to one query, which can then label any block of its cells independently."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ...methods import constants
from ...methods.adaptation.batches import query_offsets
from ...methods.adaptation.neighbours import NeighbourGraph, Neighbourhood, Sample
from ...methods.base import Method
from ...methods.rejection.doublets import Doublets, shared_between_parents
from ...methods.rejection.doubt import group_doubts
from ...methods.rejection.droplets import Droplets
from ...methods.rejection.novelty import Novelty
from ...methods.training.run import Run
from ...prepare.matrix.rows import row_range
from ...results.writing import Answers
from ..job import Job
from ..models.model import Model
from .reader import Reader
from .sampling import sample_cells

PIECE_CELLS = 512  # dense pieces of this size stay in the processor's cache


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

    @torch.no_grad()
    def __call__(self, cells: sparse.csr_array, batches: Tensor | None) -> Answers:
        parts = []
        for start in range(0, cells.shape[0], PIECE_CELLS):
            stop = min(start + PIECE_CELLS, cells.shape[0])
            piece = row_range(cells, start, stop)
            x, neighbourhood = self.reader.read(piece).whole(), self.graph.locate(self.adapted.capped_cells(piece))
            parts.append(self.label(piece, x, neighbourhood, None if batches is None else batches[start:stop]))
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def label(
        self, cells: sparse.csr_array, x: Tensor, neighbourhood: Neighbourhood, batches: Tensor | None
    ) -> Answers:
        """The answers for cells that are already read and placed."""
        before = self.reader.method.predict(x)
        if self.offsets is not None and batches is not None:
            x = x - self.offsets[batches.to(x.device)]
        proba, embedding = before if self.adapted is self.reader.method else self.adapted.predict(x, neighbourhood)
        if self.doubts is not None:
            proba = proba @ self.doubts
        empty, parents = self.droplets(cells), torch.full((len(x), 2), -1)
        if self.doublets is not None:
            parents = self.doublets(cells, neighbourhood)
            parents[torch.from_numpy(empty)] = -1
            proba = proba if self.adapted.published else shared_between_parents(proba, parents)
        return Answers(
            proba=proba.cpu().numpy(),
            unadapted=before.proba.argmax(1).short().cpu().numpy(),
            novelty=self.novelty.score(neighbourhood).cpu().numpy(),
            n_genes=np.diff(cells.indptr).astype(np.int32),
            empty=empty,
            parents=parents.short().cpu().numpy(),
            embedding=embedding.cpu().numpy(),
            unadapted_embedding=before.embedding.cpu().numpy(),
            components=neighbourhood.components.cpu().numpy(),
        )


def fit_labeller(model: Model, job: Job, run: Run, *, adapt: bool) -> tuple[Labeller, Answers | None]:
    """Adapt a copy of the model on a bounded sample of the query. If that is the whole query, its answers come too."""
    present = torch.from_numpy(job.query.present)
    reader = Reader.of(model, present, run.device)
    levels = model.levels if present.all() else model.levels.among(present)
    rows, cells, droplets = sample_cells(job.query, levels.mean, run)
    x, capped = reader.read(cells), reader.method.capped_cells(cells)
    graph, neighbourhood = NeighbourGraph.fit(capped, run)

    method = adapted = reader.method
    sample, offsets = Sample(x, neighbourhood, model.landmarks), None
    if adapt and len(rows) >= constants.ADAPTABLE_CELLS and not run.stopped:
        adapted = method.adapt(sample, run)
        if job.batches is not None and not run.stopped:
            batches = job.batches[rows].to(run.device)
            offsets = query_offsets(sample, adapted.scores, batches, int(job.batches.max()) + 1)
            sample = replace(sample, x=x.less(offsets, batches))
            adapted = method.adapt(sample, run)

    guesses, doubts = _guesses(adapted, sample), None
    if adapted is not method and not method.published:
        centres = sample.x.means(guesses, len(model.types)) / method.cell_length
        doubts = group_doubts(centres, guesses.bincount(minlength=len(centres)).float(), method.gaussians)
    doublets = None if model.space.scaled else Doublets.fit(cells, graph, guesses, run)
    variable = model.profile.most_variable(constants.N_GENES, constants.BETWEEN_TYPES)
    variable = torch.cat([variable, graph.genes]).unique()
    novelty = Novelty.fit(levels, capped, variable[present[variable]], neighbourhood, guesses, run)
    labeller = Labeller(reader, adapted, offsets, graph, droplets, novelty, doubts, doublets)
    is_whole = len(rows) == job.query.n_cells
    return labeller, labeller.label(cells, x.whole(), neighbourhood, job.batches) if is_whole else None


def _guesses(method: Method, sample: Sample) -> Tensor:
    return method.predict(sample.x.whole(), sample.neighbourhood).proba.argmax(1)
