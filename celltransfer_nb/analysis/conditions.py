"""Whether a type's share differs between conditions."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError
from ..prepare.groups import read_groups
from ..prepare.notes import some
from ..results.names import DEFAULT_KEY
from .composition import composition

FALSE_DISCOVERY_RATE = 0.05


def compare_composition(
    query: AnnData, sample_key: str, condition_key: str, *, level: str | None = None, key: str = DEFAULT_KEY
) -> pd.DataFrame:
    """Test whether each label's share differs between conditions. The samples are the replicates, not the cells.

    The test is an analysis of variance on the arcsine square root of each sample's share, corrected by Benjamini and
    Hochberg's method. Samples are taken to be independent, so it does not use any pairing by donor.

    Parameters
    ----------
    query
        An annotated query.
    sample_key, condition_key
        The `obs` columns of samples and of their conditions. Each condition needs at least two samples.
    level, key
        As for `composition`.

    Returns
    -------
    A row for each label that has cells: its mean share in each condition, in columns such as `share_treated`, and
    its `p_value`, `adjusted_p_value` and whether that is `significant` at 0.05.
    """
    from scipy import stats

    conditions = _condition_of_samples(query, sample_key, condition_key)
    counts = composition(query, sample_key, counts=True, level=level, key=key).loc[conditions.index]
    counts = counts.loc[:, counts.any()]
    n_cells = counts.sum(axis=1)
    shares = counts.div(n_cells, axis=0)
    angles = np.arcsin(np.sqrt(shares))
    fitted = angles.groupby(conditions).transform("mean")
    n_between, n_within = conditions.nunique() - 1, len(conditions) - conditions.nunique()
    between = ((fitted - angles.mean()) ** 2).sum() / n_between
    within = ((angles - fitted) ** 2).sum() / n_within
    # Samples that happen to agree, as for a rare type, are still no surer than counting their cells can make them.
    within = within.clip(lower=(1 / (4 * n_cells)).mean())
    p_values = stats.f.sf(between / within, n_between, n_within)
    adjusted = stats.false_discovery_control(p_values)
    table = shares.groupby(conditions, sort=False).mean().T.add_prefix("share_").rename_axis(columns=None)
    return table.assign(p_value=p_values, adjusted_p_value=adjusted, significant=adjusted < FALSE_DISCOVERY_RATE)


def _condition_of_samples(query: AnnData, sample_key: str, condition_key: str) -> pd.Series:
    """Samples with no condition are left out."""
    cells = pd.DataFrame({"sample": read_groups(query, sample_key), "condition": read_groups(query, condition_key)})
    pairs = cells.dropna().drop_duplicates().sort_values("condition", kind="stable").astype(str)
    conditions = pairs.set_index("sample")["condition"]
    if conditions.index.has_duplicates:
        raise InputError(
            f"The sample {conditions.index[conditions.index.duplicated()][0]!r} has cells of several conditions. "
            f"Make a column that joins {sample_key!r} and {condition_key!r}, and pass that as sample_key."
        )
    sizes = conditions.value_counts()
    if len(sizes) < 2 or sizes.min() < 2:
        found = some(f"{name} ({size})" for name, size in sizes.items())
        raise InputError(
            f"A test needs two or more conditions, each with two or more samples, and {condition_key!r} has {found}. "
            "ct.composition gives the shares without a test."
        )
    return conditions
