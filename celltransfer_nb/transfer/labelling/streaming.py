"""Labelling a whole query a block at a time, in this process or on a Dask cluster."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor

from ...methods.training.run import Run
from ...prepare.cells import Cells
from ...results.writing import Answers
from ..job import Job
from .labeller import Labeller


def label_all(labeller: Labeller, job: Job, run: Run) -> Answers:
    n_cells, answers = job.query.n_cells, None
    run.report("Labelling", 0, n_cells)
    chunked_by_row = hasattr(job.query.matrix, "dask") and job.query.matrix.numblocks[0] > 1
    for rows, part in _with_dask(labeller, job) if chunked_by_row else _here(labeller, job):
        answers = answers or Answers(*(np.empty((n_cells, *array.shape[1:]), array.dtype) for array in part))
        for whole, array in zip(answers, part, strict=True):
            whole[rows] = array
        run.report("Labelling", rows.stop, n_cells)
    assert answers is not None, "a query without cells is refused earlier"
    return answers


def _here(labeller: Labeller, job: Job) -> Iterator[tuple[slice, Answers]]:
    for rows in job.query.blocks():
        yield rows, labeller(job.query.read(rows), _batches(job, rows))


def _with_dask(labeller: Labeller, job: Job) -> Iterator[tuple[slice, Answers]]:
    """One task per block, on the current `dask.distributed` client if there is one.

    A task depends on nothing but its inputs, so the scheduler can run it again elsewhere if its worker dies.
    """
    import dask

    blocks = list(job.query.blocks())
    matrix = job.query.matrix.rechunk((tuple(rows.stop - rows.start for rows in blocks), -1))
    tools = dask.delayed([labeller, job.query], traverse=False)
    tasks = [
        dask.delayed(_label_block)(tools, block, rows.start, _batches(job, rows))
        for rows, block in zip(blocks, matrix.to_delayed()[:, 0], strict=True)
    ]
    return zip(blocks, dask.compute(*tasks), strict=True)


def _label_block(tools: tuple[Labeller, Cells], block: Any, start: int, batches: Tensor | None) -> Answers:
    labeller, cells = tools
    return labeller(cells.normalise(block, start), batches)


def _batches(job: Job, rows: slice) -> Tensor | None:
    return None if job.batches is None else job.batches[rows].clone()  # a view would pickle the whole tensor
