"""The colours that a reference's file gives its types."""

import re

import numpy as np
import pandas as pd
from anndata import AnnData

from .groups import read_column
from .label_columns import ID_SUFFIX
from .lazy import loaded


def own_colors(reference: AnnData, key: str, types: pd.Categorical) -> list[str] | None:
    """Each type's colour, as hex. scanpy stores them for a column of names, and CELLxGENE for its column of ids."""
    for column in (key, f"{key}{ID_SUFFIX}", str(key).removesuffix(ID_SUFFIX)):
        if column in reference.obs.columns and (colors := _colors_in(reference, column, types)):
            return colors
    return None


def _colors_in(reference: AnnData, column: str, types: pd.Categorical) -> list[str] | None:
    given = loaded(reference.uns.get(f"{column}_colors"))
    if given is None or np.ndim(given) == 0:
        return None
    groups = pd.Categorical(read_column(reference, column, "reference"))
    if len(given) < len(groups.categories):
        return None
    pairs = pd.DataFrame({"type": types.codes, "group": groups.codes})[(types.codes >= 0) & (groups.codes >= 0)]
    commonest = pairs.value_counts().reset_index().drop_duplicates("type").sort_values("type")["group"]
    if commonest.nunique() < len(types.categories):  # a type with no colour, or with another's
        return None
    return _as_hex(np.asarray(given)[commonest].tolist())


def _as_hex(colors: list) -> list[str] | None:
    if all(re.fullmatch("#[0-9a-fA-F]{6}", str(color)) for color in colors):
        return colors
    from matplotlib.colors import is_color_like, to_hex

    return [to_hex(color) for color in colors] if all(map(is_color_like, colors)) else None
