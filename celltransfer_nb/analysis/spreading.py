"""Giving the labels of a person's corrections to the cells that are like them."""

from collections.abc import Iterator

import numpy as np
from anndata import AnnData

from ..errors import InputError
from ..results.categories import cells_by_name, codes_in
from ..results.fields import Fields
from ..results.names import DEFAULT_KEY
from .likeness import as_doubtful, names_by_likeness


def spread(query: AnnData, *, key: str = DEFAULT_KEY) -> np.ndarray:
    """Give the labels of a person's corrections to the cells that are like them, as one step that `undo` takes back.

    Name about 20 cells from all over a group first. A single cell, or cells with nothing in common, spread nothing.
    A person's labels are never changed, and only they are spread from, so a second call changes nothing until there
    are new corrections. The cells get the reason "spread from a correction".

    Parameters
    ----------
    query
        An annotated query with corrections, changed in place. In samples that were annotated apart and then joined,
        a label stays within the samples where it was given.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    The positions of the cells that took a label.
    """
    fields = Fields(query, key)
    history = fields.history()
    corrected, by_person = history.labels(), history.by_person()
    if not by_person.any():
        raise InputError("There are no corrections to spread. Name some cells first, with ct.relabel or the explorer.")
    names = fields.with_types(*corrected.categories)
    before = codes_in(corrected, names)
    named, after = np.where(by_person, before, -1), before.astype(int)
    model_labels = fields.model_labels(names)
    for rows in _samples(fields, by_person | ~fields.empty):
        if not by_person[rows].any():
            continue
        found, is_apart = names_by_likeness(fields.components[rows], named[rows], fields.best[rows])
        for code in np.unique(found[found >= 0]):
            alike = np.flatnonzero(found == code)
            examples = rows[named[rows] == code]
            follow = _follow(fields, names, code, model_labels, rows[alike], is_apart[alike], examples)
            found[alike[~follow]] = -1
        # What an earlier spread gave is worked out afresh, unless the cells that it came from are gone.
        is_open = ~by_person[rows] & ((found >= 0) | np.isin(before[rows], named[rows]))
        after[rows[is_open]] = found[is_open]

    changed = after != before
    taken = np.where(changed, after, -1)
    handed_back = np.flatnonzero(changed & (after < 0))
    history.add_spread([*cells_by_name(taken, names).items(), (None, handed_back)])
    fields.write(history)
    return np.flatnonzero(taken >= 0)


def _follow(
    fields: Fields,
    names: list[str],
    code: int,
    model_labels: np.ndarray,
    cells: np.ndarray,
    is_apart: np.ndarray,
    examples: np.ndarray,
) -> np.ndarray:
    """Which of these cells take a label from the examples that they are like.

    The model has judged the types that it knows, so those only go to cells where it made the same mistake. Where two
    types run into each other, the cells that it missed lie among cells that it got right, so those keep their names.
    """
    is_within = fields.tree.within(names, [names[code]])[:, 0]
    follow = ~is_within[model_labels[cells]]  # the others have the label already, or a finer one
    types = is_within[: len(fields.types)]
    if types.any():
        labels = model_labels[cells]
        is_open = fields.tree.within(names, names)[code]  # its parents
        is_open[-1] = True  # and Unknown
        follow &= np.isin(labels, model_labels[examples]) & (is_open[labels] | is_apart)
        follow[follow] = as_doubtful(fields.proba_of(cells[follow]) @ types, fields.proba_of(examples) @ types)
    return follow


def _samples(fields: Fields, usable: np.ndarray) -> Iterator[np.ndarray]:
    """The usable cells of each run, since each run has principal components of its own."""
    origins = fields.column("origin")
    runs = np.where(origins.isin(fields.record.pooled), -1, origins.codes)
    for run in np.unique(runs):
        yield np.flatnonzero(usable & (runs == run))
