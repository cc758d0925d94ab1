"""How the names of several references would be joined."""

from typing import Any

import pandas as pd

from ..errors import InputError
from .job import Naming
from .references.given import References
from .references.sources import LabelMap
from .references.vocabulary import Hierarchy


def match_types(
    references: References,
    *,
    label_key: Any = None,
    hierarchy: Hierarchy = None,
    label_map: LabelMap = None,
    layer: str | None = None,
    scale: str | float | None = None,
) -> pd.DataFrame:
    """Show which types of several references are the same, and which are parts of another's.

    Names are joined by `label_map`, by their spelling, by the hierarchy and by the Cell Ontology. Where none of those
    says, the references label each other's cells. The arguments are those of `train`.

    Returns
    -------
    A row for each `reference` and `type`: the `name` that it gets, the `parent` that it is a part of if that is another
    reference's type, and what it was matched `by`. For a match by expression, `share` of its cells got that match.
    Edit `name` or `parent`, and pass the table as `label_map`. `pl.matches` draws it.
    """
    matches = Naming(label_key, hierarchy, label_map).read(references, {"layer": layer, "scale": scale}).matches
    if matches is None:
        raise InputError("There is nothing to match in one reference. Pass a list of two or more.")
    return matches
