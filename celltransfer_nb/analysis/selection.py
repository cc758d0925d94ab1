"""Choosing cells, and saying what they are."""

import numpy as np
import pandas as pd

from ..results.fields import Fields
from ..results.names import EMPTY, NOVEL, REASONS

SURE = 0.8


def inside(xy: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """The positions of the points within a lasso: those that have an odd number of its edges to their right.

    Each edge looks only at its own band of points, which is five times as fast as matplotlib's `contains_points`.
    """
    near = np.flatnonzero(((xy >= outline.min(0)) & (xy <= outline.max(0))).all(1))
    near = near[xy[near, 1].argsort()]
    x, y = np.ascontiguousarray(xy[near].T, float)
    odd = np.zeros(len(near), bool)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        if y0 != y1:
            band = slice(*y.searchsorted(sorted([y0, y1])))
            odd[band] ^= x[band] < x0 + (y[band] - y0) * (x1 - x0) / (y1 - y0)
    return np.sort(near[odd])


def runners_up(fields: Fields, cells: np.ndarray) -> np.ndarray:
    """The likeliest type of each of `cells` after its best guess, as a position in the types."""
    proba = fields.proba_of(cells)
    proba[np.arange(len(cells)), fields.best[cells]] = -1
    return proba.argmax(1)


def labels_hide_guesses(fields: Fields, cells: np.ndarray) -> bool:
    """Whether any of `cells` is Unknown, or has another label than its best guess."""
    return bool((fields.labels.codes[cells] != fields.best[cells]).any())


def count_sets(fields: Fields, cells: np.ndarray) -> pd.Series:
    """How many of `cells` have each set of possible types, such as "alpha or beta", the commonest first."""
    types, sets = np.array(fields.types, object), fields.sets_of(cells)
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    names = [" or ".join(types[row]) or "no known type" for row in sets[first]]
    return pd.Series(counts, names).sort_values(ascending=False, kind="stable")


def doubtful_groups(fields: Fields) -> list[tuple[str, np.ndarray]]:
    """Groups of uncorrected cells that share one doubt, each with its description, the most doubt in all first."""
    reasons, types = fields.rejections(), fields.types
    doubted = (reasons >= 0) | (fields.n_possible > 1) | (fields.confidence < SURE)
    cells = np.flatnonzero(doubted & (reasons != REASONS.index(EMPTY)) & ~fields.overruled)
    best, second, novel = fields.best[cells], runners_up(fields, cells), reasons[cells] == REASONS.index(NOVEL)
    table = pd.DataFrame(
        {
            "one": np.where(novel, best, np.minimum(best, second)),
            "other": np.where(novel, -1, np.maximum(best, second)),
            "doubt": np.where(novel, fields.novelty[cells], 1 - fields.confidence[cells]),
        }
    )
    groups = table.groupby(["one", "other"])
    return [
        (
            f"{NOVEL}, nearest to {types[one]}" if other < 0 else f"unsure between {types[one]} and {types[other]}",
            cells[groups.indices[one, other]],
        )
        for one, other in groups["doubt"].sum().sort_values(ascending=False, kind="stable").index
    ]


def describe_cell(fields: Fields, cell: int) -> dict[str, str]:
    """Why one cell has its label."""
    types, best, reason = fields.types, fields.best[cell], fields.reasons[cell]
    second = runners_up(fields, np.array([cell]))[0]
    optional = {"Likely doublet of": fields.doublets[cell], "Supported by": fields.support[cell]}
    return {
        "Cell": str(fields.query.obs_names[cell]),
        "Label": str(fields.labels[cell]) + ("" if pd.isna(reason) else f" ({reason})"),
        "Best guess": f"{types[best]}, confidence {fields.confidence[cell]:.0%}",
        "Runner-up": f"{types[second]}, {fields.proba_of(np.array([cell]))[0, second]:.0%}",
        "Could be": count_sets(fields, np.array([cell])).index[0],
        "Novelty": f"{fields.novelty[cell]:.2f}",
    } | {title: str(value) for title, value in optional.items() if not pd.isna(value)}
