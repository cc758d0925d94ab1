"""Statistical tests for every gene at once. scanpy's would cost a click the time to import and compile it."""

import numpy as np
from scipy import sparse, special, stats
from scipy.ndimage import uniform_filter1d

PRIOR_DEGREES = 4  # how many samples' worth of weight the variance of similar genes gets
TREND_GENES = 200
VALUES_PER_SORT = 2_000_000


class TwoPartTest:
    """Lachenbruch's two-part test: whether a gene is detected more often in one group, and is higher where detected.

    It compares any part of some cells with the others. The ranks are found once, so each further part is cheap.
    """

    def __init__(self, values: sparse.csc_array) -> None:
        values.eliminate_zeros()
        self.n_cells, self.n_detected = values.shape[0], np.diff(values.indptr).astype(float)
        self.ranks, self.detected, self.signs = (
            sparse.csc_array((data, values.indices, values.indptr), values.shape)
            for data in (_centred_ranks(values), np.ones(values.nnz, "f4"), np.sign(values.data))
        )
        self.sum_of_signs = self.signs.sum(0)

    def __call__(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the cells in the mask `chosen` against the others: each gene's rank-sum z-score, and its p-value."""
        n_a, n_b, weights = int(chosen.sum()), int((~chosen).sum()), chosen.astype("f4")
        detected_a, rank_sum = (weights @ self.detected).astype(float), weights @ self.ranks
        detected_b = self.n_detected - detected_a

        # The likelihood ratio, since Pearson's statistic is far too large for a rare gene in a small group.
        separate = _log_likelihood(detected_a, n_a) + _log_likelihood(detected_b, n_b)
        detection = 2 * (separate - _log_likelihood(self.n_detected, self.n_cells))
        variance = detected_a * detected_b * (self.n_detected + 1) / 12
        level = np.divide(rank_sum**2, variance, out=np.zeros_like(variance), where=variance > 0)
        degrees = (self.n_detected < self.n_cells).astype(int) + (variance > 0)
        p = stats.chi2.sf((detection + level).clip(0), degrees.clip(1))

        # The direction and size come from ranking all cells, so each detected value is also held against the zeros.
        signs_a = weights @ self.signs
        against_zeros = signs_a * (n_b - detected_b) - (self.sum_of_signs - signs_a) * (n_a - detected_a)
        return (rank_sum + against_zeros / 2) / np.sqrt(n_a * n_b * (self.n_cells + 1) / 12), p


def _log_likelihood(detected: np.ndarray, n_cells: int) -> np.ndarray:
    share = detected / n_cells
    return special.xlogy(detected, share) + special.xlogy(n_cells - detected, 1 - share)


def _centred_ranks(values: sparse.csc_array) -> np.ndarray:
    """Each stored value's rank among its gene's stored values, less their mean rank."""
    ranks, n_genes = np.empty(values.nnz, "f4"), values.shape[1]
    step = max(1, VALUES_PER_SORT * n_genes // max(values.nnz, 1))
    for first in range(0, n_genes, step):
        bounds = values.indptr[first : first + step + 1]
        stored, sizes = values.data[bounds[0] : bounds[-1]], np.diff(bounds)
        gene = np.repeat(np.arange(len(sizes)), sizes)
        keys = gene * (2 * float(abs(stored).max(initial=0)) + 1) + stored  # sorts by gene, then by value
        mean_ranks = bounds[:-1] - bounds[0] + (sizes + 1) / 2
        ranks[bounds[0] : bounds[-1]] = stats.rankdata(keys) - mean_ranks[gene]
    return ranks


def moderated_t(a: np.ndarray, b: np.ndarray, paired: bool) -> tuple[np.ndarray, np.ndarray]:
    """t and p for two tables of samples by genes. Variances are shrunk to those of genes at a similar level."""
    parts = [a - b] if paired else [a, b]
    degrees = sum(len(part) - 1 for part in parts)
    variance = np.sum([part.var(0) * len(part) for part in parts], axis=0) / degrees
    by_level, trend = np.argsort(a.mean(0) + b.mean(0)), np.empty(a.shape[1])
    trend[by_level] = uniform_filter1d(variance[by_level], TREND_GENES)
    shrunk = (PRIOR_DEGREES * trend + degrees * variance) / (PRIOR_DEGREES + degrees)
    t = (a.mean(0) - b.mean(0)) / np.sqrt(shrunk.clip(1e-12) * sum(1 / len(part) for part in parts))
    return t, 2 * special.stdtr(PRIOR_DEGREES + degrees, -abs(t))
