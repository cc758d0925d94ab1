"""Values that are on no one sound scale: mended where that is exact, and refused where it is not."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from .losses import find_loss
from .mixtures import LogCounts, are_flat, has_counts, scale_of_logs
from .scales import HIGHEST_LOG, Scale, recognise
from .second_log import find_second_log
from .steps import LINEAR, are_logs, are_scattered, log_rates, scale_names

_RENORMALISED = "logs that were normalised again as if they were counts"

Mend: TypeAlias = Callable[[sparse.csr_array], sparse.csr_array]


class Mended(NamedTuple):
    scale: Scale
    mend: Mend | None = None
    message: str = ""


class Unsound(Exception):
    """Its text completes "The matrix holds ..."."""


def mended(sample: sparse.csr_array, genes: np.ndarray, scale: Scale, noted_base: float | None) -> Mended:
    """The true scale of a sample that looks like `scale`, and the way there. `genes` are the columns that count."""
    cells = sample[:, genes] if len(genes) < sample.shape[1] else sample
    cells = cells[np.diff(cells.indptr) > 0]
    if not cells.nnz or cells.data.min() < 0:
        return Mended(scale)
    if loss := find_loss(cells, scale):
        raise Unsound(loss)
    if (cells.data == np.rint(cells.data)).all():
        return Mended(scale)
    if has_counts(cells) and (logs := scale_of_logs(cells, noted_base)):
        _refuse_several_scales(LogCounts(logs.base, np.arange(len(genes)))(cells))
        message = "Some cells hold counts and others logs. Each was read on its own scale."
        return Mended(logs, LogCounts(logs.base, genes), message)
    rates = _refuse_several_scales(cells)
    explained = scale_names(rates) != ""
    undo = find_second_log(cells[~explained]) if scale.kind == "log" else None
    if undo is None:
        if are_scattered(rates):
            raise Unsound(_RENORMALISED)
        return Mended(scale)
    inner = undo(cells)
    if are_scattered(log_rates(inner)):
        raise Unsound(f"{_RENORMALISED}, and logged a second time")
    if are_logs(rates).sum() >= 3:
        raise Unsound("cells on different scales: some were logged once, and some twice")
    scale = recognise(inner, (0, float(inner.data.max())), given="log", noted_base=None)
    return Mended(scale, undo, "The values were logged twice. The second log was undone.")


def _refuse_several_scales(cells: sparse.csr_array) -> np.ndarray:
    """Returns the cells' `log_rates`."""
    rates = log_rates(cells)
    names: list[str] = [] if are_scattered(rates) else scale_names(rates).tolist()
    found = [name for name, n_cells in Counter(names).most_common() if name and n_cells >= 3]
    too_high = cells.max(axis=1).toarray() > 4 * HIGHEST_LOG
    if too_high.sum() >= 3 and (are_flat(cells) | are_logs(rates)).sum() >= 3:
        found = [LINEAR, "logs"]
    if len(found) > 1:
        raise Unsound(f"cells on different scales: {' and '.join(found)}")
    return rates
