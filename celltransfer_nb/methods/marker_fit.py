"""How well each marker list fits a query's cells, and which cells plainly fit one."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from . import constants
from .adaptation.neighbours import Neighbourhood
from .training.algebra import group_means
from .training.values import dense_columns, linear


class MarkerLists(NamedTuple):
    columns: Tensor  # of the cells
    members: Tensor  # those by markers: a marker sums its orthologues
    signs: Tensor  # lists by markers: positive for a gene that a type has, and negative for one that it lacks

    def counts(self, cells: sparse.csr_array) -> Tensor:
        return linear(dense_columns(cells, self.columns)) @ self.members

    def fits(self, cells: sparse.csr_array, neighbourhood: Neighbourhood) -> Tensor:
        """Cells by lists, from 0 to 1. Most single cells miss a marker, so its level is taken around each cell."""
        levels = self.counts(cells).to(neighbourhood.weights.device)
        for _ in range(constants.SMOOTHING_ROUNDS):
            levels = neighbourhood.average(levels)
        levels = levels.cpu()
        highest = levels.topk(min(constants.FEWEST_SEEDS, len(levels)), dim=0).values[-1]
        # Against its highest level alone, a marker of many cells would look weaker than one of a few.
        best, lists = self._fits(levels, highest).max(1)
        is_plain = best >= constants.PLAIN_FIT
        usual = (group_means(levels[is_plain], lists[is_plain], len(self.signs))[0] * (self.signs > 0)).amax(0)
        return self._fits(levels, torch.where(usual > 0, usual, highest))

    def _fits(self, levels: Tensor, full: Tensor) -> Tensor:
        """How near each list's markers come to their `full` levels, on a log scale.

        A marker that is low everywhere counts for little, or a type that the query lacks would be found in the noise.
        """
        full = full.clamp(min=1e-6)
        background = constants.MARKER_BACKGROUND + constants.AMBIENT_SHARE * full
        heights = ((levels / background).log1p() / (full / background).log1p()).clamp(max=1)
        weights = full / (full + constants.MARKER_LEVEL)
        present, absent = self.signs.relu(), (-self.signs).relu()
        fits = (heights * weights) @ present.T / (present @ (weights + constants.SILENT_WEIGHT)).clamp(min=1e-6)
        unwanted = (levels / full).clamp(max=1) * weights
        return fits * (1 - unwanted @ F.normalize(absent, p=1).T)

    def seeds(self, cells: sparse.csr_array, neighbourhood: Neighbourhood) -> Tensor:
        """Each cell's list, or -1 unless one fits it well and better than any other."""
        fits, counts = self.fits(cells, neighbourhood), self.counts(cells)
        while True:
            (best, second), (lists, _) = (part.T for part in fits.topk(2))
            is_seed = (best >= constants.FIT_LINE) & (best - second >= constants.SEED_MARGIN)
            spurious = self._most_spurious(*group_means(counts[is_seed], lists[is_seed], len(self.signs)))
            if spurious is None:
                return torch.where(is_seed, lists, -1)
            fits[:, spurious] = 0

    def _most_spurious(self, means: Tensor, sizes: Tensor) -> int | None:
        """A list with too few seeds, or with a chance part of another's: of those, the one with the lowest markers."""
        present, logs = self.signs.relu(), (means + constants.MARKER_BACKGROUND).log()
        levels = logs @ F.normalize(present, p=1).T  # each list's seeds by lists
        rises = levels.diagonal() - levels
        is_like = (rises + rises.T < constants.SEED_CONTRAST) & (sizes > 0)
        is_spurious = (sizes > 0) & ((sizes < constants.FEWEST_SEEDS) | is_like.fill_diagonal_(False).any(1))
        return int(torch.where(is_spurious, (logs * present).sum(1), torch.inf).argmin()) if is_spurious.any() else None
