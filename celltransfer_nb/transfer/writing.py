"""Putting one run's answers into the query: all of them or none."""

from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..inputs.notes import Note, as_table, some
from ..inputs.stores import in_memory
from ..methods.rejection.calibration import possible_types
from .fields import COLUMNS, DEFAULT_KEY, FORMAT_VERSION, NOVELTY_LINE, Fields, array_names
from .labeller import Answers
from .model import Model
from .thresholds import with_default_lines, with_lines

_VERSIONS = {name: version(name) for name in ("celltransfer-nb", "torch", "anndata", "numpy")}


def check_writable(query: AnnData, key: str, *, copy: bool) -> None:
    """Refuse a key that would replace data which an earlier run did not write, or that no file could hold."""
    if query.isbacked and query.is_view and not copy:
        raise InputError("A subset of a backed file cannot hold new fields. Pass copy=True, or call its .to_memory().")
    if not isinstance(key, str) or not key or "/" in key:
        raise InputError(f"key_added is {key!r}, but must be a name without a slash.")
    record, columns, arrays = query.uns.get(key), query.obs.columns, array_names(key)
    if isinstance(record, dict) and "thresholds" in record:
        return Fields.check_version(record)
    taken = [key] if record is not None or (key in columns and f"{key}_best" not in columns) else []
    # Joining queries drops the record, but leaves the other fields of an earlier run.
    if key != DEFAULT_KEY and f"{key}_unadapted" not in columns and arrays["unadapted_embedding"] not in query.obsm:
        taken += [f"{key}_{field}" for field in COLUMNS if field != "manual" and f"{key}_{field}" in columns]
        taken += [name for name in arrays.values() if name in query.obsm]
    if taken:
        raise InputError(
            f"The query already has its own {some(taken)}, which would be replaced. Choose another key_added."
        )
    return None


def first_thresholds(
    model: Model, min_genes: int, outlier_fraction: float | None, min_confidence: float | None
) -> dict[str, Any]:
    """Lines that were asked for override the default, and the thresholds that a paper sets by hand."""
    types, published = model.types, model.scorer.published
    limits = {
        "quantiles": model.quantiles.numpy().copy(),
        "novelty": 1.0 if published else NOVELTY_LINE,  # the papers reject by confidence alone
        "min_genes": min_genes,
    }
    by_hand = {name: line for name, line in zip(types, model.fixed_thresholds.tolist(), strict=True) if line >= 0}
    limits = with_lines(with_default_lines(limits, types, published=published), types, None, by_hand)
    return with_lines(limits, types, outlier_fraction, min_confidence)


def new_record(
    model: Model, params: dict[str, Any], thresholds: dict[str, Any], notes: list[Note], stopped: bool
) -> dict[str, Any]:
    embedding, types, rows = (array.numpy().copy() for array in model.landmarks)
    return {
        "format_version": FORMAT_VERSION,
        "types": np.array(model.types, object),
        "colors": np.array(model.colors, object),
        "stopped": stopped,
        "params": {name: value for name, value in (model.params | params).items() if value is not None},
        "versions": dict(_VERSIONS),
        "thresholds": thresholds,
        "report": as_table(notes).rename(index=str),
        "genes": model.genes[model.important.numpy()].astype(object),
        "reference": {"embedding": embedding, "type": types, "row": rows, "n_cells": model.type_sizes.numpy().copy()},
        "corrections": "[]",
    }


def write_fields(query: AnnData, key: str, answers: Answers, record: dict[str, Any]) -> None:
    """Replace an earlier run's fields, but keep its cell ids and a person's corrections."""
    obs, types = in_memory(query.obs), record["types"]
    earlier_ids = obs.get(f"{key}_id")
    ids_hold = earlier_ids is not None and earlier_ids.is_unique and not earlier_ids.hasnans
    columns = {
        "best": pd.Categorical.from_codes(answers.proba.argmax(1), types),
        "unadapted": pd.Categorical.from_codes(answers.unadapted, types),
        "confidence": answers.proba.max(1).clip(0, 1),
        "novelty": answers.novelty,
        "n_genes": answers.n_genes,
        "empty_droplet": answers.empty,
        "doublet_of": _doublet_names(answers.parents, types),
        "manual": pd.Categorical(obs[f"{key}_manual"]) if f"{key}_manual" in obs else _no_corrections(len(obs)),
        "id": earlier_ids.to_numpy(object) if ids_hold else _unique_ids(obs.index),
    }
    values = answers._asdict() | {"sets": possible_types(answers.proba)}
    arrays = {name: values[field] for field, name in array_names(key).items()}
    record = record | {"corrections": query.uns.get(key, record)["corrections"]}

    def commit() -> None:
        kept = obs.drop(columns=f"{key}_group", errors="ignore")
        query.obs = kept.assign(**{f"{key}_{name}": column for name, column in columns.items()})
        query.obsm.update(arrays)
        query.uns[key] = record
        Fields(query, key).refresh()

    try:
        commit()
    except KeyboardInterrupt:
        commit()
        raise


def _doublet_names(parents: np.ndarray, types: np.ndarray) -> pd.Categorical:
    """Such as "B + NK", or missing."""
    flagged, codes = parents[:, 0] >= 0, np.full(len(parents), -1, np.int32)
    found, names = pd.factorize(types[parents[flagged, 0]] + " + " + types[parents[flagged, 1]], sort=True)
    codes[flagged] = found
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype=str))


def _no_corrections(n_cells: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.full(n_cells, -1, np.int8), pd.Index([], dtype=str))


def _unique_ids(barcodes: pd.Index) -> np.ndarray:
    ids = pd.Series(barcodes.to_numpy(object))
    while not ids.is_unique:
        repeat = ids.groupby(ids).cumcount()
        ids = ids.where(repeat == 0, ids + "#" + (repeat + 1).astype(str))
    return ids.to_numpy(object)
