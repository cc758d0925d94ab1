"""Loom files. anndata's reader needs a package of its own, and fails on files whose cells have no names."""

import html
import re

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..prepare.matrix.rows import BLOCK_VALUES, as_sparse

_ESCAPED = re.compile(r"&#(\d+|x[\da-f]+);", re.IGNORECASE)


def read_loom(file: h5py.File) -> AnnData:
    """The main matrix with its attributes. Other layers hold parts of it, such as the spliced counts."""
    matrix = file["matrix"]
    n_genes, n_cells = matrix.shape
    step = 64 * (1 + BLOCK_VALUES // (64 * n_genes))  # whole chunks, which are 64 cells wide
    blocks = [as_sparse(matrix[:, start : start + step].T.copy()) for start in range(0, n_cells, step)]
    obs = _attributes(file.get("col_attrs", {}), n_cells, ("CellID", "obs_names"))
    var = _attributes(file["row_attrs"], n_genes, ("Gene", "var_names"))
    return AnnData(sparse.csr_matrix(sparse.vstack(blocks)), obs=obs, var=var)


def _attributes(group: h5py.Group, length: int, names: tuple[str, ...]) -> pd.DataFrame:
    flat = {key: values for key, values in group.items() if getattr(values, "shape", None) == (length,)}
    columns = {key: _values(dataset) for key, dataset in flat.items()}
    index = next((columns.pop(name) for name in names if name in columns), range(length))
    return pd.DataFrame(columns, index=pd.Index(index).astype(str))


def _values(dataset: h5py.Dataset) -> np.ndarray:
    """Before version 3, loom held only ASCII, with other letters as numbered entities. It left & itself alone."""
    if not h5py.check_string_dtype(dataset.dtype):
        return dataset[()]
    texts = dataset.asstr("utf-8")[()]
    return np.array([_ESCAPED.sub(lambda match: html.unescape(match[0]), text) for text in texts], object)
