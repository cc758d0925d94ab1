"""All that one model wrote to a query: the columns, the arrays and the record."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from .categories import codes_in
from .columns import Columns
from .names import DEFAULT_KEY, EMPTY, REASONS, array_names
from .outcome import Evidence
from .record import ReferenceCells
from .thresholds import Thresholds

_REMEDY = "run ct.annotate on the joined cells, which keeps every correction."
_CHECKED_CELLS = 1000
_PIECE_CELLS = 20_000


class Fields(Columns):
    """Read from the query itself on each use, so it follows subsetting and sorting."""

    def __init__(self, query: AnnData, key: str = DEFAULT_KEY) -> None:
        super().__init__(query, key)
        self.check()

    def check(self) -> None:
        super().check()
        if not self._of_one_model():
            raise InputError(f"These cells were not all labelled by one model, so {_REMEDY}")
        if not self.record.is_whole:
            raise InputError(
                f"uns[{self.key!r}] is missing or incomplete, as after anndata.concat: join samples of one model "
                f'with uns_merge="same", or {_REMEDY}'
            )

    @property
    def thresholds(self) -> Thresholds:
        """A row for each of `types`. The record has their parents' too."""
        return self._of_types(self.record.thresholds)

    @property
    def default_thresholds(self) -> Thresholds:
        return self._of_types(self.record.default_thresholds)

    @property
    def finest(self) -> "Fields":
        """The same query at its finest level."""
        return self

    @property
    def level(self) -> str | None:
        """The one that is read, if there are several."""
        return self.tree.levels[-1] if self.finest.tree.has_levels else None

    def name_at_level(self, name: str) -> str:
        """What any name of the whole tree comes to at this level."""
        return name

    @property
    def evidence(self) -> Evidence:
        confidence, novelty = [self.confidence], [self.novelty]
        if self.tree.has_levels:
            confidence[:0], novelty[:0] = self._array("lineage_confidence").T, self._array("lineage_novelty").T
        return Evidence(self.best, confidence, novelty, self.doublets.codes >= 0, self.empty)

    @property
    def reference(self) -> ReferenceCells:
        return self.record.reference

    @property
    def genes(self) -> np.ndarray:
        """Each type's most important genes."""
        return self.record.genes

    @property
    def unadapted(self) -> np.ndarray:
        return codes_in(self.column("unadapted"), self.types)

    @property
    def confidence(self) -> np.ndarray:
        return self.numbers("confidence")

    @property
    def novelty(self) -> np.ndarray:
        return self.numbers("novelty")

    @property
    def n_genes(self) -> np.ndarray:
        """How many of the matched genes each cell expresses."""
        return self.numbers("n_genes")

    @property
    def novel(self) -> np.ndarray:
        return self.novelty > self.record.thresholds.novelty

    @property
    def empty(self) -> np.ndarray:
        """Which barcodes have too few counts to be judged, or only ambient RNA."""
        return self.rejections() == REASONS.index(EMPTY)

    @property
    def doublets(self) -> pd.Categorical:
        """Each likely doublet's two types, and missing for other cells."""
        return self.column("doublet_of")

    def proba_of(self, cells: np.ndarray) -> np.ndarray:
        """These cells by `types`."""
        return self._array("proba")[cells]

    def sets_of(self, cells: np.ndarray) -> np.ndarray:
        return self._array("sets")[cells].astype(bool)

    @property
    def n_possible(self) -> np.ndarray:
        """How many types each cell could be."""
        pieces = np.array_split(np.arange(self.query.n_obs), 1 + self.query.n_obs // _PIECE_CELLS)
        return np.concatenate([self.sets_of(cells).sum(1) for cells in pieces])

    @property
    def embedding(self) -> np.ndarray:
        return self._array("embedding")

    @property
    def unadapted_embedding(self) -> np.ndarray:
        return self._array("unadapted_embedding")

    @property
    def components(self) -> np.ndarray:
        """The query's own principal components, in which types that the classifier never saw stay apart."""
        components = self._array("components")
        if np.isnan(components[:, -1]).any():  # an outer join pads the samples that have fewer
            return components[:, ~np.isnan(components).any(0)]
        return components

    def _of_types(self, thresholds: Thresholds) -> Thresholds:
        positions = self.record.tree.positions
        return thresholds.among([positions[name] for name in self.types])

    def _array(self, field: str) -> np.ndarray:
        name = array_names(self.key)[field]
        if name not in self.query.obsm:
            raise InputError(f"The query has lost obsm[{name!r}]. Run ct.annotate again, which keeps every correction.")
        return np.asarray(self.query.obsm[name])

    def _of_one_model(self) -> bool:
        """Whether one model labelled every cell, and it is the record's."""
        if not self.has("model"):
            return not self.record.is_whole or self._guesses_fit_types()
        models = self.column("model")
        if not len(models):
            return True
        return 0 <= models.codes.min() == models.codes.max() and self.record.model_id in (None, models[0])

    def _guesses_fit_types(self) -> bool:
        """Format 1 does not say which model labelled a cell, but another model's columns mean other types."""
        types, step = self.record.types, 1 + self.query.n_obs // _CHECKED_CELLS
        best = codes_in(self.column("best"), types)
        proba = self.query.obsm.get(array_names(self.key)["proba"])
        if proba is None or (best < 0).any():
            return bool((best >= 0).all())
        return proba.shape[1] == len(types) and np.array_equal(np.asarray(proba[::step]).argmax(1), best[::step])
