"""The genes that a model reads, and how another data set's genes map onto them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .names import Genes
from .species import OTHER_SPECIES, SPECIES
from .symbols import as_human, fold, orthologue_groups, symbols_of, text_array


@dataclass(frozen=True, eq=False)
class GeneSpace:
    """Columns in a fixed order. Each sums its `members`: the reference's genes of one name or orthologue group."""

    members: Genes
    slots: np.ndarray  # each member's column, ascending
    species: str | None
    scaled: bool

    @classmethod
    def of(cls, genes: Genes, *, scaled: bool, partner: Genes | None = None) -> "GeneSpace":
        """Against a `partner` of another species, the genes that share an orthologue share a column."""
        folded, names = genes.folded.tolist(), genes.names.tolist()
        # Python's sort is stable, and quick on the nearly sorted lists that most files hold.
        order = sorted(sorted(range(len(genes)), key=names.__getitem__), key=folded.__getitem__)
        members = genes[np.array(order)]
        slots = np.cumsum(np.r_[False, members.names[1:] != members.names[:-1]])
        if partner is not None and differ_in_species(genes, partner):
            groups = _groups(genes, species_of(partner))[order]
            slots = pd.factorize(np.where(groups >= 0, groups, -1 - slots))[0]
            # A column takes its first member's name, which should be Lyz1 rather than 9530003J23Rik or Gm5771.
            is_placeholder = (members.folded < "A") | ((members.folded > "GM0") & (members.folded < "GM:"))
            by_slot = np.lexsort((is_placeholder, slots))
            members, slots = members[by_slot], slots[by_slot]
        return cls(members, slots, genes.species, scaled)

    def __len__(self) -> int:
        return int(self.slots[-1]) + 1

    @cached_property
    def names(self) -> np.ndarray:
        return self.members.names[np.diff(self.slots, prepend=-1) > 0]

    def keep(self, kept: np.ndarray) -> "GeneSpace":
        """The space of the columns where `kept` is true."""
        members = kept[self.slots]
        return GeneSpace(self.members[members], np.cumsum(kept)[self.slots[members]] - 1, self.species, self.scaled)

    def to_json(self) -> dict[str, Any]:
        lists = {field: getattr(self.members, field).tolist() for field in ("names", "ids", "aliases")}
        return lists | {"slots": self.slots.tolist(), "species": self.species, "scaled": self.scaled}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "GeneSpace":
        """Raises ValueError, KeyError or TypeError if `saved` is damaged."""
        names, ids, aliases = (text_array([str(name) for name in saved[key]]) for key in ("names", "ids", "aliases"))
        slots = np.array(saved["slots"], np.int64)
        aligned = len(slots) and slots.shape == names.shape == ids.shape == aliases.shape
        if not aligned or slots[0] or not np.isin(np.diff(slots), (0, 1)).all():
            raise ValueError("the gene lists do not agree")
        if saved["species"] not in (*SPECIES, None):
            raise ValueError("unknown species")
        members = Genes(names, ids, aliases, fold(names), np.arange(len(names)))
        # Files from before the other species were known took them for human or mouse.
        species = members.species if members.species in OTHER_SPECIES else saved["species"]
        return cls(members, slots, species, bool(saved["scaled"]))


@dataclass(frozen=True)
class Links:
    """Which columns of a matrix feed which columns of a space, and how many genes each way of matching found."""

    columns: np.ndarray
    slots: np.ndarray
    found: dict[str, int]

    def reached(self, n_slots: int) -> np.ndarray:
        return np.bincount(self.slots, minlength=n_slots) > 0


def species_of(genes: Genes | GeneSpace) -> list[str]:
    """One species, or two, or none if it is not known."""
    if genes.species:
        return [genes.species]
    parts = (genes if isinstance(genes, Genes) else genes.members).by_species
    return [part.species for part in parts if part.species] if len(parts) > 1 else []


def differ_in_species(first: Genes | GeneSpace, second: Genes) -> bool:
    ours, theirs = species_of(first), species_of(second)
    return bool(ours and theirs and ours != theirs)


def _groups(genes: Genes, others: list[str]) -> np.ndarray:
    """A number for each gene that it shares with those of the same orthologue in the `others`, or -1."""
    if genes.species and "mouse" not in (genes.species, *others):
        return pd.factorize(as_human(genes.folded, genes.species))[0]
    groups = np.full(genes.columns.max() + 1, -1)
    for part in genes.by_species:
        if part.species:
            groups[part.columns] = orthologue_groups(part.folded, part.species)
    return groups[genes.columns]


def link(genes: Genes, space: GeneSpace) -> Links:
    """Where a matrix has two species' genes and the space has one's, both feed it, since a cell uses only one set."""
    parts = [_link_in_rounds(part, space) for part in (genes.by_species if space.species else [genes])]
    if len(parts) == 1:
        return parts[0]
    # A gene that only one species has would look silent in all cells of the other.
    in_both = np.logical_and(*(part.reached(len(space)) for part in parts))
    columns, slots = np.concatenate([(part.columns, part.slots) for part in parts], axis=1)
    return Links(columns[in_both[slots]], slots[in_both[slots]], {"in both species": int(in_both.sum())})


def _link_in_rounds(genes: Genes, space: GeneSpace) -> Links:
    """Match in rounds from the surest to the loosest. What one round matched is closed to the later ones."""
    free, open_slots = np.ones(len(genes), bool), np.ones(len(space), bool)
    columns, slots, found = [], [], dict[str, int]()
    for how, theirs, ours in _rounds(genes, space):
        left, right = np.flatnonzero(free), np.flatnonzero(open_slots[space.slots])
        hits, reached = _join(theirs[left], ours[right], space.slots[right])
        free[left[hits]] = False
        before = open_slots.sum()
        open_slots[reached] = False
        found[how] = found.get(how, 0) + int(before - open_slots.sum())
        columns.append(genes.columns[left[hits]])
        slots.append(reached)
        if not free.any() or not open_slots.any():
            break
    return Links(np.concatenate(columns), np.concatenate(slots), {how: n for how, n in found.items() if n})


def _rounds(genes: Genes, space: GeneSpace) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    members = space.members
    if genes.ids.any() and members.ids.any() and _ids_agree(genes, members):
        yield "by Ensembl id", genes.ids, members.ids
    if genes.species and space.species and differ_in_species(space, genes):
        keys = orthologue_groups if "mouse" in (genes.species, space.species) else as_human
        yield "as orthologues", keys(genes.folded, genes.species), keys(members.folded, space.species)
    yield "by name", genes.names, members.names
    yield "by name, apart from letter case or punctuation", genes.folded, members.folded
    theirs, ours = _other_names(genes), _other_names(members)
    for their_names in [genes.folded, *theirs]:
        for our_names in [members.folded, *ours]:
            if their_names is not genes.folded or our_names is not members.folded:
                yield "by another name of the same gene", their_names, our_names


def _ids_agree(first: Genes, second: Genes) -> bool:
    """A column of ids that was not reordered with its genes would pair the wrong ones."""
    by_name = _join(first.names, second.names, np.arange(len(second)))
    theirs, ours = first.ids[by_name[0]], second.ids[by_name[1]]
    n_contradictions = ((theirs != "") & (ours != "") & (theirs != ours)).sum()
    return bool(2 * n_contradictions <= len(_join(first.ids, second.ids, np.arange(len(second)))[0]))


def _other_names(genes: Genes) -> list[np.ndarray]:
    others = [fold(genes.aliases)] if genes.aliases.any() else []
    if genes.ids.any():
        current = fold(symbols_of(genes.ids))
        if 2 * (current == genes.folded).sum() > (current != "").sum():
            others.append(current)
    return others


def _join(theirs: np.ndarray, ours: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of a position in `theirs` and a slot whose key is equal. The keys "" and -1 match nothing."""
    codes, keys = pd.factorize(ours)
    usable = (keys != ("" if keys.dtype == object else -1))[codes]
    if not usable.any():
        return np.empty(0, int), np.empty(0, int)
    shape = (len(keys) + 1, slots.max() + 1)
    slots_by_key = sparse.csr_array((np.ones(usable.sum(), bool), (codes[usable], slots[usable])), shape)
    # A key that is not found, -1, picks the last row, which is empty.
    pairs = slots_by_key[pd.Index(keys, dtype=keys.dtype).get_indexer(pd.Index(theirs, dtype=theirs.dtype))].tocoo()
    return pairs.row, pairs.col
