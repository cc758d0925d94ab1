"""Joining the names of several references."""

import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ...datasets import ontology
from ...errors import InputError
from ...prepare.notes import Note
from ...prepare.types.spelling import as_written, gist
from ...prepare.types.tree import adopt, ancestry
from .matching import Proposal, called_as, further_parts, proposals
from .sources import Source

_NUMBERED = re.compile(r"(cluster|c)?[ _]?\d+", re.IGNORECASE)  # says nothing outside its own study


class JoinedNames:
    """Each step joins what the steps before it have left. `given` are the names of the user's hierarchy."""

    def __init__(self, sources: list[Source], given: list[str], table: pd.DataFrame | None) -> None:
        self.sources, self.table = sources, table
        self.settled = set[tuple[str, str]]()
        if table is not None:
            self.settled = set(zip(table["reference"], table["name"].map(as_written), strict=True))
        self.names = {source.name: self._own_names(source) for source in sources}  # from its own to the joined name
        self.ids = ontology.match_names(given).ids
        self.by: dict[tuple[str, str], str] = {}
        self.shares: dict[tuple[str, str], float] = {}
        self.parents: dict[str, str] = {}
        self.notes: list[Note] = []
        self._known = list(given)
        self._clusters = set[str]()  # types that share their term with others, as "T cell 2" does, and so are not it

    def types_of(self, source: Source) -> list[str]:
        return [self.names[source.name][own] for own in source.labels.types]

    def join_by_name(self) -> None:
        """Names that are spelled alike, or stand for one term of the ontology, take the earliest spelling."""
        every = [name for names in self.names.values() for name in names]
        for source in self.sources:
            names = self.names[source.name]
            ids = ontology.match_names(names.values(), beside=every).ids | source.labels.ids
            gists = {name: gist(name) for name in [*self._known, *names.values()]}
            users = Counter(ids.values())
            clusters = {name for name in source.labels.types if users[ids.get(name, "")] > 1}
            terms = _without(ids, clusters), _without(self.ids, self._clusters)
            for by, own_keys, known_keys in [("spelling", gists, gists), ("ontology", *terms)]:
                known = _one_to_one({name: known_keys.get(name) for name in self._known})
                for key, name in _one_to_one({name: own_keys.get(name) for name in names}).items():
                    is_open = names[name] not in self._known and (source.name, name) not in self.settled
                    if is_open and key in known and known[key] not in names.values():
                        names[name], self.by[source.name, name] = known[key], by
            self.ids = {names[own]: term_id for own, term_id in ids.items() if own in names} | self.ids
            self._clusters |= {names[own] for own in clusters}
            self._known += [name for name in names.values() if name not in self._known]

    def nest_as_listed(self) -> None:
        if self.table is not None and "parent" in self.table:
            rows = self.table.dropna(subset=["name", "parent"]).map(as_written).query("parent != ''")
            for parent, children in rows.groupby("parent", sort=False)["name"]:
                adopt(self.parents, str(parent), list(children))

    def nest_by_ontology(self) -> None:
        """A type is the parent of the finer types of other references, unless some reference has both side by side."""
        ids = {name: self.ids[name] for source in self.sources for name in self.types_of(source) if name in self.ids}
        settled = {name for _, name in self.settled}
        wholes = [name for name in ids if name not in self._clusters]
        for parent in sorted(wholes, key=lambda name: -len(ontology.ancestors(ids[name]))):
            finer = [name for name in ids if name not in settled and ontology.is_under(ids[name], ids[parent])]
            self._adopt(parent, [name for name in finer if not self._are_rivals(name, parent)], "ontology")

    def join_by_expression(self) -> None:
        for first, second in combinations(self.sources, 2):
            pairs = [(first, second), (second, first)]
            if not any(self._may_match(a, b, *pair) for pair in pairs for a, b in self._type_pairs(*pair)):
                continue
            try:
                there, back = called_as(first, second), called_as(second, first)
            except InputError as error:
                message = f"The types of {first.name} and {second.name} were not compared by expression. {error}"
                self.notes.append(Note("reference", "matches", message, "warning"))
                continue
            # A type with several parts comes first, or its largest part would pass for the whole.
            for fewest_parts in (2, 1):
                self._accept(second, first, back, there, fewest_parts)
                self._accept(first, second, there, back, fewest_parts)
            self._add_parts(second, first, back, there)
            self._add_parts(first, second, there, back)

    def joined_sources(self) -> list[Source]:
        return [replace(source, labels=source.labels.renamed(self.names[source.name])) for source in self.sources]

    def as_table(self) -> pd.DataFrame:
        """What `match_types` returns."""
        users = Counter(name for source in self.sources for name in set(self.types_of(source)))
        rows = []
        for source in self.sources:
            for written, own in source.labels.written_as.items():
                name = self.names[source.name][own]
                parent = next((above for above in ancestry(name, self.parents)[1:] if above in users), "")
                ways = {"label_map": written != own, "name": users[name] > 1, "hierarchy": parent}
                by = self.by.get((source.name, own)) or next((way for way, applies in ways.items() if applies), "")
                rows.append((source.name, written, name, parent, by, self.shares.get((source.name, own), np.nan)))
        return pd.DataFrame(rows, columns=["reference", "type", "name", "parent", "by", "share"]).rename(index=str)

    def _own_names(self, source: Source) -> dict[str, str]:
        names = dict.fromkeys([*source.labels.types, *source.labels.parents.values()])
        local = {name for name in names if _NUMBERED.fullmatch(name) and (source.name, name) not in self.settled}
        return {name: f"{source.name}: {name}" if name in local else name for name in names}

    def _accept(self, source: Source, other: Source, there: pd.DataFrame, back: pd.DataFrame, fewest: int) -> None:
        for found in proposals(there, back, lambda own, theirs: self._may_match(own, theirs, source, other)):
            if len(found.parts) >= fewest:
                self._join(found, source, other, there)

    def _add_parts(self, source: Source, other: Source, there: pd.DataFrame, back: pd.DataFrame) -> None:
        unnamed = [own for own, name in self.names[source.name].items() if name not in self.ids]
        for whole in (own for own in other.labels.types if self._is_parent(self.names[other.name][own])):
            parts = further_parts(there, back, whole, unnamed)
            self._join(
                Proposal([part for part in parts if self._may_match(part, whole, source, other)], whole),
                source,
                other,
                there,
            )

    def _join(self, found: Proposal, source: Source, other: Source, there: pd.DataFrame) -> None:
        self.shares |= {(source.name, part): float(there.loc[part, found.whole]) for part in found.parts}
        parts, whole = [self.names[source.name][part] for part in found.parts], self.names[other.name][found.whole]
        if len(parts) > 1 or self._is_parent(whole):
            self._adopt(whole, parts, "expression")
            return
        for names in self.names.values():
            names |= {own: whole for own, name in names.items() if name == parts[0]}
        self.by[source.name, found.parts[0]] = "expression"
        if (parent := self.parents.pop(parts[0], whole)) != whole:
            adopt(self.parents, parent, [whole])
        if parts[0] in self.ids:
            self.ids.setdefault(whole, self.ids[parts[0]])

    def _adopt(self, parent: str, children: list[str], by: str) -> None:
        before = {name for name in children if parent in ancestry(name, self.parents)}
        adopt(self.parents, parent, children)
        placed = {name for name in children if parent in ancestry(name, self.parents)} - before
        for reference, names in self.names.items():
            for own in (own for own, name in names.items() if name in placed):
                if by == "expression" or (reference, own) not in self.by:
                    self.by[reference, own] = by

    def _may_match(self, own: str, theirs: str, source: Source, other: Source) -> bool:
        """Whether nothing says yet what a type is in the other reference, or that it differs from `theirs`."""
        name, their_name = self.names[source.name][own], self.names[other.name][theirs]
        if (source.name, own) in self.settled or self._is_parent(name) or self._is_known(name, other):
            return False
        if self._are_rivals(name, their_name) or self._is_known(their_name, source):
            return False
        return self._is_parent(their_name) or name not in self.ids or their_name not in self.ids

    def _is_known(self, name: str, source: Source) -> bool:
        return not set(ancestry(name, self.parents)).isdisjoint(self.types_of(source))

    def _is_parent(self, name: str) -> bool:
        return name in self.parents.values()

    def _are_rivals(self, first: str, second: str) -> bool:
        return any({first, second} <= set(self.types_of(source)) for source in self.sources)

    def _type_pairs(self, source: Source, other: Source) -> list[tuple[str, str]]:
        unknown = [own for own in source.labels.types if not self._is_known(self.names[source.name][own], other)]
        return [(own, theirs) for own in unknown for theirs in other.labels.types]


def _without(ids: dict[str, str], names: set[str]) -> dict[str, str]:
    return {name: term_id for name, term_id in ids.items() if name not in names}


def _one_to_one(keys: dict[str, str | None]) -> dict[str, str]:
    """From each key that only one name has, to that name."""
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if key is not None and counts[key] == 1}
