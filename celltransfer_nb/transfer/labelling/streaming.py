"""Labelling a whole query a block at a time, in this process or on a Dask cluster."""

import io
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...methods.training.run import Run
from ...prepare.cells import Cells
from ...results.answers import Answers
from ..workers import Workers
from .labeller import Labeller, Query


def label_all(labeller: Labeller, query: Query, run: Run) -> Answers:
    n_cells, answers = query.cells.n_cells, None
    run.report("Labelling", 0, n_cells)
    chunked_by_row = hasattr(query.cells.matrix, "dask") and query.cells.matrix.numblocks[0] > 1
    with Workers(run) as workers:
        for rows, part in _with_dask(labeller, query) if chunked_by_row else _here(labeller, query, workers):
            answers = answers or Answers(*(np.empty((n_cells, *array.shape[1:]), array.dtype) for array in part))
            for whole, array in zip(answers, part, strict=True):
                whole[rows] = array
            run.report("Labelling", rows.stop, n_cells)
    assert answers is not None, "a query without cells is refused earlier"
    return answers


def _here(labeller: Labeller, query: Query, workers: Workers) -> Iterator[tuple[slice, Answers]]:
    def label(_: Run, rows: slice) -> tuple[slice, Answers]:
        return rows, labeller(query.cells.read(rows), _batches(query, rows))

    jobs = deque(workers.start(label, rows) for rows in query.cells.blocks())
    while jobs:
        yield jobs.popleft().result()  # a finished job would keep its answers in memory


def _with_dask(labeller: Labeller, query: Query) -> Iterator[tuple[slice, Answers]]:
    """One task per block, on the current `dask.distributed` client if there is one.

    A task depends on nothing but its inputs, so the scheduler can run it again elsewhere if its worker dies.
    """
    import dask

    blocks = list(query.cells.blocks())
    matrix = query.cells.matrix.rechunk((tuple(rows.stop - rows.start for rows in blocks), -1))
    tools = dask.delayed([_on_cpu(labeller), query.cells], traverse=False)
    tasks = [
        dask.delayed(_label_block)(tools, block, rows.start, _batches(query, rows))
        for rows, block in zip(blocks, matrix.to_delayed()[:, 0], strict=True)
    ]
    return zip(blocks, dask.compute(*tasks), strict=True)


def _on_cpu(labeller: Labeller) -> Labeller:
    """A worker may have no GPU, and could not even unpack tensors that are on one."""
    if labeller.reader.device.type == "cpu":
        return labeller
    torch.save(labeller, packed := io.BytesIO())
    moved = torch.load(io.BytesIO(packed.getvalue()), map_location="cpu", weights_only=False)
    return replace(moved, reader=replace(moved.reader, device=torch.device("cpu")))


def _label_block(tools: tuple[Labeller, Cells], block: Any, start: int, batches: Tensor | None) -> Answers:
    labeller, cells = tools
    return labeller(cells.normalise(block, start), batches)


def _batches(query: Query, rows: slice) -> Tensor | None:
    return None if query.batches is None else query.batches[rows].clone()  # a view would pickle the whole tensor
