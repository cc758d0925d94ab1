"""A few cells of each type, for a quick look at a reference."""

import numpy as np
import pandas as pd
import torch
from anndata import AnnData

from ...errors import InputError
from ...methods.consensus import Consensus
from ...methods.rejection.separation import spread_within
from ...methods.training.gaussian import Gaussians
from ...methods.training.run import Run
from ...methods.training.splits import labelled_sample
from ...prepare.label_columns import names_samples, suggest_columns
from ...prepare.pairing import prepare_reference
from ..models.training import read_for
from .sources import Source

SAMPLES_SPREAD = 0.4  # of `spread_within`: most columns of types are under it, and columns of samples are over


def small_copy(source: Source, limit: int) -> tuple[AnnData, np.ndarray]:
    """Normalised cells, thinning only the commonest types, and the position of each one's type."""
    rows = labelled_sample(torch.from_numpy(source.labels.codes), limit, Run()).numpy()
    cells = prepare_reference(source.expression)[0]
    copy = AnnData(cells.read(rows), var=pd.DataFrame(index=cells.space.names))
    return copy, source.labels.codes[rows]


def refuse_samples_as_labels(source: Source) -> None:
    """Sorted populations are often in a column called "sample" too, so the cells must bear the name out."""
    key = source.labels.column
    if not names_samples(key, source.labels.types):
        return
    copy, codes = small_copy(source, 1000)
    types, n_types, run = torch.from_numpy(codes), len(source.labels.types), Run()
    *_, x = read_for(Consensus({}, {}), copy.X, types, n_types, run, scaled=source.expression.scaled)
    if spread_within(Gaussians.fit(x.whole(), types, n_types, run)) > SAMPLES_SPREAD:
        raise InputError(
            f"The reference's {key!r} holds donors or samples, not cell types: each has very different cells in it. "
            f"Pass it as batch_key, and the column of types as label_key. {suggest_columns(source.adata, key)}"
        )
