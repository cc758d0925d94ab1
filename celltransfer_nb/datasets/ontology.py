"""The bundled Cell Ontology: which term a name stands for, and which terms lie above it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

import pandas as pd

from ..prepare.types.spelling import gist, words_of
from ..prepare.types.tree import ancestry
from .bundled import DATA

NAMES_FOR_A_TISSUE = 3  # "alpha" is a pancreatic cell only beside other names of the pancreas
SHORTEST_SYNONYM = 6  # shorter ones are abbreviations, which other fields use for other cells


class Match(NamedTuple):
    ids: dict[str, str]
    ambiguous: list[str]


def match_names(names: Collection[str], beside: Collection[str] = ()) -> Match:
    """The term of each name that has just one: as an alias, as a term's own name, or as a synonym."""
    aliases, gists = _aliases(), {name: gist(name) for name in names}
    shown = Counter(tissue for key in {*gists.values(), *map(gist, beside)} for tissue in aliases.get(key, {}))
    tissues = ["", *(tissue for tissue, count in shown.items() if count >= NAMES_FOR_A_TISSUE)]
    ids, ambiguous = {}, []
    for name, key in gists.items():
        if name in _ids_by_term():
            found = {_ids_by_term()[name]}
        elif key in aliases:
            found = {term_id for tissue, term_id in aliases[key].items() if tissue in tissues}
        else:
            found = _ids_by_gist().get(key) or _ids_by_synonym().get(" ".join(words_of(name)), set())
        if len(found) == 1:
            (ids[name],) = found
        elif found or key in aliases:
            ambiguous.append(name)
    return Match(ids, ambiguous)


@cache
def ancestors(term_id: str) -> frozenset[str]:
    """With the one link that our lineages add: studies count dendritic cells as myeloid, and the ontology does not."""
    listed = [*_terms()["parents"].get(term_id, "").split("|"), _lineages().get(term_id, "")]
    parents = [parent for parent in listed if parent]
    return frozenset(parents).union(*map(ancestors, parents))


def is_under(term_id: str, above: str) -> bool:
    """Within one of the bundled lineages. The ontology alone would make a pancreatic delta cell a neuron."""
    if above not in ancestors(term_id):
        return False
    roots = [ancestry(one, _lineage_parents([one]))[-1] for one in (term_id, above)]
    return roots[0] == roots[1] or roots[1] not in _lineages() or roots[1] in ancestors(roots[0])


def with_lineages(
    types: list[str], parents: Mapping[str, str], ids: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """These parents and ids, and above the topmost names the lineages that divide them."""
    names = list(dict.fromkeys(above for name in types for above in ancestry(name, parents)))
    tops = [name for name in names if name not in parents and ids.get(name) in _terms()["term"]]
    # A type beside others is no parent of theirs: to the ontology, a CD16 monocyte is a kind of CD14 monocyte.
    counts = Counter(ids[name] for name in tops)
    named = {ids[name]: name for name in tops if name in parents.values() and counts[ids[name]] == 1}
    above = _lineage_parents(list(counts), [term_id for term_id in counts if term_id in named or counts[term_id] > 1])
    added = {term_id: _terms()["term"][term_id] for term_id in [*counts, *above.values()] if term_id not in named}
    name_of = added | named
    links = {name: name_of[ids[name]] for name in tops} | {name_of[low]: name_of[high] for low, high in above.items()}
    grown = {child: parent for child, parent in links.items() if child != parent} | dict(parents)

    for name in (name for name in added.values() if name not in names):
        children = [child for child, parent in grown.items() if parent == name]
        if len(children) < 2 or all(name in ancestry(one, grown) for one in tops):
            grown = _without(grown, name)
    return grown, {name: term_id for term_id, name in added.items()} | dict(ids)


def _without(parents: dict[str, str], name: str) -> dict[str, str]:
    moved = {child: parents.get(name) if parent == name else parent for child, parent in parents.items()}
    return {child: parent for child, parent in moved.items() if child != name and parent is not None}


def _lineage_parents(term_ids: Collection[str], more_lineages: Collection[str] = ()) -> dict[str, str]:
    """One parent for these terms and for those above them, among the bundled lineages and any more.

    The ontology also files a cell under what it does, such as "secretory cell", so most terms have several parents.
    Where two lineages hold one term, as glia and macrophages do microglia, the earlier in the table takes it.
    """
    candidates, parents, waiting = [*_lineages(), *more_lineages], {}, list(term_ids)
    while waiting:
        above = [candidate for candidate in candidates if candidate in ancestors(waiting[-1])]
        nearest = [candidate for candidate in above if not any(candidate in ancestors(other) for other in above)]
        term_id = waiting.pop()
        if nearest and term_id not in parents:
            parents[term_id] = nearest[0]
            waiting.append(nearest[0])
    return parents


@cache
def _terms() -> dict[str, dict[str, str]]:
    """By column, then by id."""
    return pd.read_csv(DATA / "ontology.csv.gz", index_col="id", keep_default_na=False).to_dict()


@cache
def _ids_by_term() -> dict[str, str]:
    return {term: term_id for term_id, term in _terms()["term"].items()}


@cache
def _ids_by_gist() -> dict[str, set[str]]:
    ids = defaultdict(set)
    for term_id, term in _terms()["term"].items():
        ids[gist(term)].add(term_id)
    return dict(ids)


@cache
def _ids_by_synonym() -> dict[str, set[str]]:
    """The words keep their order here, or "astrocytes, ependymal" would be an ependymal astrocyte."""
    ids = defaultdict(set)
    for term_id, synonyms in _terms()["synonyms"].items():
        for synonym in synonyms.split("|"):
            if len(words := " ".join(words_of(synonym))) >= SHORTEST_SYNONYM:
                ids[words].add(term_id)
    return dict(ids)


@cache
def _aliases() -> dict[str, dict[str, str]]:
    """Each alias's term by tissue, where "" is any tissue."""
    aliases: dict[str, dict[str, str]] = defaultdict(dict)
    for row in pd.read_csv(DATA / "ontology_aliases.csv", keep_default_na=False).itertuples():
        for alias in row.aliases.split("|"):
            aliases[gist(alias)][row.tissue] = row.id
    return dict(aliases)


@cache
def _lineages() -> dict[str, str]:
    """In their order, each with any parent that it has besides the ontology's."""
    return pd.read_csv(DATA / "ontology_lineages.csv", index_col="id", keep_default_na=False)["also_under"].to_dict()
