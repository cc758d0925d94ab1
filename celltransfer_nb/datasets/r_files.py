"""The downloaded R files as AnnData. Hashes pin their bytes, so each reader knows its file's layout."""

import bz2
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..io import r_objects as r


def read_segerstolpe(path: Path) -> AnnData:
    content = r.load(path)
    counts = r.matrix(content["Seg_counts"])
    donors = [cell.split("_")[0] for cell in r.dimnames(content["Seg_counts"])[1]]
    return _from_matrix(counts, pd.DataFrame({"label": r.column(content["Seg_true_cell_label"]), "donor": donors}))


def read_muraro(path: Path) -> AnnData:
    (seurat,) = r.load(path).values()
    meta = r.table(r.slot(seurat, "meta.data"))
    counts = r.matrix(r.slot(r.items(r.slot(seurat, "assays"))["RNA"], "counts"))
    obs = pd.DataFrame({"label": meta["celltype"], "donor": meta["orig.ident"].astype(str).str.split("-").str[0]})
    return _from_matrix(counts, obs)[np.asarray(meta["tech"] == "celseq2", bool)].copy()


def read_symphony(values: Path, labels: Path) -> AnnData:
    matrix: Any = r.matrix(r.load(values)["pbmcs_exprs_small"])
    meta = r.table(r.load(labels)["pbmcs_meta_small"]).set_index("cell_id").loc[matrix.Dimnames[1]]
    return _from_matrix(matrix, pd.DataFrame({"label": meta["cell_type"], "chemistry": meta["donor"]}))


def read_pbmc3k(values: Path, labels: Path) -> AnnData:
    """As counts. The file has log counts per 10,000, and each cell's total."""
    matrix: Any = r.matrix(r.load(values)["pbmc_matrix"])
    meta = r.table(r.load(labels)["pbmc_meta"]).loc[matrix.Dimnames[1]]
    matrix.x = np.rint(np.expm1(matrix.x) * np.repeat(meta["nCount_RNA"].to_numpy(float), np.diff(matrix.p)) / 1e4)
    return _from_matrix(matrix, pd.DataFrame({"label": meta["classified"]}))


def read_profiles(path: Path) -> AnnData:
    """A file of the profile library."""
    table = _as_table(r.matrix(r.load(path)["profile_matrix"]))
    obs = pd.DataFrame({"published_label": table.columns})
    return _assemble(table.fillna(0).to_numpy(float).T, obs, (table.index, table.columns))


def _as_table(matrix: Any) -> pd.DataFrame:
    values = r.values_of(matrix)
    return pd.DataFrame(values.toarray() if sparse.issparse(values) else values, *matrix.Dimnames)


def read_kang(path: Path) -> AnnData:
    """rdata would hold four copies of the dense matrix, 1.3 GB, so the values are streamed past it."""
    n_genes, n_cells, step = 14_053, 2_800, 100
    with bz2.open(path) as file:
        head = b""
        while not head.endswith((n_genes * n_cells).to_bytes(4, "big")):  # the length, just before the values
            head += file.read(1)
        blocks = [
            sparse.csr_matrix(np.frombuffer(file.read(8 * step * n_genes), ">f8").astype(np.float32).reshape(step, -1))
            for _ in range(n_cells // step)
        ]
        without_values = head[:-4] + bytes(4) + file.read()
    (both,) = r.load(without_values).values()
    matrix, meta = r.items(both).values()
    obs = r.table(meta)[["cell_type", "sample"]].set_axis(["label", "condition"], axis=1)
    return _assemble(sparse.vstack(blocks), obs, r.dimnames(matrix))


def _from_matrix(matrix: Any, obs: pd.DataFrame) -> AnnData:
    return _assemble(r.values_of(matrix).T, obs, matrix.Dimnames)


def _assemble(values: Any, obs: pd.DataFrame, names: Any) -> AnnData:
    genes, cells = (np.asarray(side).tolist() for side in names)
    columns = {name: pd.Categorical(column.astype(str).tolist()) for name, column in obs.items()}
    return AnnData(sparse.csr_matrix(values, dtype=np.float32), pd.DataFrame(columns, cells), pd.DataFrame(index=genes))
