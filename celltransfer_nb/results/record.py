"""What holds for a whole run and not for each cell: the entry in `uns`."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..prepare.lazy import loaded
from ..prepare.notes import Note, as_table
from .names import FORMAT_VERSION
from .thresholds import Thresholds

_JOINED = Note("query", "samples", "These cells were joined from several runs, whose input reports differ.")


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("celltransfer-nb", "torch", "anndata", "numpy")}


class ReferenceCells(NamedTuple):
    """A sample of the reference, to draw the query against."""

    embedding: np.ndarray
    type: np.ndarray
    row: np.ndarray
    n_cells: np.ndarray  # of each type, in the whole reference


@dataclass(frozen=True)
class Record:
    """`anndata.concat` drops entries that differ between samples. Those that have a default here can be spared."""

    entries: dict[str, Any]

    @classmethod
    def of(cls, query: AnnData, key: str) -> Self:
        """The query's record. It has no entries if there is none."""
        entries = query.uns.get(key)
        if not isinstance(entries, dict):
            return cls({})
        if hasattr(entries.get("types"), "dask"):  # read lazily
            entries = query.uns[key] = loaded(entries)
        if entries.get("format_version", 0) > FORMAT_VERSION:
            raise InputError("The query was annotated by a newer celltransfer-nb. Upgrade to open it.")
        return cls(entries)

    @classmethod
    def new(
        cls,
        *,
        model_id: str,
        types: list[str],
        colors: list[str],
        params: dict[str, Any],
        thresholds: Thresholds,
        notes: list[Note],
        genes: np.ndarray,
        reference: ReferenceCells,
        stopped: bool,
    ) -> Self:
        entries = {
            "format_version": FORMAT_VERSION,
            "model": model_id,
            "types": np.array(types, object),
            "colors": np.array(colors, object),
            "stopped": stopped,
            "params": {name: value for name, value in params.items() if value is not None},
            "versions": dict(_library_versions()),
            "thresholds": dict(vars(thresholds)),
            "report": as_table(notes).rename(index=str),
            "genes": genes.astype(object),
            "reference": reference._asdict(),
        }
        return cls(entries)

    def store(self, query: AnnData, key: str) -> None:
        query.uns[key] = self.entries

    def with_thresholds(self, thresholds: Thresholds) -> Self:
        """Subsets of one query share nested values, so none is changed in place."""
        return type(self)(self.entries | {"thresholds": dict(vars(thresholds))})

    def in_current_format(self) -> Self:
        entries = {name: value for name, value in self.entries.items() if name != "corrections"}
        return type(self)(entries | {"format_version": FORMAT_VERSION})

    @property
    def is_whole(self) -> bool:
        """Whether all that describes the model is there."""
        entries = self.entries
        return (
            {"types", "colors", "genes"} <= entries.keys()
            and "quantiles" in entries.get("thresholds", {})
            and set(ReferenceCells._fields) <= entries.get("reference", {}).keys()
        )

    @property
    def model_id(self) -> str | None:
        return self.entries.get("model")

    @property
    def types(self) -> list[str]:
        return [str(name) for name in self.entries.get("types", ())]

    @property
    def colors(self) -> dict[str, str]:
        return dict(zip(self.types, map(str, self.entries.get("colors", ())), strict=False))

    @property
    def params(self) -> dict[str, Any]:
        return self.entries.get("params", {})

    @property
    def versions(self) -> dict[str, str]:
        return self.entries.get("versions", {})

    @property
    def stopped(self) -> bool:
        return bool(self.entries.get("stopped", False))

    @property
    def report(self) -> pd.DataFrame:
        return self.entries["report"] if "report" in self.entries else as_table([_JOINED])

    @property
    def genes(self) -> np.ndarray:
        """Each type's most important genes."""
        return np.asarray(self.entries["genes"])

    @property
    def reference(self) -> ReferenceCells:
        return ReferenceCells(*(np.asarray(self.entries["reference"][name]) for name in ReferenceCells._fields))

    @property
    def format_1_log(self) -> str | None:
        return self.entries.get("corrections")

    @property
    def default_thresholds(self) -> Thresholds:
        stored, published = self.entries["thresholds"], bool(self.params.get("as_published", False))
        return Thresholds.default(np.asarray(stored["quantiles"]), int(stored.get("min_genes", 0)), published=published)

    @property
    def thresholds(self) -> Thresholds:
        """Where a join has dropped lines that differed between samples, the defaults stand in."""
        stored = self.entries["thresholds"]
        novelty = float(stored["novelty"]) if "novelty" in stored else self.default_thresholds.novelty
        if "confidence" not in stored or "outlier_fraction" not in stored:
            return replace(self.default_thresholds, novelty=novelty)
        confidence = np.asarray(stored["confidence"])
        return Thresholds(
            quantiles=np.asarray(stored["quantiles"]),
            confidence=confidence,
            outlier_fraction=np.asarray(stored["outlier_fraction"]),
            by_fraction=np.asarray(stored.get("by_fraction", np.ones(len(confidence))), bool),  # all were, in format 1
            novelty=novelty,
            min_genes=int(stored.get("min_genes", 0)),
        )

    def matrix(self, side: str = "query") -> dict[str, Any]:
        """The `layer` and `scale` that a side was read with."""
        prefix = "reference_" if side == "reference" else ""
        return {name: self.params.get(prefix + name) for name in ("layer", "scale")}
