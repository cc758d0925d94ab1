"""One tree of names for the references of a call."""

import difflib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import pandas as pd

from ...datasets import ontology
from ...errors import InputError
from ...prepare.notes import Note, listed, some
from ...prepare.types.hierarchy import FORM, parents_in
from ...prepare.types.tree import Tree, ancestry, set_parent
from ...results.names import UNKNOWN
from .names import JoinedNames
from .sources import LabelMap, Source, signed, unused_names

Hierarchy: TypeAlias = Mapping | str | None
ONTOLOGY = "ontology"
LISTED = 40


class Vocabulary(NamedTuple):
    sources: list[Source]  # with their types under the joined names
    tree: Tree
    matches: pd.DataFrame | None
    notes: list[Note]


def read_vocabulary(sources: list[Source], hierarchy: Hierarchy, label_map: LabelMap) -> Vocabulary:
    if not (
        hierarchy is None or isinstance(hierarchy, Mapping) or (isinstance(hierarchy, str) and hierarchy == ONTOLOGY)
    ):
        raise InputError(FORM)
    notes = [note for source in sources for note in signed(source.labels.notes, source.name, len(sources))]
    notes += unused_names(sources, label_map)
    first = sources[0].labels
    if len(sources) == 1 and hierarchy is None and not first.levels:
        return Vocabulary(sources, replace(Tree.flat(first.types), ids=first.ids), None, notes)

    given = parents_in(hierarchy, _names(sources)) if isinstance(hierarchy, Mapping) else {}
    if len(sources) == 1:
        parents, ids, matches = _all_parents(given, sources), first.ids, None
    else:
        joined = _joined(sources, given, label_map)
        sources, parents, ids, matches = joined.joined_sources(), joined.parents, joined.ids, joined.as_table()
        notes += [*joined.notes, *_match_notes(matches)]
    notes += _hierarchy_notes(given, _names(sources))

    types = _finest(sources, parents)
    names = list(dict.fromkeys(above for name in types for above in ancestry(name, parents)))
    if any(name.casefold() == UNKNOWN.casefold() for name in names):
        raise InputError(f"A parent cannot be called {UNKNOWN!r}, which is the label of cells that get no name.")
    by_name = ontology.match_names(names)
    ids = by_name.ids | dict(ids)
    if hierarchy == ONTOLOGY:
        parents, ids = ontology.with_lineages(types, parents, ids)
    places = {name: place for source in sources for name, place in source.labels.places.items()}
    tree = Tree.grown(types, parents, max((source.labels.levels for source in sources), key=len), places)
    tree = replace(tree, ids={name: ids[name] for name in tree.names if name in ids})
    return Vocabulary(sources, tree, matches, [*notes, *_tree_notes(tree, by_name.ambiguous, hierarchy == ONTOLOGY)])


def _names(sources: list[Source]) -> list[str]:
    return [name for source in sources for name in [*source.labels.types, *source.labels.parents.values()]]


def _all_parents(given: dict[str, str], sources: list[Source]) -> dict[str, str]:
    """One reference may skip a level that another has. The nearer parent then holds."""
    steps = [*given.items(), *(step for source in sources for step in source.labels.parents.items())]
    known, parents = dict(reversed(steps)), dict[str, str]()
    for child, parent in steps:
        nearer = (other for name, other in steps if name == child and parent in ancestry(other, known)[1:])
        set_parent(
            parents, child, next(nearer, parent), "the columns of label_key" + " and the hierarchy" * bool(given)
        )
    return parents


def _joined(sources: list[Source], given: dict[str, str], label_map: LabelMap) -> JoinedNames:
    table = label_map if isinstance(label_map, pd.DataFrame) else None
    joined = JoinedNames(sources, list(dict.fromkeys([*given, *given.values()])), table)
    joined.join_by_name()
    joined.parents = _all_parents(given, joined.joined_sources())
    joined.nest_as_listed()
    joined.nest_by_ontology()
    joined.join_by_expression()
    return joined


def _finest(sources: list[Source], parents: dict[str, str]) -> list[str]:
    """The types that a cell can be guessed as.

    One reference's coarse type is only a parent where others divide it. It stays a type, for the rest of its cells, if
    they name just one part of it, or if a reference has it beside a part.
    """
    types = list(dict.fromkeys(name for source in sources for name in source.labels.types))
    n_parts = Counter(above for name in types for above in ancestry(name, parents)[1:])
    beside_a_part = {
        above
        for source in sources
        for name in source.labels.types
        for above in ancestry(name, parents)[1:]
        if above in source.labels.types
    }
    return [name for name in types if n_parts[name] < 2 or name in beside_a_part]


def _hierarchy_notes(given: dict[str, str], names: list[str]) -> list[Note]:
    if given and not {*given, *given.values()} & {*names}:
        raise InputError(f"The hierarchy has none of the reference's names, which are {some(names, 8)}. {FORM}")
    absent = [name for name in given if name not in names and name not in given.values()]
    unplaced = [name for name in names if name not in given and name not in given.values()]
    slips = [
        f"{name!r} (it has {close[0]!r})"
        for name in absent
        if (close := difflib.get_close_matches(name, unplaced, 1, 0.8))
    ]
    if slips:
        message = f"The hierarchy has names that the reference spells otherwise: {', '.join(slips[:LISTED])}."
        return [Note("reference", "levels", message, "warning")]
    return [Note("reference", "levels", f"The reference lacks the hierarchy's {some(absent)}.")] if absent else []


def _match_notes(matches: pd.DataFrame) -> list[Note]:
    counts = matches["by"].replace("", "nothing").value_counts()
    ways = ", ".join(f"{count} by {how}" for how, count in counts.items())
    notes = [Note("reference", "matches", f"The references' {len(matches)} names were matched: {ways}.")]
    proposed = [
        f"{row.type!r} of {row.reference} as " + (repr(row.name) if row.name != row.type else f"part of {row.parent!r}")
        for row in matches[matches["by"] == "expression"].itertuples()
    ]
    if proposed:
        message = (
            f"These types were matched by their expression: {listed(proposed, LISTED)}. "
            "Check them with match_types, and pass its table as label_map to accept or change them."
        )
        notes.append(Note("reference", "matches", message, "warning"))
    return notes


def _tree_notes(tree: Tree, ambiguous: list[str], from_ontology: bool) -> list[Note]:
    notes = []
    if tree.has_levels:
        sizes = ", ".join(f"{len(tree.names_at(at))} in {level!r}" for at, level in enumerate(tree.levels))
        notes.append(Note("reference", "levels", f"Names at {len(tree.levels)} levels: {sizes}."))
    if both := [name for name in tree.types if name in tree.parents.values()]:
        message = f"{some(both)} are both types and parents. As types, they stand for the cells with no finer name."
        notes.append(Note("reference", "levels", message))
    lacking = [name for name in tree.names if name not in tree.ids]
    kinds = {
        "could be several terms of": [name for name in lacking if name in ambiguous],
        "are not in": [name for name in lacking if name not in ambiguous],
    }
    for words, names in kinds.items():
        if names:
            shown = some(names, len(names) if from_ontology else LISTED)
            message = f"These names {words} the Cell Ontology, so they stay as they are, with no id: {shown}."
            notes.append(Note("reference", "ontology", message, "warning" if from_ontology else "info"))
    return notes
