"""SingleCellExperiment objects, and any other kind of SummarizedExperiment."""

import re

from anndata import AnnData

from ..errors import InputError
from ..prepare.notes import some
from . import r_objects as r

_BEST_FIRST = ("counts", "logcounts", "normcounts", "X", "tpm", "cpm")
_PARTIAL = re.compile(r"splic|ambig|veloc|scale|weight|reconstructed|corrected", re.IGNORECASE)


def is_experiment(node: r.Node) -> bool:
    return bool(r.slot(node, "assays") and r.slot(node, "colData"))


def read_experiment(node: r.Node, source: str) -> AnnData:
    """The best assay, with the tables of cells and genes and the layouts."""
    cells = _best_assay(node, source)
    obs = r.table(r.slot(node, "colData"))
    cells.obs = obs if r.slot(node, "colData", "rownames") else obs.set_axis(cells.obs_names)
    ranges = r.slot(node, "rowRanges")
    names = r.slot(node, "NAMES") or r.slot(ranges, "partitioning", "NAMES") or r.slot(ranges, "ranges", "NAMES")
    if names:
        cells.var_names = [str(name) for name in r.texts(names)]
    for holder in (node, ranges):
        genes = r.table(r.slot(holder, "elementMetadata"))
        if genes.size:
            cells.var = genes.set_axis(cells.var_names)
    layouts = r.items(r.slot(node, "reducedDims")) | r.items(r.items(r.slot(node, "int_colData")).get("reducedDims"))
    for name, layout in layouts.items():
        if points := r.matrix(layout):
            cells.obsm[f"X_{name.lower().removeprefix('x_')}"] = r.values_of(points)
    return cells


def _best_assay(node: r.Node, source: str) -> AnnData:
    holder = r.slot(node, "assays")
    fields = r.items(r.slot(holder, ".xData"))  # before 2019, the assays were in an environment
    assays = r.items(r.slot(holder, "data") or fields.get(".->data") or fields.get("data"))
    others = sorted(assays, key=lambda name: (bool(_PARTIAL.search(name)), "count" not in name.lower()))
    name = next((name for name in [*_BEST_FIRST, *others] if name in assays), "counts")
    if slots := r.matrix(assays.get(name)):
        return r.as_cells(slots)
    raise InputError(
        f"{source} does not hold the values of {name!r} itself (its assays are {some(assays)}). In R, bring them into "
        f"memory with assay(sce, '{name}') <- as(assay(sce, '{name}'), 'dgCMatrix'), and save it again."
    )
