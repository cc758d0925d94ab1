"""The note that marks cells as several samples that `read` joined."""

from collections.abc import Iterable
from typing import NamedTuple

from anndata import AnnData

from .sample_sheet import SAMPLE, condition_title

ENTRY = "celltransfer_study"


class Study(NamedTuple):
    """Its columns in `obs`, and what `read` warned of."""

    sample_key: str
    condition_key: str | None
    cautions: list[str]


def mark_as_study(adata: AnnData, sheet_titles: Iterable[str], cautions: list[str]) -> None:
    adata.uns[ENTRY] = {"samples": SAMPLE, "conditions": condition_title(sheet_titles), "cautions": "\n".join(cautions)}


def study_of(adata: AnnData) -> Study | None:
    """None for other cells, or once the column of samples is gone."""
    entry = adata.uns.get(ENTRY)
    if not isinstance(entry, dict):
        return None
    samples, conditions, cautions = (str(entry.get(part, "")) for part in ("samples", "conditions", "cautions"))
    if samples not in adata.obs.columns:
        return None
    return Study(samples, conditions if conditions and conditions in adata.obs.columns else None, cautions.splitlines())
