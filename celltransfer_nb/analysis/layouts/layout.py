"""Where each cell is drawn."""

import hashlib
import warnings
from collections import OrderedDict

import numpy as np
from anndata import AnnData

from ...errors import InputError
from ...results.fields import Fields
from ...results.thresholds import NOVELTY_LINE
from ..groups import subsample, thinned
from .quick_layout import quick_layout

COMPUTED = {"quick": "Quick layout", "umap": "UMAP (slow)", "tsne": "tSNE (slow)"}
N_LANDMARKS, N_SLOW_LANDMARKS = 4000, 10_000  # further cells are placed beside these
MIN_CELLS = 10  # UMAP and tSNE have nothing to work on in fewer

N_REMEMBERED = 6

_recent: OrderedDict[tuple[str, str], np.ndarray] = OrderedDict()


def layout_names(query: AnnData) -> dict[str, str]:
    """The layouts on offer and their titles, the default first: the query's own, where it has one."""
    planes = [name for name, values in query.obsm.items() if np.shape(values)[1:] in [(2,), (3,)]]
    own = [name for kind in ("umap", "tsne") for name in sorted(planes, key=len) if kind in name.lower()]
    drawable = [name for name in own if np.isfinite(np.asarray(query.obsm[name], float)).all()]
    return {name: f"Your {name}" for name in drawable} | COMPUTED


def layout(fields: Fields, name: str = "auto") -> np.ndarray:
    """Cells by two coordinates: "auto", "classifier", one of `COMPUTED`, or the first two columns of an `obsm` entry.

    The computed ones start from the query's own components: the classifier's embedding hides novel types.
    """
    query, fields = fields.query, fields.finest
    name = next(iter(layout_names(query))) if name == "auto" else name
    strata = 2 * fields.best.astype(int) + (fields.novelty > NOVELTY_LINE)
    if name in COMPUTED:
        return _computed(name, fields.components, strata)
    if name == "classifier":
        return _computed("quick", fields.embedding, strata)
    if name not in query.obsm or np.shape(query.obsm[name])[1:] < (2,):
        raise InputError(f"There is no layout {name!r}. Choose from {', '.join(layout_names(query))}.")
    return np.nan_to_num(np.asarray(query.obsm[name])[:, :2].astype(np.float32))


def aligned(fields: Fields, name: str = "quick") -> list[np.ndarray]:
    """The stored reference cells, the query before alignment and the query after it, laid out together."""
    if name not in COMPUTED:
        raise InputError(f"The alignment has no layout {name!r}. Choose from {', '.join(COMPUTED)}.")
    fields = fields.finest
    stored, n_types = fields.record.reference, len(fields.tree.names)
    parts = [stored.embedding, fields.unadapted_embedding, fields.embedding]
    strata = [stored.type, fields.unadapted.astype(int) + n_types, fields.best.astype(int) + 2 * n_types]
    moved = not np.array_equal(parts[1], parts[2])
    plane = _computed(name, np.concatenate(parts[: 2 + moved]), np.concatenate(strata[: 2 + moved]))
    reference, before, after = np.split(plane, np.cumsum([len(parts[0]), len(parts[1])]))
    return [reference, before, after if moved else before]


def representatives(strata: np.ndarray, limit: int) -> np.ndarray:
    """At most about `limit` sorted positions, in which a small stratum keeps enough cells to show."""
    if len(strata) <= limit:
        return np.arange(len(strata))
    floor = np.flatnonzero(thinned(strata, max(1, limit // 4 // len(np.bincount(strata).nonzero()[0]))) >= 0)
    return np.union1d(floor, subsample(np.arange(len(strata)), max(0, limit - len(floor))))


def _computed(name: str, points: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The last few layouts are remembered, so that drawing writes nothing to the query and waits only once."""
    points = np.ascontiguousarray(points, np.float32)
    token = name, hashlib.sha256(points.data).hexdigest()
    if token not in _recent:
        slow = {"umap": _umap, "tsne": _tsne}.get(name) if len(points) >= MIN_CELLS else None
        landmarks = representatives(strata, N_SLOW_LANDMARKS if slow else N_LANDMARKS)
        _recent[token] = quick_layout(points, landmarks, slow)
    _recent.move_to_end(token)
    while len(_recent) > N_REMEMBERED:
        _recent.popitem(last=False)
    return _recent[token]


def _umap(points: np.ndarray) -> np.ndarray:
    import scanpy as sc

    cells = AnnData(points)
    with warnings.catch_warnings(action="ignore"):
        sc.pp.neighbors(cells, n_neighbors=min(15, len(points) - 1), use_rep="X")
        sc.tl.umap(cells)
    return cells.obsm["X_umap"]


def _tsne(points: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    return TSNE(perplexity=min(30, (len(points) - 1) / 3), random_state=0).fit_transform(points)
