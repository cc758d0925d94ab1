"""Which ready-made reference fits a query."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import torch
from anndata import AnnData
from scipy import sparse
from torch import Tensor

from ..datasets.catalogue import Entry, at_hand, entries
from ..datasets.ready_made import fetch_references, reference
from ..datasets.registry import DownloadError
from ..errors import InputError, InputWarning
from ..methods import constants
from ..methods.adaptation.neighbours import NeighbourGraph
from ..methods.resemblance import resemblance
from ..methods.training.algebra import split_groups
from ..methods.training.run import Run
from ..methods.training.values import Moments, linear
from ..prepare.matrix.expression import Expression, select_expression
from ..prepare.pairing import prepare, prepare_reference
from .labelling.sampling import sample_cells

N_NAMED = 4


def suggest(
    query: AnnData, *, download: bool = False, layer: str | None = None, scale: str | float | None = None
) -> pd.DataFrame:
    """Rank the ready-made references at hand by how well they fit a query, which is not changed.

    Parameters
    ----------
    query
        The cells to label.
    download
        First download all references (150 MB). Otherwise only those that are bundled or in the cache are ranked.
    layer, scale
        As for `annotate`.

    Returns
    -------
    A row for each reference, the best first: its `name`, `fit`, `species`, `tissue` and `stage`, the number of
    `shared_genes`, the `nearest_types` to most of the query's cells, and what it `covers`. The fit is a mean
    correlation, at most 1, and compares references on one query only. Those with too few shared genes are left out.
    """
    groups, sizes = _group_profiles(select_expression(query, "query", layer=layer, scale=scale))
    if download:
        fetch_references()
    rows, faults = [], []
    for one in at_hand():
        try:
            rows.append(_fit(one, groups, sizes))
        except InputError as fault:
            faults.append(fault)
    if not rows:
        raise InputError(f"No ready-made reference can be compared with the query. {faults[0]}")
    for damaged in filter(lambda error: isinstance(error, DownloadError), faults):
        warnings.warn(str(damaged), InputWarning, stacklevel=2)
    if not any(one.downloads for one in at_hand()):
        message = (
            f"Only the bundled references, of the pancreas, were compared. "
            f"For all {len(entries())}, pass download=True or run `celltransfer references --fetch` (150 MB)."
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    return pd.DataFrame(rows).sort_values("fit", ascending=False, kind="stable", ignore_index=True)


def _group_profiles(query: Expression) -> tuple[Expression, Tensor]:
    """The mean profiles of groups of similar cells, and their sizes."""
    cells, run = prepare_reference(query)[0], Run()
    _, values, _ = sample_cells(cells, None, run)
    n_groups = torch.tensor([min(constants.N_GROUPS, values.shape[0] // constants.GROUP_CELLS)])
    components = NeighbourGraph.fit(values, run)[1].components
    groups, _ = split_groups(components, torch.zeros(len(components), dtype=torch.long), n_groups, run)
    return _profiles(values, groups, cells.space.names, "query"), groups.bincount().float()


def _fit(one: Entry, groups: Expression, sizes: Tensor) -> dict[str, Any]:
    known = reference(one.name)
    cells, types = prepare_reference(select_expression(known, "reference"))[0], known.obs["cell_type"].cat
    profiles = _profiles(
        cells.read(slice(None)), torch.tensor(types.codes.to_numpy(int)), cells.space.names, "reference"
    )
    sides = [torch.from_numpy(side.read(slice(None)).toarray()) for side in prepare(profiles, groups)[:2]]
    fit, nearest = resemblance(sides[0], sides[1], sizes)
    lineages = known.obs.groupby("cell_type", observed=False)["lineage"].first().to_numpy(str)[nearest.numpy()]
    commonest = pd.Series(sizes.numpy()).groupby(lineages).sum().nlargest(N_NAMED).index
    about = {"species": one.species, "tissue": one.tissue, "stage": one.stage, "shared_genes": sides[0].shape[1]}
    return {"name": one.name, "fit": fit, **about, "nearest_types": ", ".join(commonest), "covers": one.covers}


def _profiles(values: sparse.csr_array, groups: Tensor, genes: np.ndarray, side: str) -> Expression:
    means = Moments.of(values, groups, int(groups.max()) + 1, transform=linear).mean
    return select_expression(AnnData(means.contiguous().numpy(), var=pd.DataFrame(index=genes)), side, scale="linear")
