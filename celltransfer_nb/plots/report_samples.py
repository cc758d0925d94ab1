"""The report's tables about a study: how well each sample mapped, and how the conditions differ."""

from typing import Any

import pandas as pd

from ..analysis.conditions import compare_composition
from ..analysis.sample_fit import sample_fit
from ..errors import InputError
from ..prepare.groups import read_groups
from ..results.fields import Fields


def sample_tables(fields: Fields, sample_key: str | None, condition_key: str | None) -> dict[str, Any]:
    """The page's variables. Conditions that cannot be tested give the reason instead."""
    if sample_key is None:
        if condition_key is not None:
            raise InputError("Conditions are compared over samples. Pass sample_key too (--sample-key).")
        return {}
    query, samples = fields.query, sample_fit(fields.query, sample_key, key=fields.key)
    if condition_key is None:
        return {"samples": samples.reset_index().to_dict("records")}
    cells = pd.DataFrame({"sample": read_groups(query, sample_key), "condition": read_groups(query, condition_key)})
    conditions = cells.dropna().drop_duplicates().astype(str).groupby("sample")["condition"].agg(", ".join)
    samples["condition"] = conditions.reindex(samples.index, fill_value="")
    tables = {"samples": samples.reset_index().to_dict("records"), "condition_key": condition_key}
    try:
        tests = compare_composition(query, sample_key, condition_key, level=fields.level, key=fields.key)
    except InputError as error:
        return tables | {"not_tested": str(error)}
    names = [title.removeprefix("share_") for title in tests if title.startswith("share_")]
    return tables | {"tests": tests.to_dict("index"), "conditions": names}
