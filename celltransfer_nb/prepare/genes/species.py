"""Telling a gene list's species."""

import re

import numpy as np

from .symbols import GENOMES, ID_DIGITS, human_names, is_known, only_in

SPECIES = ("human", "mouse", "pig", "macaque", "zebrafish")
OTHER_SPECIES = SPECIES[2:]
# Pig and macaque genes have human names, but for those of tissue types.
_OWN_NAMES = {"pig": re.compile(r"\nSLA-(?:D|\d)"), "macaque": re.compile(r"\nMAMU-")}


def recognise_species(names: np.ndarray, folded: np.ndarray, ids: np.ndarray) -> str | None:
    if species := _by_ids(ids):
        return species
    step = 1 + len(names) // 3000
    if _is_zebrafish(names[::step], folded[::step]):
        return "zebrafish"
    species = _human_or_mouse(names[::step], folded[::step])
    if species != "human":
        return species
    text = "\n" + "\n".join(folded)
    return next((other for other, pattern in _OWN_NAMES.items() if pattern.search(text)), species)


def mouse_among_human(names: np.ndarray, folded: np.ndarray) -> np.ndarray | None:
    """Which genes are the mouse's, in a list that has both species' genes, each in its own letter case. Else None."""
    step = 1 + len(names) // 1000
    known = names[::step][is_known(folded[::step])]
    n_human = sum(name.isupper() for name in known)
    n_mouse = sum(name[0].isupper() and _has_small_letters(name) for name in known)
    if min(n_human, n_mouse) < max(20, len(known) / 5):
        return None
    return (only_in(folded) == "mouse") | np.array([_has_small_letters(name) for name in names])


def _has_small_letters(name: str) -> bool:
    return not name.replace("orf", "").isupper()


def _by_ids(ids: np.ndarray) -> str | None:
    """Not human or mouse, whose ids often stay beside names that were turned into the other's."""
    prefixes = [one[:-ID_DIGITS] for one in ids[ids != ""][:: 1 + len(ids) // 64]]
    for genome in GENOMES.values():
        if genome.species in OTHER_SPECIES and 2 * prefixes.count(genome.prefix) > len(prefixes):
            return genome.species
    return None


def _is_zebrafish(names: np.ndarray, folded: np.ndarray) -> bool:
    # The first test spares other species the reading of the table.
    if not any(name.islower() or name.startswith(("SI:", "ZGC:")) for name in names):
        return False
    unknown = folded[~is_known(folded)]
    return len(human_names("zebrafish").keys() & set(unknown)) > max(3, len(names) / 10)


def _human_or_mouse(names: np.ndarray, folded: np.ndarray) -> str | None:
    """By the symbols that only one of them has; letter case, which tools rewrite, settles a doubt."""
    known = is_known(folded)
    if known.sum() <= 0.05 * len(names):
        return None
    votes = only_in(folded).value_counts()
    capitals = np.mean([name.isupper() for name in names[known][:: 1 + known.sum() // 500]])
    likely, other = ("human", "mouse") if capitals > 0.5 else ("mouse", "human")
    return other if votes[other] >= 2 * votes[likely] + 3 else likely
