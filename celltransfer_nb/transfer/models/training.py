"""From a reference's cells and labels to a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from ...methods import constants
from ...methods.adaptation.batches import type_offsets
from ...methods.adaptation.neighbours import Landmarks
from ...methods.base import Method
from ...methods.rejection.droplets import fewest_genes
from ...methods.rejection.markers import Levels, marker_weights
from ...methods.rejection.thresholds import confidence_quantiles
from ...methods.training.algebra import split_groups
from ...methods.training.run import Run
from ...methods.training.splits import stratified_sample
from ...methods.training.values import DenseRows, Moments, dense_columns
from ...palette import type_colors
from ...prepare.cells import Cells
from ...prepare.labels import Labels
from ...prepare.notes import Note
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
    rows, types, values, notes = _training_cells(reference, run)
    method = method.for_scaled_values() if reference.cells.space.scaled else method
    capped = method.capped_cells(values)
    profile = Moments.of(capped, types, len(labels.types))
    columns = method.choose_genes(profile)
    x = DenseRows(values, columns, method.prepare, run.device)
    if reference.batches is not None:
        x = x.less(type_offsets(x, types.to(run.device), reference.batches[rows].to(run.device)), types.to(run.device))
    scorer, held_out = method.fit(x, types.to(run.device), run)
    levels = Levels.of(capped, *_subtypes(scorer, x, types, run))

    shown = stratified_sample(types, N_LANDMARKS, run)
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
        levels=levels,
        profile=profile,
        landmarks=landmarks,
        type_sizes=torch.from_numpy(np.bincount(labels.codes[labels.codes >= 0])),
        quantiles=torch.from_numpy(confidence_quantiles(held_out.numpy())),
        fixed_thresholds=scorer.fixed_thresholds(held_out.argmax(1).bincount(minlength=len(labels.types))),
        important=columns[_important(scorer, scorer.prepare(profile.mean[:, columns]))],
    )


def _training_cells(reference: Reference, run: Run) -> tuple[Tensor, Tensor, sparse.csr_array, list[Note]]:
    """Rows, types and values of the cells to train on."""
    codes, notes = torch.from_numpy(reference.labels.codes).long(), []
    rows = (codes >= 0).nonzero()[:, 0]
    if len(rows) > MAX_CELLS:
        message = f"Trained on {MAX_CELLS:,} of its {len(rows):,} labelled cells, thinning only the commonest types."
        notes.append(Note("reference", "cells", message))
        rows = rows[stratified_sample(codes[rows], MAX_CELLS, run)]
    types, values = codes[rows], reference.cells.read(rows.numpy())
    min_genes = fewest_genes(values)
    empty = torch.from_numpy(np.diff(values.indptr) < min_genes)
    empty &= torch.isin(types, types[~empty])  # no type may vanish
    if empty.any():
        message = f"{int(empty.sum()):,} cells express under {min_genes} of the genes and were not trained on."
        notes.append(Note("reference", "empty cells", message))
        rows, types, values = rows[~empty], types[~empty], values[(~empty).numpy()]
    return rows, types, values, notes


def _subtypes(scorer: Method, x: DenseRows, types: Tensor, run: Run) -> tuple[Tensor, Tensor]:
    """Each cell's subtype and each subtype's type, so that a broad type's own subtypes do not look novel."""
    if scorer.published:
        return types, torch.arange(int(types.max()) + 1)
    axes = F.normalize(scorer.gaussians.factors, dim=0)
    n_parts = (types.bincount() // constants.PATCH_CELLS).clamp(max=constants.MAX_SUBTYPES)
    subtypes, owners = split_groups(x.apply(lambda rows: rows @ axes), types.to(run.device), n_parts, run)
    return subtypes.cpu(), owners.cpu()


def _important(scorer: Method, means: Tensor) -> Tensor:
    """Each type's genes that do most for its score, weighted towards those that most other types lack."""
    with torch.enable_grad():
        scores = scorer.scores(means.requires_grad_())
        (slope,) = torch.autograd.grad((scores.diagonal() - scores.mean(1)).sum(), means)
    effect = slope * (means - means.mean(0)).relu()
    return (effect * marker_weights(means).sqrt()).topk(min(N_IMPORTANT, means.shape[1])).indices
