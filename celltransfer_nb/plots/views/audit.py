"""What a reference's own cells are taken for."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...palette import type_colors
from ..spec import Spec
from .confusion import count_table, matrix

if TYPE_CHECKING:
    from ...analysis.audit import Audit


def audit(result: "Audit") -> Spec:
    """The reference's labels (rows) against what its cells look like when held out (columns), from `ct.audit`.

    A square off the diagonal shows types that overlap, or cells with a wrong label.
    """
    cells = result.cells.dropna(subset="looks_like")
    given, seen = (pd.Categorical(cells[name], cells["looks_like"].cat.categories) for name in ("label", "looks_like"))
    names = list(given.categories)
    table = count_table(given, seen, np.zeros(len(cells), bool))
    colors = dict(zip(names, result.colors or type_colors(len(names)), strict=True))
    chart = matrix(table, names, colors, title="Label", width=(30 if len(names) <= 20 else 13) * len(names))
    return chart | {"title": "What each label's cells look like"}
