"""An annotated query as it reads at one level of its types."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..methods.rejection.thresholds import possible_types
from ..prepare.types.tree import Tree
from .categories import codes_in, from_codes, recoded
from .fields import Fields
from .names import DEFAULT_KEY, REASONS
from .record import ReferenceCells


def fields_at(query: AnnData, key: str = DEFAULT_KEY, level: str | None = None) -> Fields:
    fields = Fields(query, key)
    position = fields.tree.position_of(level)
    return fields if position == len(fields.tree.levels) - 1 else CoarseFields(fields, position)


class CoarseFields(Fields):
    """Reads as if this level's names were the types. Changes go through `finest`."""

    def __init__(self, finest: Fields, position: int) -> None:
        self.query, self.key, self._finest, self._position = finest.query, finest.key, finest, position
        self._whole = finest.tree
        self._tree = self._whole.up_to(position)
        self._of_type = np.array([self._tree.positions[path[position]] for path in self._whole.paths])

    def check(self) -> None:
        self._finest.check()

    @property
    def finest(self) -> Fields:
        return self._finest

    @property
    def tree(self) -> Tree:
        return self._tree

    def name_at_level(self, name: str) -> str:
        return self._whole.name_at(name, self._position)

    @property
    def types(self) -> list[str]:
        return self._tree.types

    @property
    def colors(self) -> dict[str, str]:
        colors = self._finest.colors
        return {name: colors[name] for name in self.categories}

    @property
    def labels_in_use(self) -> list[str]:
        return list(dict.fromkeys(map(self.name_at_level, self._finest.labels_in_use)))

    @property
    def labels(self) -> pd.Categorical:
        return self._coarsened(self._finest.labels, self.categories)

    @property
    def parents(self) -> pd.Categorical:
        codes = codes_in(self._finest.parents, self._tree.names)
        return from_codes(np.where(self.rejections() >= 0, codes, -1), self._tree.names)

    @property
    def best(self) -> np.ndarray:
        return recoded(self._finest.best, self._of_type)

    @property
    def unadapted(self) -> np.ndarray:
        return recoded(self._finest.unadapted, self._of_type)

    def rejections(self) -> np.ndarray:
        parents = self._finest.parents
        reach = np.array([len(self._whole.path_of(name)) > self._position for name in parents.categories], int)
        return np.where(recoded(parents.codes, reach) == 1, np.int8(-1), self._finest.rejections())

    @property
    def reasons(self) -> pd.Categorical:
        return from_codes(np.where(self.overruled, self._finest.reasons.codes, self.rejections()), REASONS)

    @property
    def confidence(self) -> np.ndarray:
        return self._array("lineage_confidence")[:, self._position]

    @property
    def novelty(self) -> np.ndarray:
        return self._array("lineage_novelty")[:, self._position]

    def proba_of(self, cells: np.ndarray) -> np.ndarray:
        return self._finest.proba_of(cells) @ np.eye(len(self.types), dtype=np.float32)[self._of_type]

    def sets_of(self, cells: np.ndarray) -> np.ndarray:
        sets = possible_types(self.proba_of(cells))
        sets[np.arange(len(sets)), self.best[cells]] = True
        return sets

    @property
    def reference(self) -> ReferenceCells:
        stored = self._finest.reference
        names = self._coarsened(from_codes(stored.type, self._whole.names), self._tree.names)
        return stored._replace(type=names.codes, n_cells=np.bincount(self._of_type, stored.n_cells).astype(int))

    @property
    def genes(self) -> np.ndarray:
        """The first of each type's own, the commonest type first, and then the second of each."""
        genes, order = self._finest.genes, np.argsort(-self._finest.reference.n_cells, kind="stable")
        by_name = (genes[order[self._of_type[order] == code]] for code in range(len(self.types)))
        return np.array([list(dict.fromkeys(rows.T.ravel()))[: genes.shape[1]] for rows in by_name], object)

    def _coarsened(self, values: pd.Categorical, names: list[str]) -> pd.Categorical:
        table = pd.Index(names).get_indexer([self.name_at_level(name) for name in values.categories])
        return from_codes(recoded(values.codes, table), names)
