"""The note that marks cells as several samples that `read` joined."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from anndata import AnnData

from .sample_sheet import SAMPLE

ENTRY = "celltransfer_study"
_CONDITION_TITLES = ("condition", "treatment", "group", "genotype", "disease", "status")  # the likeliest first


class Study(NamedTuple):
    """Its columns in `obs`."""

    sample_key: str
    condition_key: str | None


def mark_as_study(adata: AnnData, sheet_titles: Iterable[str]) -> None:
    titles = {re.sub(r"s$", "", title.lower()): title for title in sheet_titles}
    conditions = [titles[word] for word in _CONDITION_TITLES if word in titles]
    adata.uns[ENTRY] = {"samples": SAMPLE} | ({"conditions": conditions[0]} if conditions else {})


def study_of(adata: AnnData) -> Study | None:
    """None for other cells, or once the column of samples is gone."""
    entry = adata.uns.get(ENTRY)
    if not isinstance(entry, dict):
        return None
    samples, conditions = (str(entry.get(part)) for part in ("samples", "conditions"))
    columns = adata.obs.columns
    return Study(samples, conditions if conditions in columns else None) if samples in columns else None
