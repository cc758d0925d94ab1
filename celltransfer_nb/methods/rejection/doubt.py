"""Whether a whole group of cells could be another type.

Adaptation explains away whatever a group's cells have in common, so afterwards they fit their guessed type whether
it is the right one or not. A rival type's own group can settle that, and a sorted query may have none.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants
from ..adaptation.shift import Match
from ..training.gaussian import Gaussians
from .calibration import gaps_between


def group_doubts(centres: Tensor, sizes: Tensor, reference: Gaussians) -> Tensor:
    """Row k: the probability of each type for the cells that were guessed as k, whose mean is `centres[k]`.

    A group is in doubt if it lies about halfway to a type that the query lacks, or further, both as it is and
    with as much of the batch effect taken off as the other groups show.
    """
    match = Match.of(reference.means, centres, sizes)
    own, n_others = torch.eye(len(sizes), dtype=torch.bool, device=sizes.device), (sizes.sum() - sizes)[:, None]
    shifts = F.normalize(match.weights * ~own, p=1) @ (centres - match.contrast * match.means)
    corrected = (centres - shifts * n_others / (n_others + constants.GROUP_CELLS)) / match.contrast
    along = torch.minimum(_along(centres, reference), _along(corrected, reference))
    # Past the line it is a toss-up and no worse, since adaptation did choose the guessed type.
    log_odds = (along - constants.DOUBT_LINE).clamp(max=-1e-3) / constants.DOUBT_WIDTH
    is_open = (sizes < constants.ABSENT_SHARE * sizes[:, None]) & (sizes[:, None] >= constants.GROUP_CELLS)
    log_odds = log_odds.masked_fill(~is_open, -torch.inf)
    # The doubt is which way round two types are, so it holds for both, and changes no best guess between them.
    return torch.maximum(log_odds, log_odds.T).masked_fill(own, 0).softmax(1)


def _along(centres: Tensor, reference: Gaussians) -> Tensor:
    """[k, l]: the share of the way from type k to type l at which `centres[k]` lies."""
    weight = reference.discriminant()[0]
    scores = (centres - reference.means) @ weight.T
    return (scores - scores.diagonal()[:, None]) / gaps_between(reference.means @ weight.T).clamp(min=1e-6)
