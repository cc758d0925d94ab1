"""The columns that follow from each cell's label and the tree of types."""

import json
from functools import lru_cache

import numpy as np
import pandas as pd

from ..errors import InputError
from ..prepare.types.tree import Tree
from .categories import codes_in, from_codes, recoded, used_only
from .names import CALL, COLUMNS, UNKNOWN

_TAKEN = {*COLUMNS, "colors"}


def level_fields(tree: Tree) -> list[str]:
    """What follows the key in the name of each level's column."""
    titles = [level.replace("/", "_") for level in tree.levels] if tree.has_levels else []
    return [f"level_{title}" if title in _TAKEN or title.startswith(CALL) else title for title in titles]


def label_columns(tree: Tree, codes: np.ndarray, names: list[str]) -> dict[str, pd.Categorical]:
    """By field. `codes` are the labels, as positions in `names`, of which Unknown is the last."""
    columns, paths = {}, [tree.path_of(name) for name in names]
    positions = {name: position for position, name in enumerate(names)}
    for level, field in enumerate(level_fields(tree)):
        at_level = [positions[path[level] if level < len(path) else UNKNOWN] for path in paths]
        columns[field] = used_only(recoded(codes, np.array(at_level)), names)
    if tree.ids:
        id_codes, ids = pd.factorize(np.array([tree.ids.get(name) for name in names], object))
        columns["ontology_id"] = used_only(recoded(codes, id_codes), ids.tolist())
    return columns


def support(tree: Tree, codes: np.ndarray, names: list[str], calls: dict[str, pd.Categorical]) -> pd.Categorical:
    """The references whose own guess is each cell's label, a subtype of it or a parent of it."""
    related, flags = tree.related(names, names), np.zeros(len(codes), np.int64)
    related = np.c_[related, np.zeros(len(names), bool)]  # for a cell with no guess
    for bit, call in enumerate(calls.values()):
        flags |= related[codes, codes_in(call, names)].astype(np.int64) << bit
    kinds, patterns = pd.factorize(flags, sort=True)
    texts = [" + ".join(name for bit, name in enumerate(calls) if pattern >> bit & 1) for pattern in patterns]
    return from_codes(kinds - 1, texts[1:]) if "" in texts else from_codes(kinds, texts)


def tree_paths(tree: Tree, best: np.ndarray) -> pd.Categorical:
    """Each best guess's branch as JSON. It lets cells be relabelled after a join has dropped the tree."""
    texts = [
        json.dumps(
            [[level, name, tree.ids.get(name)] for level, name in zip(tree.levels, path, strict=True)],
            ensure_ascii=False,
        )
        for path in tree.paths
    ]
    return used_only(best, texts)


@lru_cache(8)
def tree_of(texts: tuple[str, ...]) -> Tree:
    """From the values of `tree_paths`. Those of a model with other levels than the first are left out."""
    try:
        branches = [tuple(zip(*json.loads(text), strict=True)) for text in texts]
        levels = branches[0][0]
        kept = [(path, ids) for own_levels, path, ids in branches if own_levels == levels]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError("The column that ends in _tree_path has been edited. Run ct.annotate again.") from error
    ids = {name: term_id for path, own in kept for name, term_id in zip(path, own, strict=True) if term_id}
    return Tree(levels, tuple({path[-1]: path for path, _ in kept}.values()), ids)
