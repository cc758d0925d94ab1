"""The fields that `annotate` writes to a query, and the one rule that turns them into labels."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..inputs.stores import in_memory, loaded
from ..palette import UNKNOWN_COLOR, type_colors

FORMAT_VERSION = 2
DEFAULT_KEY = "celltransfer"
UNKNOWN = "Unknown"
UNSURE, NOVEL, EMPTY, CORRECTED, DOUBLET = REASONS = (
    "unsure between types",
    "unlike the reference",
    "too few counts",
    "corrected by a person",
    "likely doublet",
)
COLUMNS: tuple[str, ...] = ("best", "unadapted", "confidence", "novelty", "n_genes", "manual", "id", "reason", "group")
COLUMNS += ("empty_droplet", "doublet_of")  # since format 2
NOVELTY_LINE = 0.5


def array_names(key: str) -> dict[str, str]:
    """The `obsm` key of each array."""
    return {
        "proba": f"{key}_proba",
        "sets": f"{key}_set",
        "components": f"{key}_pca",
        "embedding": f"X_{key}",
        "unadapted_embedding": f"X_{key}_unadapted",
    }


class Fields:
    """A query's annotation, read from and written to the query itself, so it follows subsetting and sorting."""

    def __init__(self, query: AnnData, key: str = DEFAULT_KEY) -> None:
        self.query, self.key = query, key
        if key not in query.uns or self.name("best") not in query.obs:
            raise InputError(f"The query has no annotation under {key!r}. Run annotate(query, reference, ...) first.")
        self.check_version(self.record)
        if not isinstance(query.obs, pd.DataFrame) or hasattr(self.record["types"], "dask"):  # read lazily
            query.obs, query.uns[key] = in_memory(query.obs), loaded(self.record)

    @staticmethod
    def check_version(record: dict[str, Any]) -> None:
        if record["format_version"] > FORMAT_VERSION:
            raise InputError("The query was annotated by a newer celltransfer-nb. Upgrade to open it.")

    def name(self, field: str) -> str:
        """The `obs` key of one of `COLUMNS`."""
        return f"{self.key}_{field}"

    @property
    def record(self) -> dict[str, Any]:
        return self.query.uns[self.key]

    @property
    def thresholds(self) -> dict[str, Any]:
        return self.record["thresholds"]

    @property
    def lines_by_fraction(self) -> np.ndarray:
        """Which types' lines were set as an outlier fraction, and not as a confidence. In format 1 all were."""
        return np.asarray(self.thresholds.get("by_fraction", np.ones(len(self.record["types"]))), bool)

    def matrix(self, side: str = "query") -> dict[str, Any]:
        """The `layer` and `scale` that a side was read with."""
        prefix = "reference_" if side == "reference" else ""
        return {name: self.record["params"].get(prefix + name) for name in ("layer", "scale")}

    @property
    def types(self) -> list[str]:
        return [str(name) for name in self.record["types"]]

    @property
    def labels(self) -> pd.Categorical:
        """The final labels, in all of `categories`: corrections, else the best guess, else Unknown."""
        labels = self._written_labels()
        labels = _over(labels, self._names(*labels.categories.tolist()))
        return labels.fillna(UNKNOWN) if labels.isna().any() else labels

    @property
    def reasons(self) -> pd.Categorical:
        return _over(pd.Categorical(self.query.obs[self.name("reason")]), list(REASONS))

    @property
    def manual(self) -> pd.Categorical:
        return pd.Categorical(self.query.obs[self.name("manual")])

    @property
    def best(self) -> np.ndarray:
        """Each cell's best guess, as a position in `types`."""
        return self._type_codes("best")

    @property
    def unadapted(self) -> np.ndarray:
        return self._type_codes("unadapted")

    @property
    def confidence(self) -> np.ndarray:
        return self.query.obs[self.name("confidence")].to_numpy()

    @property
    def novelty(self) -> np.ndarray:
        return self.query.obs[self.name("novelty")].to_numpy()

    @property
    def n_genes(self) -> np.ndarray:
        """How many of the matched genes each cell expresses."""
        return self.query.obs[self.name("n_genes")].to_numpy()

    @property
    def novel(self) -> np.ndarray:
        return self.novelty > self.thresholds["novelty"]

    @property
    def empty(self) -> np.ndarray:
        """Which barcodes have too few counts to be judged, or only ambient RNA."""
        found = self.query.obs.get(self.name("empty_droplet"))
        too_few = self.n_genes < self.thresholds["min_genes"]
        return too_few if found is None else too_few | found.eq(True).to_numpy(bool, na_value=False)

    @property
    def doublets(self) -> pd.Series:
        """Each likely doublet's two types, and missing for other cells."""
        found = self.query.obs.get(self.name("doublet_of"))
        return pd.Series(np.nan, self.query.obs_names) if found is None else found

    @property
    def ids(self) -> pd.Index:
        """Unique names that stay with the cells: the barcode, with "#2" and so on where it repeats."""
        return pd.Index(self.query.obs[self.name("id")].to_numpy(object))

    @property
    def proba(self) -> np.ndarray:
        return self._array("proba")

    @property
    def sets(self) -> np.ndarray:
        return self._array("sets")

    @property
    def embedding(self) -> np.ndarray:
        return self._array("embedding")

    @property
    def unadapted_embedding(self) -> np.ndarray:
        return self._array("unadapted_embedding")

    @property
    def components(self) -> np.ndarray:
        """The query's own principal components, in which types that the classifier never saw stay apart."""
        return self._array("components")

    @property
    def categories(self) -> list[str]:
        """The reference's types, those that a person added, and Unknown."""
        return self._names(*self._written_labels().categories)

    @property
    def colors(self) -> dict[str, str]:
        """The colour of each of `categories`."""
        names, known = self.categories, [str(color) for color in self.record["colors"]]
        spare = [color for color in type_colors(len(names) + len(known)) if color not in known]
        return dict(zip(names[:-1], known + spare, strict=False)) | {UNKNOWN: UNKNOWN_COLOR}

    def rejections(self) -> np.ndarray:
        """Why the thresholds reject each cell, as a position in `REASONS`, or -1. Corrections play no part."""
        limits = self.thresholds
        reason = np.full(self.query.n_obs, -1, np.int8)
        reason[self.confidence < np.asarray(limits["confidence"])[self.best]] = REASONS.index(UNSURE)
        reason[self.novel] = REASONS.index(NOVEL)
        reason[(reason >= 0) & self.doublets.notna().to_numpy()] = REASONS.index(DOUBLET)
        reason[self.empty] = REASONS.index(EMPTY)
        return reason

    def refresh(self, manual: pd.Categorical | None = None) -> None:
        """Write the labels and reasons that follow from the thresholds and the corrections, or from new ones."""
        if manual is not None:
            self.query.obs[self.name("manual")] = manual
        categories, reason = self._names(), self.rejections()
        corrected = self.manual.set_categories(categories).codes
        codes = np.where(corrected >= 0, corrected, np.where(reason < 0, self.best, np.int32(len(categories) - 1)))
        reason[corrected >= 0] = REASONS.index(CORRECTED)
        self.query.obs[self.key] = pd.Categorical.from_codes(codes, categories)
        self.query.obs[self.name("reason")] = pd.Categorical.from_codes(reason, REASONS)
        self.query.uns[self.name("colors")] = np.array(list(self.colors.values()), dtype=object)
        if (groupby := self.record["params"].get("groupby")) in self.query.obs:
            groups = pd.Categorical(self.query.obs[groupby]).codes.astype(int) + 1  # 0 is a missing value
            votes = np.bincount(
                groups * len(categories) + codes, minlength=(groups.max(initial=0) + 1) * len(categories)
            )
            winners = np.r_[-1, votes.reshape(-1, len(categories))[1:].argmax(1)]
            self.query.obs[self.name("group")] = pd.Categorical.from_codes(winners[groups], categories)

    def update(self, **entries: Any) -> None:
        """Replace entries of the record. Subsets of one query share nested values, so none is changed in place."""
        self.query.uns[self.key] = {**self.record, **entries}

    def _array(self, field: str) -> np.ndarray:
        return np.asarray(self.query.obsm[array_names(self.key)[field]])

    def _written_labels(self) -> pd.Categorical:
        labels = pd.Categorical(self.query.obs[self.key])
        return labels if labels.categories.inferred_type == "string" else labels.rename_categories(str)

    def _names(self, *more: str) -> list[str]:
        names = dict.fromkeys([*self.types, *self.manual.categories, *more])
        return [*(name for name in names if name != UNKNOWN), UNKNOWN]

    def _type_codes(self, field: str) -> np.ndarray:
        # Subsetting drops unused categories, so the stored codes are not positions in `types`.
        return _over(pd.Categorical(self.query.obs[self.name(field)]), self.types).codes


def _over(values: pd.Categorical, names: list[str]) -> pd.Categorical:
    """`set_categories`, which is too slow for a slider even where it changes nothing."""
    return values if values.categories.tolist() == names else values.set_categories(names)
