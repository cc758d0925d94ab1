"""How much a reference's types resemble a query's groups of cells, from their mean profiles alone."""

import torch.nn.functional as F
from torch import Tensor

from . import constants
from .training.values import standardised


def resemblance(types: Tensor, groups: Tensor, sizes: Tensor) -> tuple[float, Tensor]:
    """The fit, which is at most 1, and the nearest type of each group. Both sides are log profiles on the same genes.

    Profiles are correlated as they are, which tells tissues apart, and as they differ from the rest of their side,
    which takes off the protocol. Types that the query lacks count too, or the largest reference would always win.
    """
    genes = groups.var(0, correction=0).topk(min(constants.COMPARED_GENES, groups.shape[1])).indices
    types, groups = standardised(types[:, genes]), standardised(groups[:, genes])
    weights = F.normalize(sizes.sqrt(), p=1, dim=0)
    contrasts = F.normalize(groups - weights @ groups) @ F.normalize(types - types.mean(0)).T
    similarity = (groups @ types.T + contrasts) / 2
    best, nearest = similarity.max(1)
    return float((weights @ best).lerp(similarity.amax(0).mean(), constants.UNUSED_TYPES_WEIGHT)), nearest
