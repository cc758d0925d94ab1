"""h5ad and zarr with the large matrices left on disk, both when reading and when writing."""

from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
import pandas as pd
import zarr
from anndata import AnnData, settings
from anndata.abc import CSCDataset, CSRDataset
from anndata.experimental import write_dispatched
from anndata.io import read_elem, sparse_dataset

from ..prepare.lazy import in_memory, x_of
from ..prepare.matrix.rows import BLOCK_VALUES
from .matrix_table import unique_titles

_MAPPINGS = ("obsm", "varm", "obsp", "varp", "uns")


def open_store(root: Any) -> AnnData:
    """Unlike anndata's backed mode, this leaves layers on disk too, and opens zarr."""

    def matrix(element: Any) -> Any:
        return element if hasattr(element, "shape") else sparse_dataset(element)

    parts = {key: read_elem(root[key]) for key in ("obs", "var", *_MAPPINGS) if key in root}
    if "X" in root:
        parts["X"] = matrix(root["X"])
    if "layers" in root:
        parts["layers"] = {name: matrix(root["layers"][name]) for name in root["layers"]}
    if "raw/X" in root:
        raw = root["raw"]
        parts["raw"] = {"X": matrix(raw["X"])} | {key: read_elem(raw[key]) for key in ("var", "varm") if key in raw}
    return AnnData(**parts)


def write_store(root: Any, adata: AnnData) -> None:
    """Write `adata` to an empty h5py or zarr group, changing nothing in it."""
    parts = {key: _writable(in_memory(getattr(adata, key))) for key in ("obs", "var")}
    parts |= {key: dict(getattr(adata, key)) for key in _MAPPINGS}
    parts["obsm"] = {name: _as_numbers(array) for name, array in parts["obsm"].items()}
    parts["layers"] = {name: layer for name, layer in adata.layers.items() if name is not None}
    if (matrix := x_of(adata)) is not None:
        parts["X"] = matrix
    if adata.raw is not None and (matrix := x_of(adata.raw)) is not None:
        parts["raw"] = {"X": matrix, "var": _writable(in_memory(adata.raw.var)), "varm": dict(adata.raw.varm)}
    for key, part in parts.items():
        write_dispatched(root, key, part, callback=_write_element)
    root.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
    if "raw" in parts:
        root["raw"].attrs.update({"encoding-type": "raw", "encoding-version": "0.1.0"})


def _write_element(write: Callable[..., None], store: Any, key: str, element: Any, **context: Any) -> None:
    options = context["dataset_kwargs"]
    source = element.group if isinstance(element, CSRDataset | CSCDataset) else element
    if isinstance(getattr(element, "dtype", None), pd.StringDtype) and not settings.allow_write_nullable_strings:
        # R's readers cannot open pandas' own text type, so it is written only if anndata is told that it may be.
        text = element.to_numpy(object, na_value=None)
        plain = pd.Categorical(text) if element.isna().any() else text
        write_dispatched(store, key, plain, callback=_write_element, dataset_kwargs=options)
    elif isinstance(source, h5py.Group | h5py.Dataset) and isinstance(store, h5py.Group):
        store.copy(source, key)
    elif isinstance(element, CSRDataset | CSCDataset):
        by_row = isinstance(element, CSRDataset)
        length = element.shape[not by_row]
        step = 1 + 4 * BLOCK_VALUES * length // (source["data"].shape[0] + 1)
        parts = (element[at : at + step] if by_row else element[:, at : at + step] for at in range(0, length, step))
        options = {**options, "indptr_dtype": "int64"}
        write_dispatched(store, key, next(parts), callback=_write_element, dataset_kwargs=options)
        for part in parts:
            sparse_dataset(store[key]).append(part)
    elif isinstance(element, h5py.Dataset | zarr.Array) and element.ndim == 2:
        create = store.create_dataset if isinstance(store, h5py.Group) else store.create_array
        step = min(1 + BLOCK_VALUES // element.shape[1], element.shape[0])
        copy = create(key, shape=element.shape, dtype=element.dtype, chunks=(1 + step // 16, element.shape[1]))
        copy.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        for at in range(0, element.shape[0], step):
            copy[at : at + step] = element[at : at + step]
    else:
        write(store, key, element, dataset_kwargs=options)


def _as_numbers(array: Any) -> Any:
    """An outer join pads a narrower array of True and False with NaN, which leaves objects that no file can hold."""
    if isinstance(array, np.ndarray) and array.dtype == object and pd.api.types.infer_dtype(array.ravel()) == "boolean":
        return array.astype(np.float32)
    return array


def _writable(table: pd.DataFrame) -> pd.DataFrame:
    """anndata opens tables that it then refuses to write, such as Seurat's with a column called _index."""
    titles = ("index_" if title == "_index" else str(title).replace("/", "_") for title in table.columns)
    table = table.set_axis(unique_titles(titles), axis=1)
    if table.index.name in table.columns:
        table = table.rename_axis(None)
    for title, values in table.items():
        if values.dtype == np.dtype(object) and pd.api.types.infer_dtype(values, skipna=False) != "string":
            table[title] = pd.Categorical(values.map(str, na_action="ignore").astype(object))
    return table
