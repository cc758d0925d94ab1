"""From a reference's cells and labels to a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..inputs.cells import Cells
from ..inputs.labels import Labels
from ..inputs.notes import Note
from ..methods.adaptation.batches import batch_factors, evened
from ..methods.adaptation.landscape import Landmarks
from ..methods.base import Method
from ..methods.rejection.comparison import marker_weights
from ..methods.rejection.thresholds import confidence_quantiles
from ..methods.training.run import Run
from ..methods.training.splits import at_most
from ..methods.training.values import Feeder, Moments, dense_columns, with_values
from ..palette import type_colors
from .model import Model

MAX_CELLS = 20_000
N_LANDMARKS = 2000
N_IMPORTANT = 10


@dataclass(frozen=True)
class Reference:
    cells: Cells
    labels: Labels
    batches: Tensor | None
    notes: list[Note]

    @property
    def types(self) -> list[str]:
        return self.labels.types

    @property
    def colors(self) -> list[str]:
        return self.labels.colors or type_colors(len(self.types))


def fit_model(reference: Reference, method: Method, params: dict[str, Any], run: Run) -> Model:
    labels = reference.labels
    rows, types, values, min_genes, notes = _training_cells(reference, run)
    if reference.batches is not None:
        batches = reference.batches[rows]
        values = evened(values, batch_factors(values, types, batches, int(batches.max()) + 1), batches)
    method = method.for_scaled_values() if reference.cells.space.scaled else method
    damped = with_values(values, method.damp)
    profile = Moments.of(damped, types, len(labels.types))
    read, moments = (values, Moments.of(values, types, len(labels.types))) if method.published else (damped, profile)
    columns = moments.most_variable(method.n_genes())
    x = Feeder(read, columns, method.finish, run.device)
    scorer, held_out = method.fit(x, types.to(run.device), run)

    shown = at_most(types, N_LANDMARKS, run)
    landmarks = Landmarks(x.apply(scorer.embed)[shown.to(run.device)].cpu(), types[shown], rows[shown])
    few = values[:: 1 + len(rows) // 300]
    scorer, held_out = scorer.cpu(), held_out.cpu()
    return Model(
        types=labels.types,
        colors=reference.colors,
        params=params | scorer.options,
        notes=[*reference.notes, *notes],
        stopped=run.stopped,
        space=reference.cells.space,
        scorer=scorer,
        columns=columns,
        baseline=dense_columns(few, columns).mean(0, keepdim=True),
        abundance=torch.from_numpy(with_values(few, lambda x: x.clamp(0, 20).expm1()).mean(0)).float(),
        profile=profile,
        landmarks=landmarks,
        type_sizes=torch.from_numpy(np.bincount(labels.codes[labels.codes >= 0])),
        quantiles=torch.from_numpy(confidence_quantiles(held_out.numpy())),
        fixed_thresholds=scorer.fixed_thresholds(held_out.argmax(1).bincount(minlength=len(labels.types))),
        important=columns[_important(scorer, scorer.finish(moments.mean[:, columns]))],
        min_genes=min_genes,
    )


def _training_cells(reference: Reference, run: Run) -> tuple[Tensor, Tensor, sparse.csr_array, int, list[Note]]:
    """Rows, types and values of the cells to train on, and how many genes a cell needs for it to be judged."""
    codes, notes = torch.from_numpy(reference.labels.codes).long(), []
    rows = (codes >= 0).nonzero()[:, 0]
    if len(rows) > MAX_CELLS:
        message = f"Trained on {MAX_CELLS:,} of its {len(rows):,} labelled cells, thinning only the commonest types."
        notes.append(Note("reference", "cells", message))
        rows = rows[at_most(codes[rows], MAX_CELLS, run)]
    types, values = codes[rows], reference.cells.read(rows.numpy())
    n_genes = torch.from_numpy(np.diff(values.indptr))
    min_genes = int((0.05 * n_genes.float().quantile(0.5)).clamp(3, 50))
    empty = n_genes < min_genes
    empty &= torch.isin(types, types[~empty])  # no type may vanish
    if empty.any():
        message = f"{int(empty.sum()):,} cells express under {min_genes} of the genes and were not trained on."
        notes.append(Note("reference", "empty cells", message))
        rows, types, values = rows[~empty], types[~empty], values[(~empty).numpy()]
    return rows, types, values, min_genes, notes


def _important(scorer: Method, means: Tensor) -> Tensor:
    """Each type's genes that do most for its score, weighted towards those that most other types lack."""
    with torch.enable_grad():
        scores = scorer.scores(means.requires_grad_())
        (slope,) = torch.autograd.grad((scores.diagonal() - scores.mean(1)).sum(), means)
    effect = slope * (means - means.mean(0)).relu()
    return (effect * marker_weights(means).sqrt()).topk(min(N_IMPORTANT, means.shape[1])).indices
