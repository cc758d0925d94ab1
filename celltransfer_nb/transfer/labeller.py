"""A model fitted to one query, which can then label any block of its cells independently."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..inputs.rows import row_range
from ..methods.adaptation.batches import batch_factors, evened
from ..methods.adaptation.landscape import Landscape, Sample
from ..methods.base import Method
from ..methods.rejection.novelty import Novelty
from ..methods.rejection.thresholds import SURE, carried_over, with_floor
from ..methods.training.run import Run
from ..methods.training.values import Feeder, Moments, rescale, with_values
from .job import Job
from .model import Model

SAMPLE_CELLS = 6000
ADAPTABLE_CELLS = 10  # in fewer, a batch effect cannot be told from the cells' own noise
PIECE_CELLS = 512  # dense pieces of this size stay in the processor's cache


class Answers(NamedTuple):
    """A row for each cell."""

    proba: np.ndarray
    unadapted: np.ndarray
    novelty: np.ndarray
    n_genes: np.ndarray
    embedding: np.ndarray
    unadapted_embedding: np.ndarray
    components: np.ndarray


@dataclass(frozen=True)
class Reader:
    """From normalised cells to what a method reads."""

    method: Method
    columns: Tensor
    share: float  # of the reference's counts that lie in the genes which the query has
    device: torch.device
    factors: Tensor | None = None

    def values(self, cells: sparse.csr_array, batches: Tensor | None = None) -> sparse.csr_array:
        """Totals were taken over fewer genes than the model's, which is undone here, and batches are evened out."""
        cells = cells if self.share == 1 else with_values(cells, partial(rescale, factor=self.share))
        return cells if self.factors is None or batches is None else evened(cells, self.factors, batches)

    def read(self, values: sparse.csr_array) -> tuple[Feeder, sparse.csr_array]:
        """The method's input, and the damped values that the landscape and novelty are built on."""
        damped = with_values(values, self.method.damp)
        return Feeder(
            values if self.method.published else damped, self.columns, self.method.finish, self.device
        ), damped


@dataclass(frozen=True)
class Labeller:
    reader: Reader
    adapted: Method
    landscape: Landscape
    novelty: Novelty
    min_genes: int
    quantiles: np.ndarray

    @torch.no_grad()
    def __call__(self, cells: sparse.csr_array, batches: Tensor | None) -> Answers:
        n_cells = cells.shape[0]
        pieces = (slice(start, min(start + PIECE_CELLS, n_cells)) for start in range(0, n_cells, PIECE_CELLS))
        parts = [
            self._label(row_range(cells, rows.start, rows.stop), None if batches is None else batches[rows])
            for rows in pieces
        ]
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def _label(self, cells: sparse.csr_array, batches: Tensor | None) -> Answers:
        reader = self.reader
        x, damped = reader.read(reader.values(cells))
        before = reader.method.predict(x.whole())
        if reader.factors is not None:
            x, damped = reader.read(reader.values(cells, batches))
        components = self.landscape.place(damped)
        after = before if self.adapted is reader.method and reader.factors is None else None
        proba, embedding = (part.cpu() for part in after or self.adapted.predict(x.whole(), components))
        return Answers(
            proba=proba.numpy(),
            unadapted=before.proba.argmax(1).short().cpu().numpy(),
            novelty=self.novelty.score(components.cpu(), proba.argmax(1)).numpy(),
            n_genes=np.diff(cells.indptr).astype(np.int32),
            embedding=embedding.numpy(),
            unadapted_embedding=before.embedding.cpu().numpy(),
            components=components.cpu().numpy(),
        )


def fit_labeller(model: Model, job: Job, run: Run, *, adapt: bool) -> tuple[Labeller, sparse.csr_array]:
    """Adapt on a bounded sample of the query, which is returned too. The model itself is left as it is."""
    present, method, profile, share = torch.from_numpy(job.query.present), model.scorer.replace(), model.profile, 1.0
    if not present.all():
        method = method.without(~present[model.columns])
        profile = Moments(profile.mean * present, profile.square * present, profile.sizes)
        share = 1.0 if model.space.scaled else float(model.abundance[present].sum() / model.abundance.sum())
    min_genes = max(3, round(model.min_genes * share))
    reader = Reader(method.to(run.device), model.columns, share, run.device)
    rows, cells = _sample(job, min_genes, run)
    adapt = adapt and len(rows) >= ADAPTABLE_CELLS

    def fit(reader: Reader, values: sparse.csr_array) -> tuple[Labeller, Tensor]:
        x, damped = reader.read(values)
        landscape, components = Landscape.fit(damped, run)
        sample = Sample(x, components, model.landmarks)
        adapted = method.adapt(sample, run) if adapt and not run.stopped else method
        proba, quantiles = adapted.predict(x.whole(), components).proba, model.quantiles.numpy().copy()
        if adapt and not method.published:
            quantiles = carried_over(quantiles, proba.cpu().numpy())
        if model.faint:  # any batch effect outweighs such types
            quantiles = with_floor(quantiles, SURE)
        guesses = proba.argmax(1)
        novelty = Novelty.fit(profile, damped, landscape.genes, sample, guesses, run)
        return Labeller(reader, adapted, landscape, novelty, min_genes, quantiles), guesses.cpu()

    labeller, guesses = fit(reader, values := reader.values(cells))
    if job.batches is None or not adapt or run.stopped:
        return labeller, cells
    reader = replace(reader, factors=batch_factors(values, guesses, job.batches[rows], int(job.batches.max()) + 1))
    return fit(reader, reader.values(cells, job.batches[rows]))[0], cells


def _sample(job: Job, min_genes: int, run: Run) -> tuple[np.ndarray, sparse.csr_array]:
    """Rows and values of a random sample of the cells that have enough counts."""

    def drawn(rows: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        if len(rows) > SAMPLE_CELLS:
            rows = np.sort(
                np.random.default_rng(run.generator.initial_seed()).choice(rows, SAMPLE_CELLS, replace=False)
            )
        return rows, job.query.read(rows)

    rows, cells = drawn(np.arange(job.query.n_cells))
    usable = np.diff(cells.indptr) >= min_genes
    if usable.mean() < 0.5 and len(rows) < job.query.n_cells:  # unfiltered droplets: look for the cells among them
        counts = np.concatenate([np.diff(job.query.read(block).indptr) for block in job.query.blocks()])
        return drawn(np.flatnonzero(counts >= min_genes)) if counts.max() >= min_genes else (rows, cells)
    return (rows, cells) if usable.all() or not usable.any() else (rows[usable], cells[usable])
