"""What `annotate` would do with an input."""

from typing import Any

import pandas as pd
from anndata import AnnData

from ..prepare.notes import as_table
from .job import Naming, plan
from .models.model import Model
from .references.given import References
from .references.sources import LabelMap
from .references.vocabulary import Hierarchy


def check(
    query: AnnData,
    reference_or_model: References | Model,
    *,
    label_key: Any = None,
    hierarchy: Hierarchy = None,
    label_map: LabelMap = None,
    batch_key: str | None = None,
    layer: str | None = None,
    scale: str | float | None = None,
    reference_layer: str | None = None,
    reference_scale: str | float | None = None,
) -> pd.DataFrame:
    """Report what `annotate` would do with this input, without training or changing anything.

    The arguments are those of `annotate`.

    Returns
    -------
    A row per finding, with its `side`, `topic`, `message` and `level`: which matrix and scale would be used, how
    genes match, what would be left out, and which types are thin or lose their markers.

    Raises
    ------
    InputError
        Where `annotate` would.
    """
    job = plan(
        query,
        reference_or_model,
        Naming(label_key, hierarchy, label_map),
        batch_key=batch_key,
        matrix={"layer": layer, "scale": scale},
        reference_matrix={"layer": reference_layer, "scale": reference_scale},
    )
    references = [] if isinstance(job.source, Model) else job.source.references.values()
    for cells in [*(one.cells for one in references), *(one.cells for one in job.queries.values())]:
        for rows in cells.blocks():
            cells.read(rows)  # some faults show only in the values
    return as_table([*job.notes, *job.source.notes])
