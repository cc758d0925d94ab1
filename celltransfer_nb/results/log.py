"""The corrections as a list that can be kept apart from the cells, and made again elsewhere."""

import json
import os
import warnings
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError, InputWarning
from .categories import codes_in
from .columns import Columns
from .history import SETTLED, Change, Step
from .identity import full_ids, ids, unique_names
from .names import DEFAULT_KEY


class Correction(TypedDict):
    label: str | None  # None hands the cells back to the model
    cells: list[str]  # barcodes, never positions
    time: str
    ids: NotRequired[list[str]]  # the same cells, with their sample's origin
    spread: NotRequired[bool]  # only on labels that `spread` gave


def corrections(query: AnnData, *, key: str = DEFAULT_KEY) -> list[Correction]:
    """The log of a query's corrections, oldest first, as `replay` takes it. `json.dump` saves it.

    Parameters
    ----------
    query
        An annotated query. It is not changed.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    For each correction, its `label`, the barcodes of its `cells`, its `time`, and `ids` that tell samples apart.
    Labels that `spread` gave also have `"spread": True`.
    """
    columns = Columns.of(query, key)
    names, origins, own_ids = unique_names(columns), columns.column("origin"), ids(columns)
    return [
        entry_of(step, names[rows].tolist(), full_ids(origins[rows], own_ids[rows]).tolist())
        for step, rows in columns.history().steps()
    ]


def entry_of(step: Step, barcodes: list[str], cell_ids: list[str]) -> Correction:
    entry: Correction = {"label": step.label, "cells": barcodes, "time": _time(step), "ids": cell_ids}
    if step.spread:
        entry["spread"] = True
    return entry


def log_table(columns: Columns) -> pd.DataFrame:
    """A row for each correction: its `time` to the second, its `label`, its number of `cells`, and who it is `by`."""
    rows = [
        (_time(step)[:19] + _time(step)[26:], step.label, len(cells), "spread" if step.spread else "a person")
        for step, cells in columns.history().steps()
    ]
    return pd.DataFrame(rows, columns=["time", "label", "cells", "by"])


def _time(step: Step) -> str:
    return "" if step.time == SETTLED else step.time


def replay(query: AnnData, log: AnnData | str | os.PathLike | list, *, key: str = DEFAULT_KEY) -> None:
    """Make the corrections of a log again, finding each cell wherever it is now.

    Spread labels go to the same cells as before and stay marked as spread. They pass over a person's labels.

    Parameters
    ----------
    query
        An annotated query, changed in place. It may be a fresh annotation, sorted, a subset or joined to others.
    log
        The file that the explorer downloaded, a corrected query, or the log itself, from `corrections` or as JSON.
    key
        The `key_added` that `annotate` was given.
    """
    columns = Columns.of(query, key)
    entries = corrections(log, key=key) if isinstance(log, AnnData) else parse_log(log)
    if not entries:
        return
    samples = Columns(log, key).column("origin").categories.tolist() if isinstance(log, AnnData) else []
    history = columns.history()
    before, by_person = history.labels(), history.by_person()
    for change in _changes(entries, _find(columns, entries, samples)):
        history.repeat(change)
    after = history.labels()
    names = [*before.categories, *after.categories.difference(before.categories)]
    same_labels = np.array_equal(codes_in(before, names), codes_in(after, names))
    if not (same_labels and np.array_equal(by_person, history.by_person())):  # a second replay logs nothing twice
        columns.write(history)


def _changes(entries: list[Correction], found: list[np.ndarray]) -> list[Change]:
    """One for each entry, except that the entries of one spread stay together."""
    changes: list[Change] = []
    for entry, rows in zip(entries, found, strict=True):
        step = Step(entry["time"], entry["label"], entry.get("spread", False))
        if not (changes and step.goes_with(changes[-1][0][0])):
            changes.append([])
        changes[-1].append((step, rows[rows >= 0]))
    return changes


def _find(columns: Columns, entries: list[Correction], samples: list[str]) -> list[np.ndarray]:
    """The positions of each entry's cells, with -1 for those that the query lacks."""
    names = pd.Index([name for entry in entries for name in entry["cells"]], dtype=object)
    wanted = pd.Index([full_id for entry in entries for full_id in entry.get("ids", [])], dtype=object)
    rows = _by_origin(columns, wanted, samples) if len(wanted) == len(names) else None
    if rows is None:
        rows = _by_name(columns, names)
    absent, n_cells = names[rows < 0].unique(), names.nunique()
    if (rows < 0).all():
        raise InputError(f"The query has none of the log's {n_cells:,} cells. Is this the log of another query?")
    if len(absent):
        message = f"{len(absent):,} of the log's {n_cells:,} cells, such as {absent[0]!r}, are not in the query."
        warnings.warn(message, InputWarning, stacklevel=3)
    return np.split(rows, np.cumsum([len(entry["cells"]) for entry in entries])[:-1])


def _by_origin(columns: Columns, wanted: pd.Index, samples: list[str]) -> np.ndarray | None:
    """None if the query has no sample in common with the log, or has a sample twice."""
    origins = columns.column("origin")
    logged = {*samples, *(full_id.partition("/")[0] for full_id in wanted.unique())}
    if not origins.isin(list(logged)).any():
        return None
    own = full_ids(origins, ids(columns))
    return own.get_indexer(wanted) if own.is_unique else None


def _by_name(columns: Columns, names: pd.Index) -> np.ndarray:
    """By barcode or, failing that, by id. A name that several cells have is refused."""
    rows, repeated = np.full(len(names), -1), np.zeros(len(names), bool)
    for own in (columns.query.obs_names, ids(columns)):
        once = ~own.duplicated(keep=False)
        found = np.append(np.flatnonzero(once), -1)[own[once].get_indexer(names)]
        rows = np.where(rows < 0, found, rows)
        repeated |= names.isin(own[~once])
    if (unclear := repeated & (rows < 0)).any():
        raise InputError(
            f"Several of the query's cells are called {names[unclear][0]!r}, and the log does not say which it means: "
            "replay it on its own sample, before joining."
        )
    return rows


def parse_log(log: Any) -> list[Correction]:
    try:
        if not isinstance(log, list):
            log = json.loads(log if str(log).lstrip().startswith("[") else Path(log).expanduser().read_bytes())
        return [
            {
                "label": None if entry["label"] is None else str(entry["label"]),
                "cells": np.atleast_1d(entry["cells"]).astype(str).tolist(),
                "time": str(entry.get("time", "")),
                "ids": [str(full_id) for full_id in entry.get("ids", [])],
                "spread": bool(entry.get("spread")),
            }
            for entry in log
        ]
    except OSError as error:
        raise InputError(f"The log of corrections cannot be read: {error}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError('This is not a log of corrections: a JSON list of {"label": ..., "cells": [...]}.') from error
