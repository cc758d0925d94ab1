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


def group_doubts(centres: Tensor, guesses: Tensor, reference: Gaussians) -> Tensor:
    """Row k: the probability of each type for the group of cells that was guessed as k, whose mean is `centres[k]`.

    Only the batch effect that the other groups bear witness to is taken off a group. The further it then lies along
    the way to a type that the query lacks, the likelier that type is.
    """
    match = Match.of(reference.means, centres, guesses.bincount(minlength=len(centres)).float())
    sizes, own = match.sizes, torch.eye(len(match.sizes), dtype=torch.bool, device=centres.device)
    n_others = (sizes.sum() - sizes)[:, None]
    shifts = F.normalize(match.weights * ~own, p=1) @ (match.centres - match.contrast * match.means)
    corrected = (match.centres - shifts * n_others / (n_others + constants.GROUP_CELLS)) / match.contrast
    weight = reference.discriminant()[0]
    at_types, at_groups = reference.means @ weight.T, (corrected - reference.means) @ weight.T
    along = (at_groups - at_groups.diagonal()[:, None]) / gaps_between(at_types).clamp(min=1e-6)
    # Past the line it is a toss-up, since the cells' own evidence did choose the guessed type.
    log_odds = (along - constants.DOUBT_LINE).clamp(max=-1e-3) / constants.DOUBT_WIDTH
    open_question = (sizes < constants.ABSENT_SHARE * sizes[:, None]) & (sizes[:, None] >= constants.GROUP_CELLS)
    return log_odds.masked_fill(~open_question, -torch.inf).masked_fill(own, 0).softmax(1)
