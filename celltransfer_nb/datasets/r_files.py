"""The downloaded R files as AnnData. Hashes pin their bytes, so each reader knows its file's layout."""

import bz2
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import rdata
from anndata import AnnData
from scipy import sparse


def read_segerstolpe(path: Path) -> AnnData:
    content = _convert(rdata.parser.parse_file(path))
    counts = content["Seg_counts"]
    genes, cells = (counts[dimension].to_numpy() for dimension in counts.dims)
    obs = pd.DataFrame({"label": content["Seg_true_cell_label"], "donor": [cell.split("_")[0] for cell in cells]})
    return _assemble(counts.to_numpy().T, obs, (genes, cells))


def read_muraro(path: Path) -> AnnData:
    # rdata cannot convert a whole Seurat object, only its slots.
    seurat = _attributes(rdata.parser.parse_file(path).object.value[0])
    meta = _convert(seurat["meta.data"])
    counts = _convert(_attributes(seurat["assays"].value[0])["counts"])
    obs = pd.DataFrame({"label": meta["celltype"], "donor": meta["orig.ident"].astype(str).str.split("-").str[0]})
    return _from_dgc(counts, obs)[np.asarray(meta["tech"] == "celseq2", bool)].copy()


def read_symphony(values: Path, labels: Path) -> AnnData:
    matrix = _convert(rdata.parser.parse_file(values))["pbmcs_exprs_small"]
    meta = _convert(rdata.parser.parse_file(labels))["pbmcs_meta_small"].set_index("cell_id").loc[matrix.Dimnames[1]]
    return _from_dgc(matrix, pd.DataFrame({"label": meta["cell_type"], "chemistry": meta["donor"]}))


def read_pbmc3k(values: Path, labels: Path) -> AnnData:
    """As counts. The file has log counts per 10,000, and each cell's total."""
    matrix = _convert(rdata.parser.parse_file(values))["pbmc_matrix"]
    meta = _convert(rdata.parser.parse_file(labels))["pbmc_meta"].loc[matrix.Dimnames[1]]
    matrix.x = np.rint(np.expm1(matrix.x) * np.repeat(meta["nCount_RNA"].to_numpy(float), np.diff(matrix.p)) / 1e4)
    return _from_dgc(matrix, pd.DataFrame({"label": meta["classified"]}))


def read_profiles(path: Path) -> AnnData:
    """A file of the profile library."""
    table = _as_table(_convert(rdata.parser.parse_file(path))["profile_matrix"])
    obs = pd.DataFrame({"published_label": table.columns})
    return _assemble(table.fillna(0).to_numpy(float).T, obs, (table.index, table.columns))


def _as_table(matrix: Any) -> pd.DataFrame:
    """From a data frame, a plain matrix, or a sparse or dense one of R's Matrix package."""
    if not isinstance(matrix, SimpleNamespace):
        return matrix if isinstance(matrix, pd.DataFrame) else matrix.to_pandas()
    if hasattr(matrix, "p"):
        values = sparse.csc_matrix((matrix.x, matrix.i, matrix.p), tuple(matrix.Dim)).toarray()
    else:
        values = np.reshape(matrix.x, matrix.Dim, order="F")
    return pd.DataFrame(values, *matrix.Dimnames)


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
    matrix, meta = rdata.parser.parse_data(without_values, extension=".rda").object.value[0].value
    obs = _convert(meta)[["cell_type", "sample"]].set_axis(["label", "condition"], axis=1)
    return _assemble(sparse.vstack(blocks), obs, _convert(_attributes(matrix)["dimnames"]))


def _convert(parsed: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor|Unknown encoding")  # the bare slots are what we want
        return rdata.conversion.convert(parsed)


def _attributes(parsed: Any) -> dict[str, Any]:
    """The attributes of a parsed R object, by name and still unconverted."""
    found, node = {}, parsed.attributes
    while node.tag is not None:
        found[str(_convert(node.tag))], node = node.value
    return found


def _from_dgc(matrix: Any, obs: pd.DataFrame) -> AnnData:
    values = sparse.csr_matrix((matrix.x, matrix.i, matrix.p), shape=tuple(matrix.Dim[::-1]))
    return _assemble(values, obs, matrix.Dimnames)


def _assemble(values: Any, obs: pd.DataFrame, names: Any) -> AnnData:
    genes, cells = (np.asarray(side).tolist() for side in names)
    columns = {name: pd.Categorical(column.astype(str).tolist()) for name, column in obs.items()}
    return AnnData(sparse.csr_matrix(values, dtype=np.float32), pd.DataFrame(columns, cells), pd.DataFrame(index=genes))
