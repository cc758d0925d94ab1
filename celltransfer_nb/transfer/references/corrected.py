"""A corrected query as more cells for a reference."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ...errors import InputError
from ...prepare.labels import Labels
from ...prepare.matrix.expression import Expression, select_expression
from ...prepare.missing import is_junk, is_unlabelled
from ...prepare.notes import Note, some
from ...prepare.types.hierarchy import parents_in
from ...prepare.types.tree import Tree
from ...results.categories import codes_in, from_codes
from ...results.columns import Columns
from .vocabulary import Hierarchy


@dataclass(frozen=True)
class Corrected:
    """The cells that the model labelled are kept too, or a new type could not be told from the query's batch."""

    expression: Expression
    labels: pd.Categorical
    given: list[str]  # the types among the corrections
    colors: dict[str, str]

    @classmethod
    def read(cls, query: AnnData, key: str) -> Self:
        if not isinstance(query, AnnData):
            raise InputError("corrections takes the corrected query itself, with its cells. ct.read(path) opens one.")
        columns = Columns.of(query, key)
        corrected = columns.history().labels().remove_unused_categories()
        names = columns.with_types(*corrected.categories)
        codes = np.where(corrected.notna(), codes_in(corrected, names), columns.model_labels(names))
        given = [name for name in corrected.categories if not is_junk(name) and not is_unlabelled(name)]
        expression = select_expression(query, "query", **columns.record.matrix())
        return cls(expression, from_codes(codes, names), given, columns.colors)

    def new_types(self, tree: Tree) -> list[str]:
        return [name for name in self.given if name not in tree.names]

    def grown(self, tree: Tree, hierarchy: Hierarchy) -> Tree:
        """With each new type under the parent that `hierarchy` gives it, or else at the top."""
        new, paths = self.new_types(tree), list(tree.paths)
        parents = parents_in(hierarchy, [*tree.names, *new]) if isinstance(hierarchy, Mapping) else {}
        for name in new:
            above = tree.path_of(parents[name])[: len(tree.levels) - 1] if name in parents else ()
            paths.append(above + (name,) * (len(tree.levels) - len(above)))
        return replace(tree, paths=tuple(paths))

    def added_to(self, labels: Labels, tree: Tree) -> tuple[Labels, Note]:
        """The labels of a reference's cells, followed by those of the query's."""
        new = self.new_types(tree)
        types = [*labels.types, *new]
        codes = codes_in(self.labels, types)
        has_colors = labels.colors is not None and all(name in self.colors for name in new)
        colors = [*(labels.colors or []), *(self.colors[name] for name in new)] if has_colors else None
        message = f"{np.count_nonzero(codes >= 0):,} labelled cells of a corrected query were added."
        note = Note("reference", "corrections", message + (f" New types: {some(new)}." if new else ""))
        return replace(labels, types=types, codes=np.r_[labels.codes, codes], colors=colors), note
