"""How far a reference's labels can be trusted."""

from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from anndata import AnnData

from ..methods.consensus import Consensus
from ..methods.rejection.second_opinion import SecondOpinion
from ..methods.rejection.separation import inseparable_groups, separation
from ..methods.training.gaussian import Gaussians
from ..methods.training.run import Run
from ..methods.training.splits import labelled_sample
from ..prepare.cells import Cells
from ..prepare.label_columns import THIN_TYPE
from ..prepare.labels import Labels
from ..prepare.notes import some
from ..prepare.pairing import prepare_reference
from ..prepare.types.spelling import gist
from ..transfer.job import Naming
from ..transfer.models.training import read_for
from .groups import crosstab

FITTED_CELLS = 10_000
PIECE_CELLS = 4096
SUSPECT_BELOW = 0.3  # a label's probability, as a share of the likeliest type's
OVERLAP = 2.0  # of separation: under it, a guess between two types is wrong one time in six
SHOWN_ROWS = 15
JUNK, TWICE, INSEPARABLE, OVERLAPPING = "not a type", "one name spelt twice", "cannot be told apart", "overlap"


@dataclass(frozen=True, repr=False)
class Audit:
    """What `audit` returns. It prints as a summary, and `pl.audit` draws it.

    Attributes
    ----------
    types
        A row for each label: its `n_cells`, the share of them that are `recognised` when held out, how many are
        `suspect`, its `nearest` type and the `separation` from that, and a `note` on what is wrong with it.
    pairs
        The types that lie close, closest first: `first`, `second`, their `separation` in standard deviations, the
        share of their cells that are `confused` with the other, and a `verdict`.
    cells
        A row for each cell of the reference, in order: its `label`, the type that it `looks_like`, the `probability`
        of its label, and whether it is `suspect`.
    colors
        The reference's own colour for each type, if it has any.
    """

    types: pd.DataFrame
    pairs: pd.DataFrame
    cells: pd.DataFrame
    colors: list[str] | None = None

    @property
    def findings(self) -> list[str]:
        """In a sentence each."""
        types, n_suspect = self.types, int(self.cells["suspect"].sum())
        is_junk = types["note"] == JUNK
        lines = [
            f"{(~is_junk).sum():,} types on {types['n_cells'][~is_junk].sum():,} cells.",
            f"{n_suspect:,} cells ({n_suspect / len(self.cells):.1%}) look mislabelled.",
        ]
        if is_junk.any():
            lines.append(f"Not types, and never trained on: {some(types.index[is_junk], SHOWN_ROWS)}.")
        for verdict, rows in self.pairs.groupby("verdict", sort=False):
            lines.append(f"{str(verdict).capitalize()}: {some(rows['first'] + ' / ' + rows['second'], SHOWN_ROWS)}.")
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self.findings, "", self._worst().to_string(float_format="{:.2f}".format, na_rep="")])

    def _repr_html_(self) -> str:
        lines = "".join(f"<div>{escape(line)}</div>" for line in self.findings)
        table = self._worst().to_html(float_format="{:.2f}".format, na_rep="", border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore">{lines}{table}</div>'

    def _worst(self) -> pd.DataFrame:
        return self.types.sort_values("recognised", na_position="first", kind="stable")[:SHOWN_ROWS].rename_axis(None)


class _Judged(NamedTuple):
    looks_like: np.ndarray  # for each cell; -1 if it has no label
    probability: np.ndarray
    suspect: np.ndarray
    distances: np.ndarray  # between the types
    groups: np.ndarray


def audit(
    reference: AnnData | str,
    *,
    label_key: Any = None,
    label_map: Any = None,
    layer: str | None = None,
    scale: str | float | None = None,
    seed: int = 0,
) -> Audit:
    """Check a reference: which types can be told apart, which cells look mislabelled, and which classes are junk.

    Each cell is judged by a model that has not seen it, and by its neighbours. The arguments are those of `train`;
    with several columns, the finest is judged. The reference is not changed.
    """
    (source,) = Naming(label_key, None, label_map).read([reference], {"layer": layer, "scale": scale}).sources
    labels = source.labels
    judged = _judge(prepare_reference(source.expression)[0], labels, Run(int(seed)))
    counts = crosstab(
        np.where(judged.looks_like >= 0, labels.codes, -1), judged.looks_like.clip(0), judged.distances.shape
    )
    pairs = _pairs(labels.types, judged, counts)
    cells = {
        "label": pd.Categorical.from_codes(labels.codes, labels.types),
        "looks_like": pd.Categorical.from_codes(judged.looks_like, labels.types),
        "probability": judged.probability,
        "suspect": judged.suspect,
    }
    types = _types(labels, judged, counts, pairs)
    return Audit(types, pairs, pd.DataFrame(cells, source.adata.obs_names), labels.colors)


@torch.no_grad()
def _judge(cells: Cells, labels: Labels, run: Run) -> _Judged:
    codes, n_types = torch.from_numpy(labels.codes), len(labels.types)
    rows = labelled_sample(codes, FITTED_CELLS, run)
    values, types = cells.read(rows.numpy()), codes[rows]
    method, _, _, x = read_for(Consensus({}, {}), values, types, n_types, run, scaled=cells.space.scaled)
    distances = separation(x, types, Gaussians.fit(x.whole(), types, n_types, run))
    groups = inseparable_groups(distances, types.bincount().float())
    opinion = SecondOpinion.fit(method, values, x, types, run)

    places = torch.full_like(codes, -1).index_put_((rows,), torch.arange(len(rows)))
    looks_like, probability = torch.full_like(codes, -1), torch.full((len(codes),), torch.nan)
    suspect = torch.zeros(len(codes), dtype=torch.bool)
    for piece in (codes >= 0).nonzero()[:, 0].split(PIECE_CELLS):
        proba, own = opinion(cells.read(piece.numpy()), places[piece]), codes[piece]
        top, looks_like[piece] = proba.max(1)
        probability[piece] = proba.gather(1, own[:, None])[:, 0]
        # Between types that cannot be told apart, no cell is more mislabelled than another.
        suspect[piece] = (proba * (groups == groups[own, None])).sum(1) < SUSPECT_BELOW * top
    suspect &= codes.clamp(min=0).bincount()[codes] > 1  # nothing can vouch for a type's only cell
    return _Judged(*(part.numpy() for part in (looks_like, probability, suspect, distances, groups)))


def _pairs(types: list[str], judged: _Judged, counts: np.ndarray) -> pd.DataFrame:
    """Those that are inseparable, that overlap, or that are spelled alike."""
    sizes, gists = counts.sum(1), pd.factorize(np.array([gist(name) for name in types], object))[0]
    overlapping = (judged.distances < OVERLAP) & (np.minimum.outer(sizes, sizes) >= THIN_TYPE)
    alike, inseparable = gists[:, None] == gists, judged.groups[:, None] == judged.groups
    verdicts = np.select([alike, inseparable, overlapping], [TWICE, INSEPARABLE, OVERLAPPING], "")
    first, second = np.nonzero(np.triu(verdicts != "", 1))
    table = {
        "first": np.array(types, object)[first],
        "second": np.array(types, object)[second],
        "separation": judged.distances[first, second],
        "confused": (counts + counts.T)[first, second] / (sizes[first] + sizes[second]),
        "verdict": verdicts[first, second].astype(object),
    }
    return pd.DataFrame(table).sort_values("separation", kind="stable", ignore_index=True)


def _types(labels: Labels, judged: _Judged, counts: np.ndarray, pairs: pd.DataFrame) -> pd.DataFrame:
    names, sizes = np.array(labels.types, object), counts.sum(1)
    is_thin = sizes < THIN_TYPE  # too few to measure a distance from
    own, distances = np.eye(len(names), dtype=bool), judged.distances
    others = counts * ~own  # the type that takes most of its cells is nearest, if any does
    nearest = np.where(others.any(1), others.argmax(1), (distances + 1e6 * own + 1e3 * is_thin).argmin(1))
    columns = {
        "n_cells": sizes,
        "recognised": np.where(sizes > 1, counts.diagonal() / sizes, np.nan),
        "suspect": np.bincount(labels.codes[judged.suspect], minlength=len(names)),
        "nearest": names[nearest],
        "separation": np.where(is_thin | is_thin[nearest], np.nan, distances[np.arange(len(names)), nearest]),
        "note": np.where(is_thin, "too few cells to judge", "").astype(object),
    }
    table = pd.DataFrame(columns, names)
    table.loc[~is_thin & (table["recognised"] < 0.5), "note"] = "most of its cells look like other types"
    words = {TWICE: "the same name as", INSEPARABLE: "cannot be told from"}
    for pair in pairs[pairs["verdict"].isin(words)].itertuples():
        for one, other in [(pair.first, pair.second), (pair.second, pair.first)]:
            table.loc[one, "note"] = f"{words[pair.verdict]} {other!r}"
    table = table.reindex([*names, *labels.junk]).fillna({"suspect": 0, "nearest": "", "note": JUNK})
    table["n_cells"] = [*sizes, *labels.junk.values()]
    return table.astype({"suspect": int}).rename_axis("type")
