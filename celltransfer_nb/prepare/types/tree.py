"""The reference's types, and the coarser names above them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from ...errors import InputError
from ..notes import some

Path = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Tree:
    """Each type's name at every level, from coarse to fine. A type on a short branch repeats its name.

    A name can be both a type and a parent, as "DC" is beside "pDC". The type then stands for the rest of that parent.
    """

    levels: tuple[str, ...]
    paths: tuple[Path, ...]
    ids: Mapping[str, str] = field(default_factory=dict)  # in the Cell Ontology, for the names that have one

    @classmethod
    def flat(cls, types: Iterable[str]) -> Self:
        return cls(("type",), tuple((name,) for name in types))

    @classmethod
    def grown(
        cls, types: Sequence[str], parents: Mapping[str, str], columns: Sequence[str], places: Mapping[str, int]
    ) -> Self:
        """From each name's parent. `places` has the first of `columns` in which a name stands, if they are levels."""
        lines = [ancestry(name, parents)[::-1] for name in types]
        n_above = max(next((at for at, name in enumerate(line) if name in places), 0) for line in lines)
        first_level: dict[str, int] = {}
        for line in lines:
            level = -1
            for name in line:
                level = first_level[name] = max(level + 1, places[name] + n_above if places.get(name) else 0)
        n_levels = max(1 + max(first_level.values()), n_above + len(columns))
        paths = tuple(
            tuple(
                [name for name in line if first_level[name] <= level or name == line[0]][-1]
                for level in range(n_levels)
            )
            for line in lines
        )
        named = columns if n_levels == n_above + len(columns) else []
        numbered = [f"level_{number}" for number in range(1, 1 + n_levels - len(named))]
        return cls((*numbered, *named), paths)

    @property
    def has_levels(self) -> bool:
        return len(self.levels) > 1

    @cached_property
    def types(self) -> list[str]:
        return [path[-1] for path in self.paths]

    @cached_property
    def names(self) -> list[str]:
        """The types, and then the names that are only parents."""
        return list(dict.fromkeys([*self.types, *(name for path in self.paths for name in path)]))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def codes(self) -> np.ndarray:
        """`paths` as positions in `names`."""
        codes = [[self.positions[name] for name in path] for path in self.paths]
        return np.array(codes, np.int32).reshape(-1, len(self.levels))

    @cached_property
    def parents(self) -> dict[str, str]:
        steps = ((child, parent) for path in self.paths for parent, child in pairwise(path))
        return {child: parent for child, parent in steps if child != parent}

    @cached_property
    def order(self) -> list[str]:
        """`names`, with each parent just before what is under it."""
        first_seen = {name: at for at, name in enumerate(dict.fromkeys(name for path in self.paths for name in path))}
        return sorted(self.names, key=lambda name: [first_seen[above] for above in self.path_of(name)])

    def path_of(self, name: str) -> Path:
        """A name at each level that it reaches. A name from outside the tree is its own at all of them."""
        return self._paths_by_name.get(name) or (name,) * len(self.levels)

    def name_at(self, name: str, level: int) -> str:
        """What a name comes to at a level. One that is coarser stays as it is."""
        return self.path_of(name)[: level + 1][-1]

    def names_at(self, level: int) -> list[str]:
        return list(dict.fromkeys(path[level] for path in self.paths))

    def within(self, names: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """[i, j]: whether `names[i]` is `others[j]`, or lies under it."""
        positions, table = {name: at for at, name in enumerate(others)}, np.zeros((len(names), len(others)), bool)
        for row, name in enumerate(names):
            table[row, [positions[above] for above in self.path_of(name) if above in positions]] = True
        return table

    def related(self, names: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """[i, j]: whether either name lies within the other."""
        return self.within(names, others) | self.within(others, names).T

    def covers(self, own_types: Sequence[str]) -> np.ndarray:
        """One reference's types by all types. Each type is covered by the nearest of them at or above it, if any."""
        positions, table = (
            {name: at for at, name in enumerate(own_types)},
            np.zeros((len(own_types), len(self.paths)), bool),
        )
        for column, path in enumerate(self.paths):
            table[[positions[name] for name in path if name in positions][-1:], column] = True
        return table

    def lineages(self, names: Sequence[str]) -> np.ndarray:
        """Names by the coarser levels: what each comes to there, as a position in `self.names`."""
        coarser = range(len(self.levels) - 1)
        return np.array([[self.positions[self.name_at(name, at)] for at in coarser] for name in names], np.int64)

    def up_to(self, level: int) -> "Tree":
        """The tree whose types are this level's names."""
        return Tree(self.levels[: level + 1], tuple(dict.fromkeys(path[: level + 1] for path in self.paths)), self.ids)

    def position_of(self, level: str | None) -> int:
        """Of a level among `levels`. None is the finest."""
        if level is None:
            return len(self.levels) - 1
        if not self.has_levels:
            raise InputError("These labels have no levels. Annotate with several columns as label_key, or a hierarchy.")
        if level not in self.levels:
            raise InputError(f"There is no level {level!r}. Choose from {some(self.levels, 10)}.")
        return self.levels.index(level)

    @cached_property
    def _paths_by_name(self) -> dict[str, Path]:
        return {path[level]: path[: level + 1] for level in range(len(self.levels)) for path in self.paths}


def ancestry(name: str, parents: Mapping[str, str]) -> list[str]:
    """A name, its parent and so on upwards."""
    line = [name]
    while line[-1] in parents:
        line.append(parents[line[-1]])
        if line[-1] in line[:-1]:
            raise InputError(f"The hierarchy goes round in a circle: {' is under '.join(map(repr, line))}.")
    return line


def set_parent(parents: dict[str, str], child: str, parent: str, source: str) -> None:
    if child != parent and parents.setdefault(child, parent) != parent:
        raise InputError(
            f"{child!r} has two parents in {source}: {parents[child]!r} and {parent!r}. "
            "Each name needs one parent: rename it under one of them, or leave that level out."
        )


def adopt(parents: dict[str, str], parent: str, children: Sequence[str]) -> None:
    """Put a name between these children and their parents, as far as that leaves every other name where it is."""
    tops = {child for child in children if child not in ancestry(parent, parents)}
    while whole := {
        above
        for above in {parents[top] for top in tops if top in parents} - tops - set(ancestry(parent, parents))
        if all(child in tops for child, its_parent in parents.items() if its_parent == above)
    }:
        tops |= whole
    tops = {top for top in tops if tops.isdisjoint(ancestry(top, parents)[1:])}
    places = {parents.get(top) for top in tops}
    shared = places.pop() if len(places) == 1 else None
    if shared is not None and parent not in ancestry(shared, parents):
        parents.setdefault(parent, shared)
    for top in sorted(tops):
        if parents.get(top) in (None, *ancestry(parent, parents)):
            parents[top] = parent
