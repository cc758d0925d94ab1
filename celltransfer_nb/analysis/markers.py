"""The genes that a type's label, or a selection's, rests on."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..results.fields import Fields
from ..results.levels import fields_at
from ..results.names import DEFAULT_KEY
from ..results.selection import positions
from .differential import differential
from .groups import subsample

if TYPE_CHECKING:
    from torch import Tensor

    from ..transfer.models.classifier import Classifier
    from ..transfer.models.model import Model

SELECTION = "selection"
CELLS_PER_TYPE = 32
SELECTED_CELLS = 128
PATH_STEPS = 12


def markers(
    query: AnnData,
    model: "Model | None" = None,
    *,
    selection: Any = None,
    n_genes: int = 5,
    level: str | None = None,
    key: str = DEFAULT_KEY,
) -> pd.DataFrame:
    """The genes that speak most for each type, or for the labels of a selection.

    With a model, these are integrated gradients from the reference's mean cell to a sample of the query's
    cells, for any method. A gene counts only where the cells have more of it than that mean cell, and
    only by the share of its level that is above that cell's.

    Parameters
    ----------
    query
        An annotated query.
    model
        The model that annotated it, from `train` or `return_model=True`. Without one, each type gets the ten or
        fewer genes that were stored with the labels, and a selection gets the genes that `differential` finds higher
        than in the other cells.
    selection
        Cells, as a mask, positions or barcodes, to explain in place of the types.
    n_genes
        How many genes to give for each.
    level
        Explain the names of this level. By default the finest.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    A row for each `type` (or "selection") and `gene`, with its `rank` from 1 and its `score`: the weighted
    attribution, or `differential`'s score, or missing for a stored gene. A model's genes are spelled as in the
    reference.
    """
    fields = fields_at(query, key, level)
    if n_genes < 1:
        raise InputError(f"n_genes is {n_genes}, but must be at least 1.")
    if model is not None:
        scores = _attributions(fields, model, selection)
    elif selection is not None:
        test = differential(query, selection, sample_key=False, n_splits=0, max_cells=1000, key=key)
        scores = {SELECTION: test[test["score"] > 0].set_index("gene")["score"].sort_values(ascending=False)}
    else:
        scores = {name: pd.Series(np.nan, genes) for name, genes in zip(fields.types, fields.genes, strict=True)}
    rows = [
        (name, str(gene), rank, float(score))
        for name, genes in scores.items()
        for rank, (gene, score) in enumerate(genes.iloc[:n_genes].items(), 1)
    ]
    return pd.DataFrame(rows, columns=["type", "gene", "rank", "score"])


def _attributions(fields: Fields, model: "Model", selection: Any) -> dict[str, pd.Series]:
    if list(model.types) != fields.finest.types:
        raise InputError("This model has other types than the query's labels. Pass the model that annotated it.")
    if selection is None:
        best, labelled = fields.best, fields.rejections() < 0
        members = {name: np.flatnonzero((best == code) & labelled) for code, name in enumerate(fields.types)}
        groups = {name: subsample(rows, CELLS_PER_TYPE) for name, rows in members.items() if len(rows)}
    else:
        groups = {SELECTION: subsample(positions(fields.query, selection), SELECTED_CELLS)}
    if not sum(map(len, groups.values())):
        return {}

    # Each group is explained by a reference that has its commonest type.
    best = fields.finest.best
    by_classifier: dict[Classifier, dict[str, np.ndarray]] = defaultdict(dict)
    for name, rows in groups.items():
        by_classifier[model.classifier_of(model.types[np.bincount(best[rows]).argmax()])][name] = rows
    found: dict[str, pd.Series] = {}
    for classifier, own_groups in by_classifier.items():
        found |= _scores(fields, classifier, own_groups, model.tree.covers(classifier.types))
    return {name: found[name] for name in groups}


def _scores(
    fields: Fields, classifier: "Classifier", groups: dict[str, np.ndarray], covers: np.ndarray
) -> dict[str, pd.Series]:
    import torch

    best = fields.finest.best
    groups = {name: rows[covers[:, best[rows]].any(0)] for name, rows in groups.items()}
    every = np.sort(np.concatenate(list(groups.values())))
    baseline, targets = classifier.baseline, torch.from_numpy(covers.argmax(0)[best[every]])
    features, found = classifier.read_features(fields.query, every, **fields.record.matrix()).to(baseline.device), {}
    for name, rows in groups.items():
        places = np.searchsorted(every, rows)
        x, target = features[places], targets[places].to(baseline.device)
        shares = _integrated_gradients(classifier, x, target)
        # A gene that all cells have, such as MALAT1, can sway the score and yet mark nothing.
        own_share = (1 - baseline[0].relu() / x.mean(0).clamp(min=1e-9)).relu() * (x.mean(0) > baseline[0])
        scores = (shares * (x > baseline)).mean(0) * own_share
        found[name] = pd.Series(scores.detach().cpu().numpy(), classifier.features).nlargest(int((scores > 0).sum()))
    return found


def _integrated_gradients(classifier: "Classifier", x: "Tensor", types: "Tensor") -> "Tensor":
    """Each gene's share in the rise of each cell's type's score, on the way from the reference's mean cell."""
    import torch

    way, slope = x - classifier.baseline, torch.zeros_like(x)
    for node, weight in zip(*np.polynomial.legendre.leggauss(PATH_STEPS), strict=True):
        with torch.enable_grad():
            points = (classifier.baseline + way * (node + 1) / 2).requires_grad_()
            scores = classifier.scorer(points)
            lead = scores.gather(1, types[:, None]).sum() - scores.mean(1).sum()  # lifting every type speaks for none
            slope += weight / 2 * torch.autograd.grad(lead, points)[0]
    return way * slope
