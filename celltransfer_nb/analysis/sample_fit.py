"""How well each sample of a study fits the reference."""

import pandas as pd
from anndata import AnnData

from ..io.study import study_of
from ..results.fields import Fields
from ..results.names import DEFAULT_KEY, DOUBLET, EMPTY, NOVEL, REASONS, UNSURE
from .composition import samples_of

LABELLED = "labelled"
OUTCOMES = (LABELLED, UNSURE, NOVEL, DOUBLET, EMPTY)
FAR_BELOW = 0.2  # of a sample's cells; well-matched donors differ by a few hundredths


def sample_fit(query: AnnData, sample_key: str | None = None, *, key: str = DEFAULT_KEY) -> pd.DataFrame:
    """How well each sample mapped to the reference. Corrections do not count here.

    Parameters
    ----------
    query
        An annotated query.
    sample_key
        The `obs` column of samples. By default the one that `read` made, or else the `batch_key` of `annotate`.
    key
        The `key_added` that `annotate` was given.

    Returns
    -------
    A row for each sample: its number of `cells`, their median number of matched `genes` and median `confidence`, the
    share that was `labelled` at the finest level, and a share for each reason why the rest were not. `note` is filled
    in for a sample of which under half was labelled, or far less than of the others.
    """
    fields, study = Fields(query, key), study_of(query)
    samples = samples_of(fields, sample_key or (study.sample_key if study else None))
    outcomes = pd.Categorical.from_codes(fields.rejections() + 1, [LABELLED, *REASONS])
    cells = pd.DataFrame({"genes": fields.n_genes, "confidence": fields.confidence})
    by_sample = cells.join(pd.get_dummies(outcomes)).groupby(samples, observed=True)
    table = by_sample[["genes", "confidence"]].median().join(by_sample[list(OUTCOMES)].mean())
    table.insert(0, "cells", by_sample.size())
    return table.assign(note=_notes(table)).set_axis(pd.Index(list(table.index), name="sample"))


def _notes(table: pd.DataFrame) -> pd.Series:
    is_poor = table[LABELLED] < max(0.5, table[LABELLED].median() - FAR_BELOW)
    causes = table[list(OUTCOMES[1:])].idxmax(axis=1)
    return ("mapped poorly; commonest reason: " + causes).where(is_poor, "")
