"""A trained model, and what it remembers of its reference."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from anndata import AnnData
from torch import Tensor

from ...methods.adaptation.neighbours import Landmarks
from ...methods.base import Method
from ...methods.registry import untrained
from ...methods.rejection.markers import Levels
from ...methods.training.values import Moments, dense_columns
from ...prepare.genes.space import GeneSpace
from ...prepare.matrix.expression import select_expression
from ...prepare.notes import Note
from ...prepare.pairing import prepare_query
from . import model_file
from .migration import from_format_1

_ARRAYS = ("columns", "baseline", "quantiles", "fixed_thresholds", "important", "type_sizes")
_PLAIN = ("types", "colors", "params", "stopped")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `train` returns and `annotate` takes in place of a reference.

    Attributes
    ----------
    types
        The reference's types.
    params
        How it was trained.
    stopped
        Whether training was interrupted.
    scorer
        A differentiable torch module from log expression of `features` to a score for each type.
    """

    types: list[str]
    colors: list[str]
    params: dict[str, Any]
    notes: list[Note]
    stopped: bool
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

    def __repr__(self) -> str:
        size = f"{len(self.types)} types, {int(self.type_sizes.sum()):,} reference cells, {len(self.space):,} genes"
        stopped = " (stopped early)" if self.stopped else ""
        return f"<Model {self.method!r}{stopped}: {size}>"

    @property
    def method(self) -> str:
        return self.params["method"]

    @property
    def genes(self) -> np.ndarray:
        """Every gene that a query is matched on."""
        return self.space.names

    @property
    def features(self) -> np.ndarray:
        """The genes that the classifier reads."""
        return self.space.names[self.columns.numpy()]

    @property
    def types_overlap(self) -> bool:
        """Whether even the reference's held-out cells are mostly guesswork. The papers' forms never ask."""
        return bool(self.quantiles.median() < 0.5) and not self.scorer.published

    def read_features(self, adata: AnnData, rows: np.ndarray, **matrix: Any) -> Tensor:
        """Log expression of `features` in these ascending rows. `matrix` may hold `layer` and `scale`."""
        cells, _ = prepare_query(select_expression(adata, "query", **matrix), self.space)
        return dense_columns(cells.read(rows), self.columns).contiguous()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file of arrays and JSON. An old model at `path` stays whole until the new one is."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        parts = {name: getattr(self, name)._asdict() for name in ("profile", "levels", "landmarks")}
        for part, named in (parts | {"scorer": self.scorer.state}).items():
            arrays |= {f"{part}.{name}": array for name, array in named.items()}
        facts = {name: getattr(self, name) for name in _PLAIN}
        facts |= {"notes": self.notes, "space": self.space.to_json(), "options": self.scorer.options}
        model_file.write(path, arrays, facts)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` wrote. The file holds only arrays and JSON, so loading runs none of its content.

    Raises
    ------
    InputError
        If the file is missing, damaged, oversized, not a model, or from a newer version.
    """
    with model_file.reading(path) as (arrays, facts):

        def part(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        space = GeneSpace.from_json(facts["space"])
        scorer = untrained(facts["params"]["method"], facts["options"]).replace(**part("scorer."))
        if facts["format_version"] == 1:
            arrays, scorer = from_format_1(arrays, scorer, scaled=space.scaled)
        stored: dict[str, Any] = {name: arrays[name] for name in _ARRAYS} | {name: facts[name] for name in _PLAIN}
        model = Model(
            **stored,
            notes=[Note(*note) for note in facts["notes"]],
            space=space,
            scorer=scorer,
            profile=Moments(**part("profile.")),
            levels=Levels(**part("levels.")),
            landmarks=Landmarks(**part("landmarks.")),
        )
        n_types = model.scorer(torch.zeros(1, len(model.features))).shape[1]
        if model.profile.mean.shape != (n_types, len(model.space)) or len(model.types) != n_types:
            raise ValueError("its parts do not fit together")
        return model
