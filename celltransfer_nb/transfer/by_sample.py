"""Labelling a study's samples one at a time, so that each gets its own correction of the batch effect."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ..methods.adaptation.neighbours import NeighbourGraph
from ..methods.training.run import Run
from ..prepare.cells import Cells
from ..prepare.matrix.rows import Rows
from ..prepare.notes import Note, some
from ..results.answers import Answers
from .labelling.labeller import PIECE_CELLS, Query
from .labelling.notes import cell_counts
from .labelling.querying import Labelled, label_query
from .labelling.sampling import SAMPLE_CELLS
from .models.model import Model


def label_by_sample(
    model: Model, queries: dict[str, Query], run: Run, samples: pd.Categorical, *, adapt: bool
) -> Labelled:
    """As `label_query`. Cells of no sample count as one more."""
    groups = pd.Series(np.arange(len(samples))).groupby(samples.codes).indices
    whole: Labelled | None = None
    warned: dict[Note, list[str]] = {}
    for done, (code, rows) in enumerate(groups.items()):
        run.report("Labelling samples", done, len(groups))
        quiet = copy.copy(run)
        quiet.listener = None
        part = label_query(model, _of_rows(queries, rows), quiet, adapt=adapt)
        run.stopped |= quiet.stopped
        whole = whole or _with_room(part, len(samples))
        _fill(whole, part, rows)
        for note in part.notes:
            if note.level == "warning":
                warned.setdefault(note, []).append(samples.categories[code] if code >= 0 else "no sample")
    run.report("Labelling samples", len(groups), len(groups))
    assert whole is not None, "a query without cells is refused earlier"
    answers = whole.answers._replace(components=_shared_components(model, queries, whole.answers.empty, run))
    notes = [
        Note("query", "samples", f"Each of the {len(groups):,} samples was labelled by itself, with one model."),
        *(note._replace(level="info") for note in cell_counts(answers, whole.min_genes)),
        *(note._replace(message=f"In {some(names)}: {note.message}") for note, names in warned.items()),
    ]
    return whole._replace(answers=answers, notes=notes)


def _of_rows(queries: dict[str, Query], rows: np.ndarray) -> dict[str, Query]:
    """These cells in memory, with the genes matched as for all."""
    parts = {}
    for name, query in queries.items():
        source, cells = query.cells.expression, copy.copy(query.cells)
        cells.expression = replace(source, rows=Rows(source.rows.read(rows)), cell_names=source.cell_names[rows])
        cells.n_cells = len(rows)
        parts[name] = Query(cells, None)
    return parts


def _with_room(part: Labelled, n_cells: int) -> Labelled:
    def room(array: np.ndarray) -> np.ndarray:
        return np.empty((n_cells, *array.shape[1:]), array.dtype)

    answers = Answers(*map(room, _without_components(part.answers)))
    return part._replace(answers=answers, calls={name: room(own) for name, own in part.calls.items()})


def _fill(whole: Labelled, part: Labelled, rows: np.ndarray) -> None:
    values = [*_without_components(part.answers), *part.calls.values()]
    for array, own in zip([*whole.answers, *whole.calls.values()], values, strict=True):
        array[rows] = own


def _without_components(answers: Answers) -> Answers:
    return answers._replace(components=answers.components[:, :0])


def _shared_components(model: Model, queries: dict[str, Query], empty: np.ndarray, run: Run) -> np.ndarray:
    """Each sample's own components have other axes, so a map or a group that spans samples needs common ones."""
    cells: Cells = queries[model.lead_name].cells
    rows = np.flatnonzero(~empty | empty.all())
    run.restart()
    graph, _ = NeighbourGraph.fit(_capped(model, cells, rows[:: 1 + len(rows) // SAMPLE_CELLS]), run)
    components = np.empty((cells.n_cells, graph.axes.shape[1]), np.float32)
    for start in range(0, cells.n_cells, PIECE_CELLS):
        piece = slice(start, start + PIECE_CELLS)
        components[piece] = graph.project(_capped(model, cells, piece)).cpu().numpy()
    return components


def _capped(model: Model, cells: Cells, rows: slice | np.ndarray) -> sparse.csr_array:
    return model.scorer.capped_cells(cells.read(rows))
