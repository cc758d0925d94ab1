import numpy as np
import pandas as pd
import pytest
from scipy import stats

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


def test_a_cluster_gets_its_commonest_label_with_its_purity_and_unknown_share(annotated):
    annotated.obs["cluster"] = ["mixed"] * 10 + ["pure"] * 5 + [None] * (annotated.n_obs - 15)
    for cells, label in [(range(6), "beta"), (range(6, 9), "alpha"), ([9], "Unknown"), (range(10, 15), "new")]:
        ct.relabel(annotated, list(cells), label)
    table = ct.cluster_labels(annotated, "cluster")
    assert table.loc["mixed"].tolist() == [10, "beta", 0.6, 0.1, "alpha", 0.3]
    assert table.loc["pure"].dropna().tolist() == [5, "new", 1, 0, 0]
    with pytest.raises(ct.InputError, match="column of clusters"):
        ct.cluster_labels(annotated)


def study(annotated, counts):
    """Six samples, three of each condition, with these numbers of cells under each label."""
    cells = pd.DataFrame(counts).stack().loc[lambda sizes: sizes.index.repeat(sizes)].index
    query = annotated[np.arange(len(cells)) % annotated.n_obs].copy()
    query.obs_names = [f"cell {number}" for number in range(len(cells))]
    query.obs["sample"] = cells.get_level_values(0)
    query.obs["condition"] = np.where(query.obs["sample"] < 3, "control", "treated")
    for label in counts:
        ct.relabel(query, np.asarray(cells.get_level_values(1) == label), label)
    return query


@pytest.mark.filterwarnings("ignore:Observation names")
def test_conditions_are_compared_over_samples(annotated):
    counts = {
        "alpha": [100, 130, 80, 300, 340, 270],
        "beta": [400, 150, 600, 210, 420, 90],  # thousands of cells, but samples that disagree
        "ductal": [200, 420, 20, 189, 39, 339],
        "rare": [0, 0, 0, 1, 1, 1],
    }
    query = study(annotated, counts)
    table = ct.compare_composition(query, "sample", "condition")
    assert table.index[table["significant"]].tolist() == ["alpha"]
    shares = pd.DataFrame(counts).pipe(lambda sizes: sizes["alpha"] / sizes.sum(axis=1))
    angles = np.arcsin(np.sqrt(shares))
    assert table.loc["alpha", "p_value"] == pytest.approx(stats.f_oneway(angles[:3], angles[3:]).pvalue)
    assert table.loc["alpha", "share_treated"] == pytest.approx(shares[3:].mean())
    with pytest.raises(ct.InputError, match="two or more samples"):
        ct.compare_composition(query[query.obs["sample"] > 1], "sample", "condition")
    with pytest.raises(ct.InputError, match="several conditions"):
        ct.compare_composition(query, "donor", "condition")
