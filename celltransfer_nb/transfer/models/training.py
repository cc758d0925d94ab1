"""From a reference's cells and labels to a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from ...methods import constants
from ...methods.adaptation.batches import type_offsets
from ...methods.adaptation.neighbours import Landmarks
from ...methods.base import Method
from ...methods.marker_fit import MarkerLists
from ...methods.rejection.droplets import fewest_genes
from ...methods.rejection.markers import Levels, marker_weights
from ...methods.rejection.separation import shared_out
from ...methods.rejection.thresholds import confidence_quantiles
from ...methods.training.algebra import split_groups
from ...methods.training.run import Run
from ...methods.training.splits import stratified_sample
from ...methods.training.values import DenseRows, Moments, dense_columns
from ...palette import tree_colors, type_colors
from ...prepare.cells import Cells
from ...prepare.labels import Labels
from ...prepare.notes import Note
from ...prepare.types.tree import Tree
from ..references.sources import signed
from .classifier import Classifier
from .inseparable import inseparable_types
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
    marker_lists: MarkerLists | None = None  # that chose these cells
    about: Mapping[str, Any] = field(default_factory=dict)  # a ready-made reference's name, hash and citation
    added: Cells | None = None  # a corrected query's, on the same genes; `labels` and `batches` go on into them

    def read(self, rows: np.ndarray) -> sparse.csr_array:
        """These ascending rows."""
        is_own = rows < self.cells.n_cells
        if self.added is None or is_own.all():
            return self.cells.read(rows)
        parts = [self.cells.read(rows[is_own]), self.added.read(rows[~is_own] - self.cells.n_cells)]
        return sparse.vstack(parts, format="csr")


@dataclass(frozen=True)
class Training:
    """All that a model is trained from."""

    references: dict[str, Reference]
    tree: Tree
    matches: pd.DataFrame | None
    naming_notes: list[Note]

    @property
    def notes(self) -> list[Note]:
        own = (signed(one.notes, name, len(self.references)) for name, one in self.references.items())
        return [*chain.from_iterable(own), *self.naming_notes]

    @property
    def colors(self) -> list[str]:
        if self.tree.has_levels:
            colors = tree_colors([self.tree.path_of(name) for name in self.tree.order if name in self.tree.types])
            return [colors[name] for name in self.tree.names]
        own = next(iter(self.references.values())).labels.colors
        return own if own and len(self.references) == 1 else type_colors(len(self.tree.types))


class Fitted(NamedTuple):
    classifier: Classifier
    held_out: Tensor  # probabilities for reference cells that it was not trained on
    notes: list[Note]


def fit_model(training: Training, method: Method, params: dict[str, Any], run: Run) -> Model:
    tree, colors, notes, fitted = training.tree, training.colors, training.notes, {}
    for name, reference in training.references.items():
        run.restart()
        run.types, run.colors = (types := reference.labels.types), [colors[tree.positions[one]] for one in types]
        fitted[name] = fit_classifier(reference, method, run)
        notes += signed(fitted[name].notes, name, len(training.references))
    return Model(
        tree=tree,
        colors=colors,
        quantiles=_quantiles(tree, list(fitted.values())),
        params=params | method.options,
        notes=notes,
        stopped=run.stopped,
        classifiers={name: one.classifier for name, one in fitted.items()},
        matches=training.matches,
    )


def fit_classifier(reference: Reference, method: Method, run: Run) -> Fitted:
    labels = reference.labels
    rows, types, values, notes = _training_cells(reference, run)
    method, capped, profile, x = read_for(
        method, values, types, len(labels.types), run, scaled=reference.cells.space.scaled
    )
    columns = x.columns
    if reference.batches is not None:
        x = x.less(type_offsets(x, types.to(run.device), reference.batches[rows].to(run.device)), types.to(run.device))
    scorer, held_out = method.fit(x, types.to(run.device), run)
    levels = Levels.of(capped, *_subtypes(scorer, x, types, run))

    n_own = int((rows < reference.cells.n_cells).sum())  # a landmark is a row of the reference itself
    shown = stratified_sample(types[:n_own], N_LANDMARKS, run)
    landmarks = Landmarks(x.apply(scorer.embed)[shown.to(run.device)].cpu(), types[shown], rows[shown])
    few = values[:: 1 + len(rows) // 300]
    groups, group_shares, group_notes = inseparable_types(scorer, x, types.to(run.device), labels.types)
    if reference.marker_lists is not None:  # there is no column of labels to doubt
        group_notes = [note for note in group_notes if note.topic != "label column"]
    scorer, held_out = scorer.cpu(), shared_out(held_out.cpu(), groups, group_shares)
    classifier = Classifier(
        types=labels.types,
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
        groups=groups,
        group_shares=group_shares,
        marker_lists=reference.marker_lists,
    )
    return Fitted(classifier, held_out, [*notes, *group_notes])


def read_for(
    method: Method, values: sparse.csr_array, types: Tensor, n_types: int, run: Run, *, scaled: bool
) -> tuple[Method, sparse.csr_array, Moments, DenseRows]:
    """The method for this kind of values, the values as it caps them, their types' moments, and its genes' rows."""
    method = method.for_scaled_values() if scaled else method
    capped = method.capped_cells(values)
    profile = Moments.of(capped, types, n_types)
    return method, capped, profile, DenseRows(values, method.choose_genes(profile), method.prepare, run.device)


def _quantiles(tree: Tree, fitted: list[Fitted]) -> Tensor:
    """Of the held-out cells' confidence in each name of the tree, from the first reference that has it."""
    rows: dict[str, np.ndarray] = {}
    for classifier, _, _ in fitted:
        rows = dict(zip(classifier.types, classifier.quantiles.numpy(), strict=True)) | rows
    for classifier, held_out, _ in fitted:
        for groups in tree.lineages(classifier.types).T:
            codes, members = np.unique(groups, return_inverse=True)
            summed = (held_out @ F.one_hot(torch.from_numpy(members)).float()).clamp(max=1).numpy()
            rows = dict(zip([tree.names[code] for code in codes], confidence_quantiles(summed), strict=True)) | rows
    return torch.from_numpy(np.array([rows[name] for name in tree.names]))


def _training_cells(reference: Reference, run: Run) -> tuple[Tensor, Tensor, sparse.csr_array, list[Note]]:
    """Rows, types and values of the cells to train on."""
    codes, notes = torch.from_numpy(reference.labels.codes).long(), []
    rows = (codes >= 0).nonzero()[:, 0]
    if len(rows) > MAX_CELLS:
        message = f"Trained on {MAX_CELLS:,} of its {len(rows):,} labelled cells, thinning only the commonest types."
        notes.append(Note("reference", "cells", message))
        rows = rows[stratified_sample(codes[rows], MAX_CELLS, run)]
    types, values = codes[rows], reference.read(rows.numpy())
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
