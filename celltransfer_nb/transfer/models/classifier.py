"""What is learned from one reference."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from anndata import AnnData
from torch import Tensor

from ...methods.adaptation.neighbours import Landmarks
from ...methods.base import Method
from ...methods.marker_fit import MarkerLists
from ...methods.registry import untrained
from ...methods.rejection.markers import Levels
from ...methods.rejection.separation import spread_within
from ...methods.training.values import Moments, dense_columns
from ...prepare.genes.space import GeneSpace
from ...prepare.matrix.expression import select_expression
from ...prepare.pairing import prepare_query

ODD_SPREAD = 1.2  # of `spread_within`: no column of types was found above it
_ARRAYS = ("columns", "baseline", "quantiles", "fixed_thresholds", "important", "type_sizes", "groups", "group_shares")
_PARTS = ("profile", "levels", "landmarks", "marker_lists")


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    types: list[str]
    space: GeneSpace
    scorer: Method
    columns: Tensor  # of `space`, which the scorer reads
    baseline: Tensor  # the reference's mean cell on those
    profile: Moments  # of each type's log values
    levels: Levels
    landmarks: Landmarks
    type_sizes: Tensor
    quantiles: Tensor
    fixed_thresholds: Tensor
    important: Tensor  # types by columns of `space`
    groups: Tensor  # types that cannot be told apart are in one group,
    group_shares: Tensor  # and divide its probability in these shares
    marker_lists: MarkerLists | None = None  # if it was trained from these, they judge novelty

    @property
    def genes(self) -> np.ndarray:
        return self.space.names

    @property
    def features(self) -> np.ndarray:
        return self.space.names[self.columns.numpy()]

    @property
    def types_overlap(self) -> bool:
        """Whether even the reference's held-out cells are mostly guesswork. The papers' forms never ask."""
        return bool(self.quantiles.median() < 0.5) and not self.scorer.published

    @property
    def labels_are_odd(self) -> bool:
        """Whether the labels cut across the reference's main differences, as donors do."""
        return "factors" in self.scorer.state and spread_within(self.scorer.gaussians) > ODD_SPREAD

    def read_features(self, adata: AnnData, rows: np.ndarray, **matrix: Any) -> Tensor:
        """Log expression of `features` in these ascending rows. `matrix` may hold `layer` and `scale`."""
        cells, _ = prepare_query(select_expression(adata, "query", **matrix), self.space)
        return dense_columns(cells.read(rows), self.columns).contiguous()

    def to_file(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        parts = {name: part._asdict() for name in _PARTS if (part := getattr(self, name)) is not None}
        for part, named in (parts | {"scorer": self.scorer.state}).items():
            arrays |= {f"{part}.{name}": array for name, array in named.items()}
        return arrays, {"types": self.types, "space": self.space.to_json(), "options": self.scorer.options}

    @classmethod
    def from_file(cls, arrays: dict[str, Tensor], facts: dict[str, Any], method: str) -> Self:
        classifier = cls(
            types=facts["types"],
            space=GeneSpace.from_json(facts["space"]),
            scorer=untrained(method, facts["options"]).replace(**under("scorer.", arrays)),
            profile=Moments(**under("profile.", arrays)),
            levels=Levels(**under("levels.", arrays)),
            landmarks=Landmarks(**under("landmarks.", arrays)),
            marker_lists=MarkerLists(**lists) if (lists := under("marker_lists.", arrays)) else None,
            **{name: arrays[name] for name in _ARRAYS},
        )
        n_types = classifier.scorer(torch.zeros(1, len(classifier.features))).shape[1]
        if classifier.profile.mean.shape != (n_types, len(classifier.space)) or len(classifier.types) != n_types:
            raise ValueError("its parts do not fit together")
        return classifier


def under(prefix: str, arrays: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
