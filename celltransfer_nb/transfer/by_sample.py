"""Labelling each of a study's samples by itself, so that each gets its own correction of the batch effect."""

from collections.abc import Iterator
from concurrent.futures import Future

import numpy as np
import pandas as pd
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

HELD_BLOCKS = 2


def label_by_sample(
    model: Model, queries: dict[str, Query], run: Run, samples: pd.Categorical, *, adapt: bool
) -> Labelled:
    """As `label_query`. Cells of no sample count as one more."""
    groups = pd.Series(np.arange(len(samples))).groupby(samples.codes).indices
    whole: Labelled | None = None
    warned: dict[Note, list[str]] = {}
    with Workers(run) as workers:
        axes = workers.start(_shared_axes, model, queries[model.lead_name].cells)
        jobs = {code: workers.start(_label_rows, model, queries, rows, axes, adapt) for code, rows in groups.items()}
        for done, (code, rows) in enumerate(groups.items()):
            run.report("Labelling samples", done, len(groups))
            if run.stopped:
                workers.stop_adapting()
            part = jobs.pop(code).result()
            whole = whole or _with_room(part, len(samples))
            for array, own in zip(_arrays(whole), _arrays(part), strict=True):
                array[rows] = own
            for note in part.notes:
                if note.level == "warning":
                    warned.setdefault(note, []).append(samples.categories[code] if code >= 0 else "no sample")
    run.report("Labelling samples", len(groups), len(groups))
    assert whole is not None, "a query without cells is refused earlier"
    notes = [
        Note("query", "samples", f"Each of the {len(groups):,} samples was labelled by itself, with one model."),
        *(note._replace(level="info") for note in cell_counts(whole.answers, whole.min_genes)),
        *(note._replace(message=f"In {some(names)}: {note.message}") for note, names in warned.items()),
    ]
    return whole._replace(notes=notes)


class _SampleCells(Cells):
    """Some of a study's cells, with the genes matched as for all.

    A small sample is normalised once and held. A large one is read a block at a time, so that the samples in hand
    take a bounded amount of memory.
    """

    matrix = None

    def __init__(self, study: Cells, rows: np.ndarray) -> None:
        self.space, self.present, self.n_cells = study.space, study.present, len(rows)
        self._study, self._rows, self._step = study, rows, study.expression.rows.block_rows
        self._held = study.read(rows) if len(rows) <= HELD_BLOCKS * self._step else None

    def blocks(self) -> Iterator[slice]:
        return (slice(start, min(start + self._step, self.n_cells)) for start in range(0, self.n_cells, self._step))

    def read(self, rows: slice | np.ndarray) -> sparse.csr_array:
        if self._held is None:
            return self._study.read(self._rows[rows])
        if isinstance(rows, slice):
            return row_range(self._held, rows.start, rows.stop)
        return self._held if len(rows) == self.n_cells else self._held[rows]


def _label_rows(
    run: Run, model: Model, queries: dict[str, Query], rows: np.ndarray, axes: Future[NeighbourGraph], adapt: bool
) -> Labelled:
    own = {name: Query(_SampleCells(query.cells, rows), None) for name, query in queries.items()}
    part = label_query(model, own, run, adapt=adapt)
    cells, project = own[model.lead_name].cells, axes.result().project
    pieces = (piece for block in cells.blocks() for _, piece in in_pieces(cells.read(block)))
    components = np.concatenate([project(model.scorer.capped_cells(piece)).cpu().numpy() for piece in pieces])
    return part._replace(answers=part.answers._replace(components=components))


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
