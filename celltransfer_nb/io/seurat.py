"""Seurat objects, from version 2 to 5."""

import re

import anndata as ad
import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..prepare.notes import some
from . import r_objects as r

_KINDS = ("counts", "raw.data", "data", "scale.data")  # the best first; version 2 calls its counts raw.data
_NOT_GENES = re.compile(r"adt|hto|cite|protein|antibod|atac|peak|chromvar|crispr|gdo|prediction|spliced", re.IGNORECASE)


def is_seurat(node: r.Node) -> bool:
    return r.kind(node) == "S4" and bool(r.slot(node, "meta.data") and r.slot(node, "project.name"))


def read_seurat(node: r.Node, source: str) -> AnnData:
    """The best matrix of the gene assay, with the cell table, the identities and the layouts."""
    obs = r.table(r.slot(node, "meta.data"))
    assay = _gene_assay(node, source)
    cells = _best_matrix(assay, obs.index, source)
    identities = r.slot(node, "active.ident") or r.slot(node, "ident")
    if "ident" not in obs and (names := r.texts(r.slot(identities, "names"))):
        obs["ident"] = pd.Series(r.column(identities), names)
    cells.obs = obs
    genes = _gene_table(assay)
    if genes.index.is_unique and cells.var_names.isin(genes.index).all():
        cells.var = genes.loc[cells.var_names]
    for name, reduction in r.items(r.slot(node, "reductions") or r.slot(node, "dr")).items():
        if points := r.matrix(r.slot(reduction, "cell.embeddings")):
            rows = pd.Index(points.Dimnames[0]).get_indexer(obs.index)
            if (rows >= 0).all():  # a sketch's layout has only some of the cells
                cells.obsm[f"X_{name}"] = r.values_of(points)[rows]
    return cells


def _gene_assay(node: r.Node, source: str) -> r.Node:
    """Measured values come before corrected ones, whichever assay was active."""
    assays = r.items(r.slot(node, "assays")) or {"RNA": node}  # version 2 has its matrices in the object itself
    usable = [
        name
        for name, assay in assays.items()
        if _layers(assay) and not _NOT_GENES.match(name) and r.class_of(assay) != "ChromatinAssay"
    ]
    if not usable:
        raise InputError(
            f"{source} has no assay with gene expression (it has {some(assays)}). Save it again with its RNA assay."
        )
    active = r.texts(r.slot(node, "active.assay"))

    def merit(name: str) -> tuple[bool, ...]:
        is_derived = bool(re.search("integrated|sketch|reconstructed|activity", name, re.IGNORECASE))
        return name.upper() == "RNA", not is_derived, r.class_of(assays[name]) != "SCTAssay", name in active

    return assays[max(usable, key=merit)]


def _gene_table(assay: r.Node) -> pd.DataFrame:
    if not r.slot(assay, "layers"):
        return r.table(r.slot(assay, "meta.features"))
    genes, names = r.table(r.slot(assay, "meta.data")), r.dimnames(r.slot(assay, "features"))[0]
    return genes.set_axis(names) if len(genes) == len(names) else genes


def _layers(assay: r.Node) -> dict[str, r.Node]:
    """Those that hold any values."""
    layers = r.items(r.slot(assay, "layers")) or {name: r.slot(assay, name) for name in _KINDS}
    shapes = {name: r.slot(layer, "Dim") or r.slot(layer, "dim") for name, layer in layers.items() if layer}
    return {name: layers[name] for name, shape in shapes.items() if not shape or shape.value.all()}


def _best_matrix(assay: r.Node, cell_names: pd.Index, source: str) -> AnnData:
    """The first kind of values that all cells have. Version 5 may split it, as counts.1 and counts.2."""
    layers = _layers(assay)
    for kind in _KINDS:
        split = [name for name in layers if name.startswith(f"{kind}.")]
        split = [name for name in split if "Gene Expression" in name] or split
        for names in ([kind] if kind in layers else [], split):
            parts = [_layer(assay, name, layers[name], source) for name in names]
            found = pd.Index([cell for part in parts for cell in part.obs_names])
            if parts and found.is_unique and cell_names.isin(found).all():
                cells = (
                    parts[0] if len(parts) == 1 else ad.concat(parts, join="outer")
                )  # a gene that a sample lacks is 0
                return cells if found.equals(cell_names) else cells[cell_names].copy()
    raise InputError(
        f"No counts or data in {source} cover each of its cells once (its layers are {some(layers)}). "
        "In R, run JoinLayers on it, or keep only the cells that have counts, and save it again."
    )


def _layer(assay: r.Node, name: str, node: r.Node, source: str) -> AnnData:
    slots = r.matrix(node)
    if slots is None:
        raise InputError(
            f"{source} does not hold its {name} itself, but as a {r.class_of(node)}. In R, bring them into memory "
            f"with LayerData(obj, '{name}') <- as(LayerData(obj, '{name}'), 'dgCMatrix'), and save it again."
        )
    if r.slot(assay, "layers"):
        slots.Dimnames = [_members(r.slot(assay, side), name) for side in ("features", "cells")]
    return r.as_cells(slots)


def _members(chart: r.Node, layer: str) -> list[str]:
    """Version 5 names genes and cells once, in a chart of which layers have them."""
    names, layers = r.dimnames(chart)
    is_member = np.reshape(chart.value, (len(layers), len(names)))[layers.index(layer)]
    return np.array(names, object)[is_member].tolist()
