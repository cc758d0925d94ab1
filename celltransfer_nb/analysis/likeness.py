"""Which cells are like a few named ones, in the query's own principal components.

A walk between neighbours finds roughly how far each name reaches. A discriminant then moves the borders into the gaps
between groups. Both are fitted on a sample, so only the last step grows with the number of cells.
"""

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from .groups import membership, subsample, thinned

SAMPLED_CELLS = 10_000
EXAMPLES = 100  # of each name
N_NEIGHBOURS = 15
WALK_STEPS = 20
MIN_EVIDENCE = np.log(20)  # the named cells must be this much likelier to come from one region than from anywhere
ROUNDS = 10
EXAMPLE_WEIGHT = 0.5  # in the centre of a new type
VARIANCE_FLOOR = 0.05
DOUBT_QUANTILE = 0.25
GAP_LOG_ODDS = 20  # as at the middle of a group that lies six standard deviations from the next
PIECE_CELLS = 20_000


def names_by_likeness(components: np.ndarray, named: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The name that each cell takes from the `named` ones, or -1, and whether a gap parts it from the other groups.

    `named` is -1 for most cells. `guesses` are the model's, in the same codes: the groups that compete for a cell.
    """
    from sklearn.preprocessing import normalize

    examples = thinned(named, EXAMPLES)
    rows = np.union1d(subsample(np.arange(len(named)), SAMPLED_CELLS), np.flatnonzero(examples >= 0))
    sample = normalize(components[rows])
    reached = _reached(_neighbour_graph(sample), examples[rows])
    spreading = np.unique(reached[reached >= 0])
    if not len(spreading):
        return np.full(len(named), -1), np.zeros(len(named), bool)

    groups = np.where(reached >= 0, reached, guesses[rows])
    is_example = np.isin(named[rows], spreading)
    # The examples of a type that the model finds are its misses, which are no fair sample of it.
    anchors = {name: sample[named[rows] == name].mean(0) for name in np.setdiff1d(spreading, guesses[rows])}
    for _ in range(ROUNDS):
        names, weights, offsets = _discriminant(sample, np.where(is_example, named[rows], groups), anchors)
        groups = names[(sample @ weights + offsets).argmax(1)]

    pieces = np.array_split(components, 1 + len(components) // PIECE_CELLS)
    leaders = [_leaders(normalize(piece) @ weights + offsets) for piece in pieces]
    best, leads = map(np.concatenate, zip(*leaders, strict=True))
    return np.where(np.isin(names, spreading), names, -1)[best], leads >= GAP_LOG_ODDS


def as_doubtful(proba: np.ndarray, of_examples: np.ndarray) -> np.ndarray:
    """Which cells can follow the examples to a type that the model knows, given its probability in each.

    Examples that stand out by that probability are the edge of a group, and say nothing against the rest of it.
    """
    of_examples = of_examples[subsample(np.arange(len(of_examples)), EXAMPLES)]
    sample = np.r_[of_examples, proba[subsample(np.arange(len(proba)), SAMPLED_CELLS)]]
    stand_out = np.isfinite(_border(sample, np.arange(len(of_examples))))
    return proba >= (np.quantile(of_examples, DOUBT_QUANTILE) if stand_out else 0)


def _leaders(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's highest column, and its lead over the next."""
    highest = np.sort(scores, axis=1)[:, -2:]
    return scores.argmax(1), highest[:, -1] - highest[:, 0]


def _neighbour_graph(cells: np.ndarray) -> sparse.csr_matrix:
    """The chance of each step. Weighting by shared neighbours keeps a walk from leaving a small group."""
    from sklearn.neighbors import kneighbors_graph
    from sklearn.preprocessing import normalize

    near = kneighbors_graph(cells, min(N_NEIGHBOURS, len(cells)), include_self=True).astype(np.float32)
    weights = (near @ near.T).multiply(near + near.T > 0).power(2)
    return normalize(weights - sparse.diags(weights.diagonal()), "l1")


def _reached(graph: sparse.csr_matrix, examples: np.ndarray) -> np.ndarray:
    """The name whose region each cell is in, or -1. Of several, the one whose examples are closest."""
    reached, highest = np.full(len(examples), -1), np.zeros(len(examples))
    for name in np.unique(examples[examples >= 0]):
        own = np.flatnonzero(examples == name)
        closeness = _closeness(graph, own)
        inside = (closeness >= _border(closeness, own)) & (closeness > highest)
        reached[inside], highest[inside] = name, closeness[inside]
    return reached


def _closeness(graph: sparse.csr_matrix, examples: np.ndarray) -> np.ndarray:
    """How often a walk from each cell meets an example. An example counts only the others, so it is a fair test."""
    itself = examples, np.arange(len(examples))
    step = np.zeros((graph.shape[0], len(examples)), np.float32)
    step[itself] = 1
    visits = np.zeros_like(step)
    for _ in range(WALK_STEPS):
        step = graph @ step
        visits += step
    visits[itself] = 0
    return visits.mean(1)


def _border(closeness: np.ndarray, examples: np.ndarray) -> float:
    """The closeness that best takes in many examples and few cells, or infinity if the examples are scattered."""
    lines = np.sort(closeness[examples])[::-1]
    of_examples = (closeness[examples] >= lines[:, None]).mean(1)
    of_cells = (closeness >= lines[:, None]).mean(1)
    evidence = len(examples) * (rel_entr(of_examples, of_cells) + rel_entr(1 - of_examples, 1 - of_cells))
    evidence[of_examples <= of_cells] = 0
    return lines[evidence.argmax()] if evidence.max() >= MIN_EVIDENCE else np.inf


def _discriminant(
    cells: np.ndarray, groups: np.ndarray, anchors: dict[int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups that have cells, and the weights and offsets that give each one's log probability.

    A group that has taken in part of its neighbour has its centre between the two, and would keep that part. So its
    centre is moved towards its anchor, which is the centre of its examples.
    """
    names, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    centres = membership(codes, len(names)) @ cells / sizes[:, None]
    residuals = cells - centres[codes]
    covariance = residuals.T @ residuals / len(cells)
    covariance += np.eye(len(covariance)) * (VARIANCE_FLOOR * covariance.diagonal().mean() + 1e-9)
    for name, anchor in anchors.items():
        centres[names == name] += EXAMPLE_WEIGHT * (anchor - centres[names == name])
    weights = np.linalg.solve(covariance, centres.T)
    return names, weights, np.log(sizes) - (centres.T * weights).sum(0) / 2
