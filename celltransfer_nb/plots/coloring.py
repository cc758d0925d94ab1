"""What cells can be coloured by, and in which colours."""

import re
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from ..analysis.expression import all_genes, own_name
from ..errors import InputError
from ..palette import type_colors
from ..prepare.cells import Cells
from ..prepare.groups import read_groups
from ..prepare.types.tree import Tree
from ..results.fields import Fields
from ..results.names import CALL, UNKNOWN

MAX_GROUPS = 250
Values: TypeAlias = pd.Categorical | np.ndarray

BUILT_IN = {
    "label": lambda fields: fields.labels,
    "confidence": lambda fields: fields.confidence,
    "novelty": lambda fields: fields.novelty,
    "best guess": lambda fields: pd.Categorical.from_codes(fields.best, fields.types),
    "before alignment": lambda fields: pd.Categorical.from_codes(fields.unadapted, fields.types),
    "possible types": lambda fields: fields.n_possible,
    "reason": lambda fields: fields.reasons,
}


def is_grouping(column: pd.Series) -> bool:
    """Whether an `obs` column names groups, as text, categories or a few whole numbers do."""
    if column.dtype.kind == "f":
        return False
    if isinstance(column.dtype, pd.CategoricalDtype):
        return len(column.cat.categories) <= MAX_GROUPS
    limit = 50 if column.dtype.kind in "iu" else MAX_GROUPS
    try:
        return column[:2000].nunique() <= limit and column.nunique() <= limit
    except TypeError:  # lists and the like
        return False


def own_columns(fields: Fields) -> list[str]:
    """The user's `obs` columns, the label per cluster, and what each of several references says."""
    shown = {fields.name("group"), fields.name("support"), *(fields.name(CALL + name) for name in fields.calls)}
    ours = {fields.key, *fields.finest.titles} - shown
    return [name for name in fields.query.obs.columns if isinstance(name, str) and name not in ours]


def likely_column(names: list[str], pattern: str) -> str | None:
    return next((name for name in names if re.search(pattern, name, re.IGNORECASE)), None)


def column_values(adata: AnnData, name: str) -> Values:
    column = adata.obs[name]
    if is_grouping(column):
        return read_groups(adata, name)
    if column.dtype.kind not in "fiu":
        raise InputError(f"obs[{name!r}] has more than {MAX_GROUPS} different values, too many to tell apart.")
    return column.to_numpy(float, na_value=np.nan)


def own_spelling(fields: Fields, cells: Cells, gene: str) -> str:
    """What these cells call a gene that may be spelled as in another species: for a mouse, INS is Ins2."""
    return own_name(cells, gene, [str(name) for name in fields.finest.genes.ravel()])


def gene_values(cells: Cells, gene: str, rows: np.ndarray | None = None) -> np.ndarray | None:
    """A gene's log expression in `rows` or all cells, or None if there is no such gene. Capitals only break a tie."""
    names = pd.Index(cells.space.names)
    found = [*np.flatnonzero(names == gene), *np.flatnonzero(names.str.upper() == gene.upper())]
    if not found:
        return None
    if rows is not None:
        return cells.read(np.sort(rows))[:, found[:1]].toarray()[rows.argsort().argsort(), 0]
    return cells.gene(found[0])


def values_of(fields: Fields, color: str) -> Values:
    """Groups or numbers for one of `BUILT_IN`, an `obs` column or a gene."""
    if color in BUILT_IN:
        return BUILT_IN[color](fields)
    if color in fields.query.obs:
        return column_values(fields.query, color)
    cells = all_genes(fields.query, key=fields.key)
    if (values := gene_values(cells, own_spelling(fields, cells, color))) is None:
        raise InputError(f"{color!r} is not a gene or an obs column of the query, nor one of {', '.join(BUILT_IN)}.")
    return values


def joined(query: Values, reference: Values | None, n_reference: int) -> Values:
    """The query's values and then the reference's, which are missing unless they are of the same kind."""
    if not isinstance(query, pd.Categorical):
        return np.concatenate([query, reference if isinstance(reference, np.ndarray) else np.full(n_reference, np.nan)])
    blank = pd.Categorical.from_codes(np.full(n_reference, -1), query.categories)
    others: pd.Categorical = reference if isinstance(reference, pd.Categorical) else blank
    names = query.categories.union(others.categories, sort=False)
    return pd.Categorical.from_codes(
        np.concatenate([side.set_categories(names).codes for side in (query, others)]), names
    )


def colors_of(fields: Fields, names: Iterable[str]) -> list[str]:
    """A type's name gets that type's colour, in whichever column it stands. Other names get colours of their own."""
    names, known = list(names), fields.finest.colors
    taken = set(known.values()) if known.keys() & names else set()
    spare = (color for color in type_colors(len(names) + len(taken)) if color not in taken)
    return [known.get(name) or next(spare) for name in names]


def in_tree_order(tree: Tree, names: Iterable[str]) -> list[str]:
    """Each parent before what is under it, then names from outside the tree, and Unknown last."""
    places = {name: place for place, name in enumerate(tree.order)} | {UNKNOWN: len(tree.names) + 1}
    return sorted(names, key=lambda name: places.get(name, len(tree.names)))


def value_range(values: np.ndarray) -> tuple[float, float]:
    """The ends of a colour scale: 0 to 1 for shares, and otherwise all but the few highest values."""
    finite = values[np.isfinite(values)].astype(float)
    if not len(finite) or 0 <= finite.min() <= finite.max() <= 1:
        return 0.0, 1.0
    low, above = finite.min(), finite[finite > finite.min()]
    return float(low), float(np.quantile(above, 0.99) if len(above) else low + 1)
