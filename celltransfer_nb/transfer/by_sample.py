"""Labelling a study's samples, each with its own correction of the batch effect."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from ..methods.adaptation.neighbours import NeighbourGraph
from ..methods.training.run import Run
from ..prepare.cells import Cells
from ..prepare.matrix.rows import row_range
from ..prepare.notes import Note, some
from ..results.answers import Answers
from .labelling.labeller import Query, in_pieces
from .labelling.notes import cell_counts
from .labelling.querying import Labelled, label_query
from .labelling.sampling import sample_cells
from .models.model import Model
from .workers import Workers

SMALL_SAMPLE = 1000  # fewer cells show their rarer types too faintly to be judged alone
HELD_BLOCKS = 2


class _Part(NamedTuple):
    """Cells that are labelled together: one sample, or all the small ones."""

    names: list[str]
    rows: np.ndarray
    batches: torch.Tensor | None


def label_by_sample(
    model: Model, queries: dict[str, Query], run: Run, samples: pd.Categorical, *, adapt: bool
) -> Labelled:
    """As `label_query`. Cells of no sample count as one more."""
    parts = _parts(samples)
    whole: Labelled | None = None
    found_in: dict[Note, list[str]] = {}
    if len(parts) == 1:
        together = {name: Query(query.cells, parts[0].batches) for name, query in queries.items()}
        whole = label_query(model, together, run, adapt=adapt)
        return whole._replace(notes=[_how_labelled(parts), *whole.notes])
    with Workers(run) as workers:
        axes = workers.start(_shared_axes, model, queries[model.lead_name].cells)
        jobs = deque(workers.start(_label_part, model, queries, part, axes, adapt) for part in parts)
        for done, part in enumerate(parts):
            run.report("Labelling samples", done, len(parts))
            if run.stopped:
                workers.stop_adapting()
            labelled = jobs.popleft().result()
            whole = whole or _with_room(labelled, len(samples))
            for array, own in zip(_arrays(whole), _arrays(labelled), strict=True):
                array[part.rows] = own
            counts = cell_counts(labelled.answers, labelled.min_genes)  # made anew below, for all samples
            for note in labelled.notes:
                if note.level == "warning" or note not in counts:
                    found_in.setdefault(note, []).extend(part.names)
    run.report("Labelling samples", len(parts), len(parts))
    assert whole is not None, "a query without cells is refused earlier"
    notes = [
        _how_labelled(parts),
        *(note._replace(level="info") for note in cell_counts(whole.answers, whole.min_genes)),
        *(note._replace(message=f"In {some(names)}: {note.message}") for note, names in found_in.items()),
    ]
    return whole._replace(notes=notes)


def pooled_below(samples: pd.Categorical) -> int | None:
    """The size under which samples are labelled together, if any are."""
    return SMALL_SAMPLE if any(part.batches is not None for part in _parts(samples)) else None


def _parts(samples: pd.Categorical) -> list[_Part]:
    groups = pd.Series(np.arange(len(samples))).groupby(samples.codes).indices
    names = {code: samples.categories[code] if code >= 0 else "no sample" for code in groups}
    small = {code: rows for code, rows in groups.items() if len(rows) < SMALL_SAMPLE}
    if len(small) < 2:
        return [_Part([names[code]], rows, None) for code, rows in groups.items()]
    pooled = np.sort(np.concatenate(list(small.values())))
    batches = torch.from_numpy(pd.factorize(samples.codes[pooled])[0])
    alone = [_Part([names[code]], rows, None) for code, rows in groups.items() if code not in small]
    return [*alone, _Part([names[code] for code in small], pooled, batches)]


def _how_labelled(parts: list[_Part]) -> Note:
    n_pooled = len(parts[-1].names)
    if n_pooled == 1:
        return Note("query", "samples", f"Each of the {len(parts):,} samples was labelled by itself, with one model.")
    message = f"The {n_pooled:,} samples of under {SMALL_SAMPLE:,} cells were evened out and labelled together."
    return Note("query", "samples", message + (" Each other sample was labelled by itself." if len(parts) > 1 else ""))


class _SampleCells(Cells):
    """Some of a study's cells, with the genes matched as for all.

    A small sample is normalised once and held. A large one is read a block at a time, so that the samples in hand
    take a bounded amount of memory.
    """

    matrix = None

    def __init__(self, study: Cells, rows: np.ndarray, *, may_hold: bool = True) -> None:
        self.space, self.present, self.n_cells = study.space, study.present, len(rows)
        self._study, self._rows, self._step = study, rows, study.expression.rows.block_rows
        self._held = study.read(rows) if may_hold and len(rows) <= HELD_BLOCKS * self._step else None

    @cached_property
    def on_all_genes(self) -> Cells:
        return _SampleCells(self._study.on_all_genes, self._rows, may_hold=False)

    def blocks(self) -> Iterator[slice]:
        return (slice(start, min(start + self._step, self.n_cells)) for start in range(0, self.n_cells, self._step))

    def read(self, rows: slice | np.ndarray) -> sparse.csr_array:
        if self._held is None:
            return self._study.read(self._rows[rows])
        if isinstance(rows, slice):
            return row_range(self._held, rows.start, rows.stop)
        return self._held if len(rows) == self.n_cells else self._held[rows]


def _label_part(
    run: Run, model: Model, queries: dict[str, Query], part: _Part, axes: Future[NeighbourGraph], adapt: bool
) -> Labelled:
    own = {name: Query(_SampleCells(query.cells, part.rows), part.batches) for name, query in queries.items()}
    labelled = label_query(model, own, run, adapt=adapt)
    cells, project = own[model.lead_name].cells, axes.result().project
    pieces = (piece for block in cells.blocks() for _, piece in in_pieces(cells.read(block)))
    components = np.concatenate([project(model.scorer.capped_cells(piece)).cpu().numpy() for piece in pieces])
    return labelled._replace(answers=labelled.answers._replace(components=components))


def _shared_axes(run: Run, model: Model, cells: Cells) -> NeighbourGraph:
    """Each sample's own components have other axes, so a map or a group that spans samples needs common ones."""
    _, values, _ = sample_cells(cells, None, run)
    return NeighbourGraph.fit(model.scorer.capped_cells(values), run)[0]


def _with_room(part: Labelled, n_cells: int) -> Labelled:
    def room(array: np.ndarray) -> np.ndarray:
        return np.empty((n_cells, *array.shape[1:]), array.dtype)

    calls = {name: room(own) for name, own in part.calls.items()}
    return part._replace(answers=Answers(*map(room, part.answers)), calls=calls)


def _arrays(labelled: Labelled) -> Iterator[np.ndarray]:
    yield from labelled.answers
    yield from labelled.calls.values()
