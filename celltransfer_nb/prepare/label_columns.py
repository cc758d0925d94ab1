"""Which columns of obs could hold cell types."""

import difflib
import re

import numpy as np
import pandas as pd
from anndata import AnnData

from .lazy import in_memory, x_of
from .matrix.rows import Rows
from .notes import some

MAX_TYPES = 1000
THIN_TYPE = 10
PROFILE_GENES = 3000
PANEL_PROFILES = 200  # on a short list of genes, cells express most of them too, but there are more cells
ID_SUFFIX = "_ontology_term_id"  # CELLxGENE's, on the column of ids beside each column of names
_ONTOLOGY_ID = r"CL[:_]\d{7}"
_SAMPLES = r"donor|patient|subject|individual|sample|batch|replicate|library|orig.ident|animal|mouse.?id"
_LIKELY = (r"cell.?type|annot|label|cell.?ontology.?class", r"type|ident|class|cluster|leiden|louvain")


def likely_label_columns(adata: AnnData) -> list[str]:
    """The columns of obs that could hold cell types, the likeliest first."""
    obs = in_memory(adata.obs)
    limit = MAX_TYPES if len(obs) < 2 * MAX_TYPES and holds_profiles(adata) else min(MAX_TYPES, max(20, len(obs) // 2))
    keys = [key for key, values in obs.items() if _could_group(values) and 2 <= values.nunique() <= limit]
    results = result_keys(obs)
    return sorted(keys, key=lambda key: (_result_rank(str(key), obs, results), _rank(str(key), obs[key], results)))


def result_keys(obs: pd.DataFrame) -> list[str]:
    """The columns of labels that `annotate` wrote."""
    return [title for title in obs if f"{title}_best" in obs and f"{title}_confidence" in obs]


def _result_rank(title: str, obs: pd.DataFrame, results: list[str]) -> int:
    """Labels that a person has corrected come first, and the guesses and reasons beside them last."""
    if title in results:
        return -1 if f"{title}_manual" in obs and obs[f"{title}_manual"].notna().any() else 0
    return int(title.startswith(tuple(f"{key}_" for key in results)))


def _rank(title: str, values: pd.Series, results: list[str]) -> tuple[bool, ...]:
    """Low for a title that sounds like cell types. Ontology ids come after the names that they stand for."""
    sure, possible = (bool(re.search(words, title, re.IGNORECASE)) for words in _LIKELY)
    are_ids = values.head(100).astype(str).str.fullmatch(_ONTOLOGY_ID).mean() > 0.5
    return not sure, title.endswith(ID_SUFFIX) or bool(are_ids), title not in results, not possible


def names_samples(key: str, names: list[str]) -> bool:
    """Whether a column's title, or all of its values, sound like donors or runs."""
    titled = re.search(_SAMPLES, key, re.IGNORECASE) and not re.search(_LIKELY[0], key, re.IGNORECASE)
    return bool(titled) or all(re.match(rf"({_SAMPLES})\W*_?\w{{1,3}}$", name, re.IGNORECASE) for name in names)


def suggest_columns(adata: AnnData, key: str | None) -> str:
    close = difflib.get_close_matches(str(key), [str(name) for name in adata.obs.columns], 2, 0.75)
    likely = [name for name in dict.fromkeys([*close, *likely_label_columns(adata)]) if name != key]
    return f"Likely columns: {some(likely, 8)}." if likely else "No other column of obs looks like labels or groups."


def holds_profiles(adata: AnnData) -> bool:
    """Whether the rows can be bulk samples or types' means, which express far more of the genes than cells do."""
    matrix = x_of(adata)
    if matrix is None or not adata.n_vars or adata.n_obs > THIN_TYPE * MAX_TYPES:
        return False
    rows = Rows(matrix.to_numpy() if isinstance(matrix, pd.DataFrame) else matrix)
    n_genes = np.median((rows.sample > 0).sum(1))
    return bool(n_genes >= PROFILE_GENES or (adata.n_obs <= PANEL_PROFILES and n_genes >= adata.n_vars / 2))


def _could_group(values: pd.Series) -> bool:
    return not pd.api.types.is_float_dtype(values) or bool((values.dropna() % 1 == 0).all())
