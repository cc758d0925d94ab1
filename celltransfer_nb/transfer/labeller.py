"""A model fitted to one query, which can then label any block of its cells independently."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..inputs.rows import row_range
from ..methods import constants
from ..methods.adaptation.batches import query_offsets
from ..methods.adaptation.landscape import Landscape, Place, Sample
from ..methods.base import Method
from ..methods.rejection.doublets import Doublets, shared_between_parents
from ..methods.rejection.doubt import group_doubts
from ..methods.rejection.droplets import Droplets
from ..methods.rejection.novelty import Novelty
from ..methods.training.run import Run
from .job import Job
from .model import Model
from .reader import Reader
from .sampling import sample_cells

PIECE_CELLS = 512  # dense pieces of this size stay in the processor's cache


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


@dataclass(frozen=True)
class Labeller:
    reader: Reader
    adapted: Method
    offsets: Tensor | None  # of the query's batches
    landscape: Landscape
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
            x, place = self.reader.read(piece).whole(), self.landscape.place(self.adapted.capped_cells(piece))
            parts.append(self.label(piece, x, place, None if batches is None else batches[start:stop]))
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def label(self, cells: sparse.csr_array, x: Tensor, place: Place, batches: Tensor | None) -> Answers:
        """The answers for cells that are already read and placed."""
        before = self.reader.method.predict(x)
        if self.offsets is not None and batches is not None:
            x = x - self.offsets[batches.to(x.device)]
        proba, embedding = before if self.adapted is self.reader.method else self.adapted.predict(x, place)
        if self.doubts is not None:
            proba = proba @ self.doubts
        empty, parents = self.droplets(cells), torch.full((len(x), 2), -1)
        if self.doublets is not None:
            parents = self.doublets(cells, place)
            parents[torch.from_numpy(empty)] = -1
            proba = proba if self.adapted.published else shared_between_parents(proba, parents)
        return Answers(
            proba=proba.cpu().numpy(),
            unadapted=before.proba.argmax(1).short().cpu().numpy(),
            novelty=self.novelty.score(place).cpu().numpy(),
            n_genes=np.diff(cells.indptr).astype(np.int32),
            empty=empty,
            parents=parents.short().cpu().numpy(),
            embedding=embedding.cpu().numpy(),
            unadapted_embedding=before.embedding.cpu().numpy(),
            components=place.components.cpu().numpy(),
        )


def fit_labeller(model: Model, job: Job, run: Run, *, adapt: bool) -> tuple[Labeller, Answers | None]:
    """Adapt a copy of the model on a bounded sample of the query. If that is the whole query, its answers come too."""
    present = torch.from_numpy(job.query.present)
    reader = Reader.of(model, present, run.device)
    levels = model.levels if present.all() else model.levels.among(present)
    rows, cells, droplets = sample_cells(job.query, levels.mean, run)
    x, capped = reader.read(cells), reader.method.capped_cells(cells)
    landscape, place = Landscape.fit(capped, run)

    method = adapted = reader.method
    sample, offsets = Sample(x, place, model.landmarks), None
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
    doublets = None if model.space.scaled else Doublets.fit(cells, landscape, guesses, run)
    variable = model.profile.most_variable(constants.N_GENES, constants.BETWEEN_TYPES)
    variable = torch.cat([variable, landscape.genes]).unique()
    novelty = Novelty.fit(levels, capped, variable[present[variable]], place, guesses, run)
    labeller = Labeller(reader, adapted, offsets, landscape, droplets, novelty, doubts, doublets)
    is_whole = len(rows) == job.query.n_cells
    return labeller, labeller.label(cells, x.whole(), place, job.batches) if is_whole else None


def _guesses(method: Method, sample: Sample) -> Tensor:
    return method.predict(sample.x.whole(), sample.place).proba.argmax(1)
