"""What holds for a whole run and not for each cell: the entry in `uns`."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..prepare.lazy import loaded
from ..prepare.notes import Note, as_table
from ..prepare.types.tree import Tree
from .names import FORMAT_VERSION
from .thresholds import Thresholds

_JOINED = Note("query", "samples", "These cells were joined from several runs, whose input reports differ.")


@cache
def _library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("celltransfer-nb", "torch", "anndata", "numpy")}


@lru_cache(8)
def _tree(levels: tuple[str, ...], names: tuple[str, ...], ids: tuple[str, ...]) -> Tree:
    """Remembered, since a slider asks many times a second."""
    paths = np.array([str(name) for name in names], object).reshape(-1, len(levels))
    tree = Tree(tuple(map(str, levels)), tuple(map(tuple, paths)))
    return replace(tree, ids={name: str(term_id) for name, term_id in zip(tree.names, ids, strict=False) if term_id})


class ReferenceCells(NamedTuple):
    """A sample of the reference, to draw the query against."""

    embedding: np.ndarray
    type: np.ndarray  # positions in the names of the tree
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
        tree: Tree,
        colors: list[str],
        params: dict[str, Any],
        thresholds: Thresholds,
        notes: list[Note],
        genes: np.ndarray,
        reference: ReferenceCells,
        stopped: bool,
        lead: str,
        matches: pd.DataFrame | None,
    ) -> Self:
        entries = {
            "format_version": FORMAT_VERSION,
            "model": model_id,
            "types": np.array(tree.types, object),
            "colors": np.array(colors, object),
            "stopped": stopped,
            "params": {name: value for name, value in params.items() if value is not None},
            "versions": dict(_library_versions()),
            "thresholds": dict(vars(thresholds)),
            "report": as_table(notes).rename(index=str),
            "genes": genes.astype(object),
            "reference": reference._asdict(),
        }
        if tree.has_levels or tree.ids:
            ids = [tree.ids.get(name, "") for name in tree.names]
            parts = {"levels": tree.levels, "paths": tree.paths, "ids": ids}
            entries["tree"] = {name: np.array(part, object) for name, part in parts.items()}
        if matches is not None:
            entries |= {"matches": matches.copy(), "lead": lead}
        return cls(entries)

    def store(self, query: AnnData, key: str) -> None:
        query.uns[key] = self.entries

    def with_thresholds(self, thresholds: Thresholds) -> Self:
        """Subsets of one query share nested values, so none is changed in place."""
        return type(self)(self.entries | {"thresholds": dict(vars(thresholds))})

    def with_pooled(self, origins: list[str]) -> Self:
        return type(self)(self.entries | {"pooled": np.array(origins, object)})

    def in_current_format(self) -> Self:
        entries = {name: value for name, value in self.entries.items() if name != "corrections"}
        return type(self)(entries | {"format_version": FORMAT_VERSION})

    def is_of_same_run(self, other: "Record") -> bool:
        """Whether one call of `annotate` made both. Moving a threshold shares the other entries."""
        return self.entries.get("reference") is other.entries.get("reference")

    @property
    def is_outdated(self) -> bool:
        return self.entries.get("format_version", FORMAT_VERSION) < FORMAT_VERSION

    @property
    def is_whole(self) -> bool:
        """Whether all that describes the model is there."""
        entries = self.entries
        return (
            {"types", "colors", "genes"} <= entries.keys()
            and len(entries.get("thresholds", {}).get("quantiles", ())) == len(self.tree.names)
            and set(ReferenceCells._fields) <= entries.get("reference", {}).keys()
        )

    @property
    def model_id(self) -> str | None:
        return self.entries.get("model")

    @property
    def types(self) -> list[str]:
        return list(map(str, self.entries.get("types", ())))

    @property
    def tree(self) -> Tree:
        stored = self.entries.get("tree", {})
        if not {"levels", "paths", "ids"} <= stored.keys():
            return _tree(("type",), tuple(self.types), ())
        return _tree(tuple(stored["levels"]), tuple(np.ravel(stored["paths"])), tuple(stored["ids"]))

    @property
    def matches(self) -> pd.DataFrame | None:
        """How the names of several references were joined."""
        return self.entries.get("matches")

    @property
    def lead(self) -> str | None:
        """Which of several references the stored cells and the embedding are from."""
        return self.entries.get("lead")

    @property
    def pooled(self) -> list[str]:
        """The origins of samples that were annotated together, and so share their principal components."""
        return list(map(str, self.entries.get("pooled", ())))

    @property
    def colors(self) -> dict[str, str]:
        return dict(zip(self.tree.names, map(str, self.entries.get("colors", ())), strict=False))

    @property
    def params(self) -> dict[str, Any]:
        return self.entries.get("params", {})

    @property
    def sample_key(self) -> str | None:
        """The column of batches that `annotate` was given, or else that of a study's samples."""
        return self.params.get("batch_key") or self.params.get("sample_key")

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
        return Thresholds.default(
            np.asarray(stored["quantiles"]), int(stored.get("min_genes", 0)), self.tree, published=published
        )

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
