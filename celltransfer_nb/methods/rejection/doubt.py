"""Whether a whole group of cells could be another type.

Adaptation explains away whatever a group's cells have in common, so afterwards they fit their guessed type whether
it is the right one or not. Only a rival type's own group can settle that, and a sorted query may have none.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..adaptation.shift import Match
from ..training.values import Transform

ABSENT = 0.1  # a type with under this share of a group's cells is no evidence that the group is not that type
WITNESSES = 20  # other cells that it takes to trust their batch effect by half


def group_doubts(match: Match, precision: Transform) -> Tensor:
    """Row k: the probability of each type for the group that was guessed as k.

    The other groups' shift is taken off the group's centre, and what still parts it from a type is put down to a
    batch effect of unknown size. That gives Student's law, with more degrees of freedom the more genes share in it.
    """
    sizes, means = match.sizes, match.means
    own = torch.eye(len(sizes), dtype=torch.bool, device=sizes.device)
    n_others = (sizes.sum() - sizes)[:, None]
    shifts = F.normalize(match.weights * ~own, p=1) @ (match.centres - means) * n_others / (n_others + WITNESSES)
    left = match.centres - shifts - means
    by_gene = precision(left) * left
    n_genes = by_gene.abs().sum(1) ** 2 / (by_gene**2).sum(1).clamp(min=1e-20)  # that carry the distance, in effect
    centred = means - means.mean(0)
    pulls = precision(centred)
    gram, lean = centred @ pulls.T, left @ pulls.T
    # How much further each type lies than the guessed one, in squared distance.
    further = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram + 2 * (lean.diagonal()[:, None] - lean)
    ratios = (1 + further / by_gene.sum(1, keepdim=True).clamp(min=1e-9)).clamp(min=1e-9)
    log_odds = -n_genes[:, None] / 2 * ratios.log()
    return log_odds.masked_fill(sizes >= ABSENT * sizes[:, None], -torch.inf).masked_fill(own, 0).softmax(1)
