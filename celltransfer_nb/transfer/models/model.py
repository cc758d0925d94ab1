"""A trained model: a classifier for each reference, and the names that they share."""

import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from ...methods.base import Method
from ...prepare.notes import Note
from ...prepare.types.tree import Tree
from ...results.chosen import ChosenThresholds
from . import model_file
from .classifier import Classifier, under
from .migration import in_current_format


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `train` returns and `annotate` takes in place of a reference.

    Attributes
    ----------
    types
        The reference's types, at the finest level.
    params
        How it was trained.
    stopped
        Whether training was interrupted.
    matches
        With several references, how their names were joined, as `match_types` gives it.
    thresholds
        Those that were chosen on the query given to `train` as `corrections`. `annotate` starts from them.
    scorer
        A differentiable torch module from log expression of `features` to a score for each type. With several
        references, it is the leading one's, for that reference's types.
    """

    tree: Tree
    colors: list[str]  # of `tree.names`
    quantiles: Tensor  # of held-out cells' confidence in each of those
    params: dict[str, Any]
    notes: list[Note]
    stopped: bool
    classifiers: dict[str, Classifier]  # by the reference's name
    matches: pd.DataFrame | None
    thresholds: ChosenThresholds = field(default_factory=ChosenThresholds)

    def __repr__(self) -> str:
        n_cells = sum(int(classifier.type_sizes.sum()) for classifier in self.classifiers.values())
        levels = f" at {len(self.tree.levels)} levels" if self.tree.has_levels else ""
        references = f" in {len(self.classifiers)} references" if len(self.classifiers) > 1 else ""
        size = f"{len(self.types)} types{levels}, {n_cells:,} reference cells{references}, {len(self.genes):,} genes"
        stopped = " (stopped early)" if self.stopped else ""
        return f"<Model {self.method!r}{stopped}: {size}>"

    @property
    def types(self) -> list[str]:
        return self.tree.types

    @property
    def method(self) -> str:
        return self.params["method"]

    @cached_property
    def lead_name(self) -> str:
        """The reference whose embedding and genes stand for all: one of cells, with many genes and types."""

        def merit(name: str) -> tuple[bool, bool, int, int]:
            classifier = self.classifiers[name]
            has_cells = len(classifier.landmarks.types) > 5 * len(classifier.types)
            has_most_genes = 2 * len(classifier.space) > max(len(other.space) for other in self.classifiers.values())
            return has_cells, has_most_genes, len({*classifier.types} & {*self.types}), len(classifier.space)

        return max(self.classifiers, key=merit)

    @property
    def lead(self) -> Classifier:
        return self.classifiers[self.lead_name]

    @property
    def scorer(self) -> Method:
        return self.lead.scorer

    @property
    def genes(self) -> np.ndarray:
        """Every gene that a query is matched on."""
        return self.lead.genes

    @property
    def features(self) -> np.ndarray:
        """The genes that the classifier reads."""
        return self.lead.features

    def classifier_of(self, name: str) -> Classifier:
        """The one that speaks for a type."""
        return next(classifier for classifier in [self.lead, *self.classifiers.values()] if name in classifier.types)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write one file of arrays and JSON.

        An earlier model at `path` is replaced, and stays whole until the new one is. Any other file is replaced only
        with `overwrite=True`, and one of cells or a table never.
        """
        arrays, classifiers = {"quantiles": self.quantiles}, {}
        for number, (name, classifier) in enumerate(self.classifiers.items()):
            own_arrays, classifiers[name] = classifier.to_file()
            arrays |= {f"{number}.{title}": array for title, array in own_arrays.items()}
        facts = {name: getattr(self, name) for name in ("colors", "params", "notes", "stopped")}
        facts["tree"] = {"levels": self.tree.levels, "paths": self.tree.paths, "ids": self.tree.ids}
        facts["thresholds"] = asdict(self.thresholds)
        facts["matches"] = None if self.matches is None else self.matches.to_dict("list")
        model_file.write(path, arrays, facts | {"classifiers": classifiers}, overwrite=overwrite)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` wrote. The file holds only arrays and JSON, so loading runs none of its content.

    Raises
    ------
    InputError
        If the file is missing, damaged, oversized, not a model, or from a newer version.
    """
    with model_file.reading(path) as stored:
        arrays, facts = in_current_format(*stored)
        tree, method = facts["tree"], facts["params"]["method"]
        model = Model(
            tree=Tree(tuple(tree["levels"]), tuple(map(tuple, tree["paths"])), tree["ids"]),
            colors=facts["colors"],
            quantiles=arrays["quantiles"],
            params=facts["params"],
            notes=[Note(*note) for note in facts["notes"]],
            stopped=facts["stopped"],
            classifiers={
                name: Classifier.from_file(under(f"{number}.", arrays), own, method)
                for number, (name, own) in enumerate(facts["classifiers"].items())
            },
            matches=facts["matches"] and pd.DataFrame(facts["matches"]).rename(index=str),
            thresholds=ChosenThresholds(**facts.get("thresholds", {})),
        )
        if len(model.quantiles) != len(model.tree.names) or not {*model.lead.types} <= {*model.tree.names}:
            raise ValueError("its parts do not fit together")
        return model
