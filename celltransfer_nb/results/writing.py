"""Putting one run's answers into the query: all of them or none."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..methods.rejection.calibration import possible_types
from ..prepare.lazy import in_memory
from ..prepare.notes import some
from ..prepare.types.tree import Tree
from .answers import Answers
from .categories import blank, from_codes, used_only
from .columns import Columns
from .identity import full_ids, ids, numbered
from .names import CALL, COLUMNS, DEFAULT_KEY, FORMAT_2_COLUMNS, FORMAT_3_COLUMNS, array_names
from .outcome import Evidence, decide
from .record import Record
from .tree_columns import level_fields, lineages


def check_writable(query: AnnData, key: str, tree: Tree, references: list[str], *, copy: bool) -> None:
    """Refuse a key that would replace data which an earlier run did not write, or that no file could hold."""
    if query.isbacked and query.is_view and not copy:
        raise InputError("A subset of a backed file cannot hold new fields. Pass copy=True, or call its .to_memory().")
    if not isinstance(key, str) or not key or "/" in key:
        raise InputError(f"key_added is {key!r}, but must be a name without a slash.")
    columns = Columns(query, key)
    if taken := [*_users_own(columns), *_users_own_extras(columns, _extra_fields(tree, references))]:
        raise InputError(
            f"The query already has its own {some(taken)}, which would be replaced. Choose another key_added."
        )


def _extra_fields(tree: Tree, references: list[str]) -> list[str]:
    """The columns that only some runs write."""
    fields = ["lineage", *level_fields(tree)] if tree.has_levels or tree.ids else []
    fields += ["parent"] * tree.has_levels + ["ontology_id"] * bool(tree.ids)
    return [*fields, "support", *(CALL + name for name in references)] if len(references) > 1 else fields


def _earlier_extras(columns: Columns) -> list[str]:
    """The `obs` keys of those that an earlier run wrote."""
    obs = in_memory(columns.query.obs)
    earlier = Columns(
        AnnData(obs=obs[[title for title in obs if str(title).startswith(columns.name(""))]]), columns.key
    )
    if not earlier.has("rejection"):
        return []
    tree = earlier.tree if earlier.has("lineage") else columns.record.tree
    return [earlier.name(field) for field in _extra_fields(tree, list(earlier.calls))]


def _users_own_extras(columns: Columns, fields: list[str]) -> list[str]:
    present = [columns.name(field) for field in fields if columns.has(field)]
    return [title for title in present if title not in _earlier_extras(columns)]


def _users_own(columns: Columns) -> list[str]:
    """The names that a run would write, and that hold something which no earlier run wrote."""
    query, key, arrays = columns.query, columns.key, array_names(columns.key)
    taken = []
    if not columns.has("rejection"):  # so no run has written format 2 here
        taken += [columns.name(field) for field in FORMAT_2_COLUMNS if columns.has(field)]
    has_record = "thresholds" in columns.record.entries
    if has_record or (columns.has("best") and columns.has("unadapted")):  # joining samples can drop the record
        return taken
    if key in query.uns or (key in query.obs and not columns.has("best")):
        taken.append(key)
    if key != DEFAULT_KEY and arrays["unadapted_embedding"] not in query.obsm:
        taken += [
            columns.name(field)
            for field in COLUMNS
            if field not in ("manual", *FORMAT_3_COLUMNS) and columns.has(field)
        ]
        taken += [name for name in arrays.values() if name in query.obsm]
    return list(dict.fromkeys(taken))


def write_fields(
    query: AnnData, key: str, answers: Answers, calls: dict[str, np.ndarray], record: Record, origin: str
) -> None:
    """Replace an earlier run's fields, but keep its cell ids and a person's corrections.

    `calls` are several references' own guesses. `origin` names this sample, for cells with no earlier annotation.
    """
    obs, types, best = in_memory(query.obs), record.types, answers.proba.argmax(1)
    earlier = Columns(AnnData(obs=obs, uns=query.uns) if obs is not query.obs else query, key)
    history = earlier.history()
    origins, own_ids = _identities(earlier, origin)
    confidence, doublets = answers.proba.max(1).clip(0, 1), _doublet_names(answers.parents, types)
    tree = record.tree
    # A novel cell may keep a parent's name, but never that of the type which it is unlike.
    is_own_name = tree.codes[best, :-1] == best[:, None]
    answers = answers._replace(lineage_novelty=np.where(is_own_name, answers.novelty[:, None], answers.lineage_novelty))
    by_level = [*answers.lineage_confidence.T, confidence], [*answers.lineage_novelty.T, answers.novelty]
    outcome = decide(Evidence(best, *by_level, doublets.codes >= 0, answers.empty), record.thresholds, tree)
    columns = {
        "best": used_only(best, types),
        "unadapted": used_only(answers.unadapted, types),
        "confidence": confidence,
        "novelty": answers.novelty,
        "n_genes": answers.n_genes,
        "doublet_of": doublets,
        "id": own_ids.to_numpy(object),
        "origin": origins,
        "model": _constant(str(record.model_id), len(obs)),
    }
    if tree.has_levels or tree.ids:
        columns["lineage"] = lineages(tree, best)
    if calls:
        columns |= {"support": blank(len(obs))} | {
            CALL + name: used_only(own, tree.names) for name, own in calls.items()
        }
    outdated = [earlier.name("group"), *_earlier_extras(earlier)]
    values = answers._asdict() | {"sets": possible_types(answers.proba)}
    arrays = {name: values[field] for field, name in array_names(key).items()}

    def commit() -> None:
        kept = obs.drop(columns=outdated, errors="ignore")
        query.obs = kept.assign(**{f"{key}_{name}": column for name, column in columns.items()})
        for title in outdated:
            query.uns.pop(f"{title}_colors", None)
        for name, array in arrays.items():
            if array.shape[1]:
                query.obsm[name] = array
            else:
                query.obsm.pop(name, None)
        record.store(query, key)
        Columns(query, key).write(history, outcome)

    try:
        commit()
    except KeyboardInterrupt:
        commit()
        raise


def _identities(earlier: Columns, origin: str) -> tuple[pd.Categorical, pd.Index]:
    """Each cell's origin and id: its earlier ones, if those tell all cells apart."""
    own_ids, origins = ids(earlier), earlier.column("origin")
    if not earlier.has("origin"):
        origins = _constant(origin, len(own_ids))
    complete = not own_ids.hasnans and not origins.isna().any()
    if complete and (own_ids.is_unique or full_ids(origins, own_ids).is_unique):
        return origins, own_ids
    return _constant(origin, len(own_ids)), numbered(earlier.query.obs_names)


def _constant(value: str, n_cells: int) -> pd.Categorical:
    return from_codes(np.zeros(n_cells, np.int8), [value])


def _doublet_names(parents: np.ndarray, types: list[str]) -> pd.Categorical:
    """Such as "B + NK", or missing."""
    flagged, codes, names = parents[:, 0] >= 0, np.full(len(parents), -1, np.int32), np.array(types, object)
    codes[flagged], pairs = pd.factorize(names[parents[flagged, 0]] + " + " + names[parents[flagged, 1]], sort=True)
    return from_codes(codes, pairs)
