"""How sure each coarser name of a cell's best guess is."""

import torch
from torch import Tensor


def lineage_confidence(proba: Tensor, own_proba: Tensor, lineages: Tensor) -> Tensor:
    """Cells by coarser levels: the probability of all types that share the best guess's name there.

    `lineages` has each type's group at each coarser level. Neighbours can carry a cell across the border of a lineage
    with them, so it is judged by `own_proba`, from the cell's counts alone. A parent is never less sure than its type.
    """
    confidence, best = proba.max(1)
    columns, finer_sizes = [], torch.ones_like(lineages[:, 0])
    for groups in reversed(lineages.T):
        sizes = groups.bincount()[groups]
        total = (own_proba * (groups[best, None] == groups)).sum(1)
        confidence = torch.where((sizes > finer_sizes)[best], torch.maximum(total, confidence), confidence)
        finer_sizes = sizes
        columns.append(confidence)
    return torch.stack(columns[::-1], dim=1).clamp(max=1)
