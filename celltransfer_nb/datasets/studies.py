"""The studies that the tutorials use, at workshop size and at the papers' size."""

import warnings
from collections.abc import Iterable
from typing import Literal

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..errors import InputError
from ..palette import type_colors
from . import r_files
from .bundled import demo
from .registry import SOURCES, fetch

Size = Literal["workshop", "paper"]

# One vocabulary for all the studies. A name that is not listed stays as it was published.
SHARED_NAMES = {
    "activated_stellate": "stellate",
    "quiescent_stellate": "stellate",
    "t_cell": "T",
    "B Activated": "B",
    "T_CD4": "CD4 T",
    "CD4 Memory T": "CD4 T",
    "CD4 Naive T": "CD4 T",
    "CD4 T cell": "CD4 T",
    "T_CD8": "CD8 T",
    "CD8 T cell": "CD8 T",
    "Mono_CD14": "CD14 Mono",
    "Monocyte_CD14": "CD14 Mono",
    "Mono_CD16": "CD16 Mono",
    "Monocyte_FCGR3A": "CD16 Mono",
    "MK": "Platelet",
    "Mk": "Platelet",
}
SCIB_PROTOCOLS = {
    "baron": ["inDrop1", "inDrop2", "inDrop3", "inDrop4"],
    "muraro": ["celseq2"],
    "segerstolpe": ["smartseq2"],
}
ROWS_PER_READ = 500


def pancreas(size: Size = "workshop") -> dict[str, AnnData]:
    """Three studies of the human pancreas, as counts. Downloads them on first use.

    Parameters
    ----------
    size
        "workshop" downloads 4 MB: 100 cells of Muraro and 702 of Segerstolpe, on 2,000 genes each, beside the
        bundled 2,142 cells of Baron. "paper" downloads 316 MB, with all cells and genes.

    Returns
    -------
    The studies "baron", "muraro" and "segerstolpe". Each has `obs["cell_type"]`, the source's own name for it in
    `obs["published_label"]`, and `uns["credit"]`. Baron also has `obs["donor"]`.
    """
    if _checked(size) == "paper":
        return _scib_pancreas()
    return {
        "baron": _colored(demo()[0]),
        "muraro": _finish(r_files.read_muraro(fetch("panc8_small.rda")), "panc8_small.rda"),
        "segerstolpe": _finish(r_files.read_segerstolpe(fetch("Seg_scRNA.RData")), "Seg_scRNA.RData"),
    }


def pbmc(size: Size = "workshop") -> dict[str, AnnData]:
    """Blood cells in several 10x chemistries. Downloads them on first use.

    Parameters
    ----------
    size
        "workshop" downloads 1 MB: 1,500 cells on 1,764 genes, as log values. "paper" downloads 84 MB: the JIND
        paper's 15,476 cells on 1,199 genes, as scaled values.

    Returns
    -------
    The chemistries "3p" (3') and "5p" (5'). At workshop size "3p" is version 2, and there is also "3p_v1". Each has
    `obs["cell_type"]`, `obs["published_label"]` and `uns["credit"]`.
    """
    if _checked(size) == "paper":
        return _park_pbmc()
    name = "pbmcs_exprs_small.rda"
    cells = _finish(r_files.read_symphony(fetch(name), fetch("pbmcs_meta_small.rda")), name)
    return _split(cells, "chemistry", {"3p": "3pv2", "5p": "5p", "3p_v1": "3pv1"})


def kang() -> dict[str, AnnData]:
    """Blood cells with and without interferon beta: 2,800 cells, as counts. Downloads 2 MB on first use.

    Returns
    -------
    The samples "control" and "stimulated". Each has `obs["cell_type"]`, `obs["published_label"]` and `uns["credit"]`.
    """
    cells = _finish(r_files.read_kang(fetch("ifnb_2800.rda")), "ifnb_2800.rda")
    return _split(cells, "condition", {"control": "CTRL", "stimulated": "STIM"})


def _scib_pancreas() -> dict[str, AnnData]:
    name, studies = "scib_pancreas.h5ad", {}
    with h5py.File(fetch(name)) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", ad.OldFormatWarning)
        _require(name, ["obs", "var", "layers/counts"], file)
        obs, var, counts = ad.io.read_elem(file["obs"]), ad.io.read_elem(file["var"]), file["layers/counts"]
        _require(name, ["celltype", "tech"], obs)
        if isinstance(counts, h5py.Group):
            counts = ad.io.sparse_dataset(counts)
        for study, protocols in SCIB_PROTOCOLS.items():
            _require(name, protocols, set(obs["tech"]))
            wanted = obs["tech"].isin(protocols).to_numpy()
            blocks = (slice(start, start + ROWS_PER_READ) for start in range(0, len(obs), ROWS_PER_READ))
            values = [
                sparse.csr_matrix(counts[rows][wanted[rows]], dtype="f4") for rows in blocks if wanted[rows].any()
            ]
            columns = {"celltype": "label"} | ({"tech": "donor"} if study == "baron" else {})
            labels = obs.loc[wanted, list(columns)].rename(columns=columns)
            studies[study] = _finish(AnnData(sparse.vstack(values), labels, var[[]]), name)
    return studies


def _park_pbmc() -> dict[str, AnnData]:
    name = "PBMC.merged.h5ad"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ad.OldFormatWarning)
        warnings.simplefilter("ignore", FutureWarning)  # anndata moves an old file's neighbour graph
        stored = ad.read_h5ad(fetch(name))
    _require(name, ["Cell type", "batch"], stored.obs)
    obs = stored.obs[["Cell type", "batch"]].set_axis(["label", "chemistry"], axis=1)
    batches = obs["chemistry"].value_counts().index  # the 3' batch is the larger one
    if len(batches) != 2:
        raise InputError(f"{name} should have two batches but has {len(batches)}. Use size='workshop'.")
    cells = _finish(AnnData(stored.X, obs, stored.var[[]]), name)
    return _split(cells, "chemistry", {"3p": batches[0], "5p": batches[1]})


def _checked(size: str) -> str:
    if size not in ("workshop", "paper"):
        raise InputError(f"size is {size!r}, but must be 'workshop' or 'paper'.")
    return size


def _require(name: str, parts: list[str], found: Iterable[str]) -> None:
    if missing := [part for part in parts if part not in found]:
        raise InputError(f"{name} does not have the expected layout: it lacks {missing}. Use size='workshop'.")


def _finish(cells: AnnData, name: str) -> AnnData:
    published = cells.obs.pop("label").astype(str)
    cells.obs["cell_type"] = pd.Categorical(published.replace(SHARED_NAMES))
    cells.obs["published_label"] = pd.Categorical(published)
    if "donor" in cells.obs:
        cells.obs["donor"] = pd.Categorical(cells.obs["donor"].astype(str))
    cells.uns["credit"] = SOURCES[name].credit
    return _colored(cells)


def _colored(cells: AnnData) -> AnnData:
    """AnnData carries these through subsetting, so a type keeps its colour when another is left out."""
    cells.uns["cell_type_colors"] = np.array(type_colors(len(cells.obs["cell_type"].cat.categories)), dtype=object)
    return cells


def _split(cells: AnnData, column: str, parts: dict[str, str]) -> dict[str, AnnData]:
    return {name: cells[np.asarray(cells.obs[column] == value)].copy() for name, value in parts.items()}
