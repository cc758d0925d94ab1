"""Empty droplets: barcodes with few molecules, which the sample's ambient RNA explains better than any type does."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from scipy.special import expit, logit, logsumexp
from torch import Tensor

from .. import constants
from ..training.values import TOTAL, counts_of, linear, molecules, with_values

N_DEEP = 1000  # cells that are enough to show the query's types


@dataclass(frozen=True)
class Droplets:
    min_genes: int
    limit: float = 0  # a barcode with this many molecules is a cell
    log_odds: np.ndarray | None = None  # genes by types: what one molecule says for a type, against ambient RNA
    needed: float = 0  # the evidence that it takes to be a cell: more, the more of the barcodes are empty

    @classmethod
    def fit(cls, cells: sparse.csr_array, profiles: Tensor | None) -> Self:
        """`profiles` are the mean counts of the reference's types. Scaled values have none to count."""
        min_genes = fewest_genes(cells)
        if profiles is None:
            return cls(min_genes)
        depths = molecules(cells)
        limit = min(constants.DROPLET_SHARE * _usual(depths, 0.75), constants.DROPLET_MOLECULES)
        shallow, deep = np.flatnonzero(depths < limit), np.flatnonzero(depths >= limit)
        if not len(shallow):
            return cls(min_genes)
        deep = deep[:: 1 + len(deep) // N_DEEP]
        ambient = F.normalize(torch.from_numpy(depths @ with_values(cells, linear)).float() + 1e-9, p=1, dim=0)
        types = _in_query(_tilted(ambient, profiles), counts_of(cells[deep]), ambient)
        test = cls(min_genes, limit, _log_odds(types, ambient))
        evidence, share_empty = test._evidence(cells[shallow]), 0.5
        for _ in range(30):  # expectation maximisation
            share_empty = expit(logit(share_empty) - evidence).sum() / len(depths)
        return replace(test, needed=float(logit(share_empty)) + constants.DROPLET_MARGIN * share_empty)

    def __call__(self, cells: sparse.csr_array) -> np.ndarray:
        """Which of these barcodes are empty."""
        empty = np.diff(cells.indptr) < self.min_genes
        if self.log_odds is not None:
            shallow = np.flatnonzero(molecules(cells) < self.limit)
            empty[shallow] |= self._evidence(cells[shallow]) < self.needed
        return empty

    def _evidence(self, cells: sparse.csr_array) -> np.ndarray:
        """The log odds that each barcode is a cell of some type, not ambient RNA."""
        by_type = counts_of(cells) @ self.log_odds
        return logsumexp(by_type, axis=1) - np.log(by_type.shape[1])


def fewest_genes(cells: sparse.csr_array) -> int:
    """How many genes a cell must express to be judged at all, going by what is usual among these."""
    usual = _usual(np.diff(cells.indptr), 0.5)
    return int(np.clip(constants.FEWEST_GENES * usual, *constants.FEWEST_GENES_RANGE))


def _usual(sizes: np.ndarray, quantile: float) -> float:
    """A quantile in which each cell counts by its size, so that no number of empty droplets pulls it down much."""
    return float(np.quantile(sizes, quantile, weights=sizes + 1e-9, method="inverted_cdf"))


def _tilted(ambient: Tensor, profiles: Tensor) -> Tensor:
    """The ambient RNA, changed as each type differs from the mix of types that is most like it.

    That carries the reference's types over to the query's protocol.
    """
    profiles = F.normalize(profiles, p=1) + 0.1 / profiles.shape[1]
    shares = torch.full((len(profiles),), 1 / len(profiles))
    for _ in range(10):  # expectation maximisation
        shares = shares * (profiles @ (ambient / (shares @ profiles)))
    return F.normalize(ambient * profiles / (shares @ profiles), p=1)


def _in_query(types: Tensor, counts: sparse.csr_array, ambient: Tensor) -> Tensor:
    """Each type as the query's own deep cells show it. One that has none stays as it is."""
    guesses = (counts @ _log_odds(types, ambient)).argmax(1)
    places = np.repeat(guesses, np.diff(counts.indptr)), counts.indices
    sums = torch.from_numpy(sparse.coo_array((counts.data, places), tuple(types.shape)).toarray())
    return F.normalize(sums + TOTAL * types, p=1)


def _log_odds(types: Tensor, ambient: Tensor) -> np.ndarray:
    """A shallow cell holds ambient RNA too, so it is taken to lie halfway between that and its type."""
    return ((1 + types / ambient) / 2).log().T.contiguous().numpy()
