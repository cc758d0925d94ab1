import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct


def test_shares_and_the_unknown_rate_of_each_sample(annotated):
    ct.set_threshold(annotated, novelty=float(annotated.obs["celltransfer_novelty"].quantile(0.8)))
    expected = pd.crosstab(annotated.obs["donor"], annotated.obs["celltransfer"], normalize="index")
    table = ct.composition(annotated, "donor")
    np.testing.assert_allclose(table[expected.columns.astype(str)], expected)
    assert table.columns[-1] == "Unknown"
    assert table["Unknown"].sum() > 0


def test_corrections_count_and_cells_with_no_sample_do_not(annotated):
    ct.relabel(annotated, np.arange(10), "new")
    annotated.obs["sample"] = [None] * 3 + [7] * (annotated.n_obs - 3)
    assert ct.composition(annotated, "sample", counts=True).loc["7", "new"] == 7
    assert ct.composition(annotated, counts=True).loc["all cells"].sum() == annotated.n_obs


def test_a_wrong_column_names_likely_ones(annotated):
    with pytest.raises(ct.InputError, match="donor"):
        ct.composition(annotated, "donors")
