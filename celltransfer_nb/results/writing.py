"""Putting one run's answers into the query: all of them or none."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..methods.rejection.thresholds import possible_types
from ..prepare.lazy import in_memory
from .answers import Answers
from .categories import blank, from_codes, used_only
from .columns import Columns
from .identity import full_ids, ids, numbered
from .names import CALL, array_names
from .outcome import Evidence, decide
from .ownership import earlier_extras
from .record import Record
from .tree_columns import tree_paths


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
    if len(origins.categories) > 1:
        record = record.with_pooled(origins.categories.tolist())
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
    if tree.has_levels or tree.ids or calls:
        columns["tree_path"] = tree_paths(tree, best)
    if calls:
        columns["support"] = blank(len(obs))  # its presence is what makes `write` fill it
        columns |= {CALL + name: used_only(own, tree.names) for name, own in calls.items()}
    outdated = [earlier.name("group"), *earlier_extras(earlier)]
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
