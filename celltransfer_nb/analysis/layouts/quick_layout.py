"""A neighbour layout in plain NumPy. It draws much what UMAP draws, without UMAP's half a minute of compiling."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

N_NEIGHBOURS = 10
N_REPELLING = 12
N_STEPS = 250
N_PIVOTS = 64
BLOCK = 8192


def quick_layout(points: np.ndarray, landmarks: np.ndarray, method: Callable | None = None) -> np.ndarray:
    """Lay the rows `landmarks` out, here or by another `method`, and put every other point beside its nearest."""
    rng, points = np.random.default_rng(0), np.asarray(points, np.float32)
    # Positions are complex numbers throughout: half the indexing, and `abs` is the distance.
    placed = _optimise(points[landmarks], rng) if method is None else method(points[landmarks]) @ np.array([1, 1j])
    placed *= 8 / (placed.std() or 1)  # the size for which `_place` is tuned
    plane = placed if len(landmarks) == len(points) else _place(points, points[landmarks], placed, rng)
    return np.column_stack([plane.real, plane.imag]).astype(np.float32)


def _relative_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared distances, less a constant in each row."""
    distances = points @ (-2 * others.T)
    distances += (others**2).sum(1)
    return distances


def closest_centres(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each point, the position of its closest centre, in bounded memory."""
    blocks = np.array_split(points, 1 + len(points) // BLOCK)
    return np.concatenate([_relative_distances(block, centres).argmin(1) for block in blocks])


def _graph(points: np.ndarray) -> sparse.csr_array:
    """Symmetric weights between near neighbours, heavier for the nearer."""
    n, k = len(points), min(N_NEIGHBOURS, len(points) - 1)
    distances, rows, neighbours = _relative_distances(points, points), np.arange(len(points)), []
    distances[rows, rows] = np.inf
    for _ in range(k):  # for so few, faster than a partial sort
        neighbours.append(distances.argmin(1))
        distances[rows, neighbours[-1]] = np.inf
    weights = np.repeat(np.arange(1, k + 1, dtype=np.float32) ** -0.7, n)
    graph = sparse.csr_array((weights, (np.tile(rows, k), np.concatenate(neighbours))), (n, n))
    return graph.maximum(graph.T).tocsr()


def _optimise(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n, centred = len(points), points - points.mean(0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :2]
    plane = centred @ axes @ np.array([1, 1j])[: axes.shape[1]]
    plane = (5 * plane / (plane.std() or 1) + rng.normal(0, 0.05, (n, 2)) @ [1, 1j]).astype(np.complex64)
    if n < 3:
        return plane
    graph = _graph(centred)
    degrees = np.diff(graph.indptr)
    for rate in np.linspace(1, 0, N_STEPS, endpoint=False, dtype=np.float32):
        towards = plane[graph.indices] - np.repeat(plane, degrees)
        pull = np.add.reduceat(towards * (graph.data / (1 + np.abs(towards) ** 2)), graph.indptr[:-1])
        away = plane - plane[rng.integers(n, size=(N_REPELLING, n))]
        squared = np.abs(away) ** 2
        push = (away * (1 / ((0.1 + squared) * (1 + squared)))).sum(0)
        # Neighbours pull harder at first, so that a type gathers in one place before it spreads out.
        plane += rate * ((1 + 2 * rate**4) * 0.5 * pull + push)
    return plane


def _place(points: np.ndarray, landmarks: np.ndarray, placed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each point searches only the landmarks that are close to its nearest pivot."""
    pivots = landmarks[rng.choice(len(landmarks), min(N_PIVOTS, len(landmarks)), replace=False)]
    close_pivots, pivot_of = _relative_distances(landmarks, pivots).argsort(1)[:, :6], closest_centres(points, pivots)
    plane = rng.standard_normal((len(points), 2), np.float32).view(np.complex64)[:, 0] * 0.12
    for pivot in np.unique(pivot_of):
        candidates, members = np.flatnonzero((close_pivots == pivot).any(1)), np.flatnonzero(pivot_of == pivot)
        for rows in np.array_split(members, 1 + len(members) // BLOCK):
            distances = _relative_distances(points[rows], landmarks[candidates])
            first = distances.argmin(1)
            distances[np.arange(len(rows)), first] = np.inf
            home = placed[candidates[first]]
            lean = placed[candidates[distances.argmin(1)]] - home
            # A long lean would end in the void between two islands.
            plane[rows] += home + 0.35 * lean / np.maximum(1, np.abs(lean))
    return plane
