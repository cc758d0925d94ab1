import anndata as ad
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats

import celltransfer_nb as ct
from celltransfer_nb.analysis import gene_tests
from tests.simulate import simulate

pytestmark = pytest.mark.filterwarnings("error")
ALPHA, BETA = ({f"GENE{index}" for index in range(start, start + 20)} for start in (0, 20))


@pytest.fixture(scope="module")
def cells():
    return simulate(400)


@given(arrays(np.float32, (12, 7), elements=st.sampled_from([-2.5, -1, 0, 0, 0, 0.5, 1, 9])), st.integers(1, 11))
def test_rank_sums_are_scipys_with_ties_zeros_and_negative_values(values, size):
    z, p = gene_tests.TwoPartTest(sparse.csc_array(values))(np.arange(12) < size)
    np.testing.assert_allclose(z, stats.ranksums(values[:size], values[size:]).statistic, atol=1e-5)
    assert ((p > 0) & (p <= 1)).all()


def test_ranking_in_parts_changes_nothing(cells, monkeypatch):
    whole = ct.differential(cells, np.arange(50))
    monkeypatch.setattr(gene_tests, "VALUES_PER_SORT", 5000)
    assert ct.differential(cells, np.arange(50)).equals(whole)


def test_the_p_value_joins_scipys_tests_of_detection_and_of_level():
    values = np.random.default_rng(0).poisson(0.8, (60, 5)) * np.random.default_rng(1).random((60, 5), np.float32)
    p = gene_tests.TwoPartTest(sparse.csc_array(values))(np.arange(60) < 25)[1]
    for gene, (a, b) in enumerate(zip(values[:25].T, values[25:].T, strict=True)):
        table = [[np.count_nonzero(side), np.count_nonzero(side == 0)] for side in (a, b)]
        detection = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        assert p[gene] == pytest.approx(stats.chi2.sf(detection + stats.ranksums(a[a > 0], b[b > 0])[0] ** 2, 2))


def test_planted_genes_come_first_with_their_direction_and_size(cells):
    table = ct.differential(cells, "alpha", "beta", groupby="cell_type")
    top = table.head(40)
    assert set(top.query("score > 0")["gene"]) == ALPHA
    assert set(top.query("score < 0")["gene"]) == BETA
    assert top["significant"].all()
    assert 2 < top["log2_fold_change"].abs().median() < 4.5
    assert "exploratory" in table.attrs["note"]
    assert len(table.attrs["random_splits"]) == 20
    assert max(table.attrs["random_splits"]) <= 2


def test_every_way_to_give_a_group_agrees(annotated):
    mask = annotated.obs["celltransfer"] == "Gamma/PP"
    forms = [mask, mask.astype("boolean"), np.flatnonzero(mask)[::-1].tolist(), annotated.obs_names[mask], "Gamma/PP"]
    tables = [ct.differential(annotated, form, n_splits=0) for form in forms]
    assert all(table.equals(tables[0]) for table in tables)
    assert ct.differential(annotated, mask, ~mask, n_splits=0).equals(tables[0])


def test_clusters_that_are_numbers_are_names_with_groupby(cells):
    numbered = cells.copy()
    numbered.obs["cluster"] = numbered.obs["cell_type"].cat.codes
    assert set(ct.differential(numbered, 1, [0, 2], groupby="cluster").query("score > 0")["gene"][:20]) == BETA


def test_small_random_groups_of_real_sparse_cells_find_nothing():
    human, _ = ct.datasets.demo()
    ductal = np.flatnonzero(human.obs["cell_type"] == "ductal")
    for size in (3, 8, 40):
        splits = ct.differential(human, ductal[:size], ductal[size:], n_splits=40).attrs["random_splits"]
        assert np.mean(np.array(splits) > 0) <= 0.1


def test_a_gene_that_only_a_few_cells_have_is_found(cells):
    marked = cells.copy()
    values = marked.X.toarray()
    values[:, 300] = 5 * (np.arange(400) < 4)
    marked.X = values
    table = ct.differential(marked, np.arange(6))
    assert table.loc[0, ["gene", "significant"]].tolist() == ["GENE300", True]
    assert "too small" in table.attrs["note"]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (([0, 1],), "too small to test"),
        (([],), "too small to test"),
        ((np.arange(400),), "too small to test"),
        ((np.arange(9), np.arange(5, 20)), "4 cells are in both"),
        (([1, 2, 400],), "between 0 and 399"),
        ((np.ones(7, bool),), "mask has 7"),
        (("alpha",), "groupby"),
    ],
)
def test_bad_groups_are_explained(cells, groups, message):
    with pytest.raises(ct.InputError, match=message):
        ct.differential(cells, *groups)


def donors(n_donors, seed):
    """Donors that differ from each other in every gene."""
    rng, parts = np.random.default_rng(seed), {}
    for donor in range(n_donors):
        parts[f"d{donor}"] = part = simulate(120, seed=donor + 100 * seed)
        part.X = sparse.csr_matrix(rng.poisson(part.X.toarray() * rng.lognormal(0, 0.4, part.n_vars)).astype("f4"))
    return ad.concat(parts, label="sample")


def test_samples_do_not_take_donor_differences_for_findings():
    cohort = donors(6, seed=1)
    first_three = cohort.obs["sample"].isin(["d0", "d1", "d2"])
    assert ct.differential(cohort, first_three, n_splits=0)["significant"].sum() > 100
    by_sample = ct.differential(cohort, first_three, sample_key="sample")
    assert by_sample["significant"].sum() <= 1
    assert 0.02 < (by_sample["p_value"] < 0.05).mean() < 0.08
    assert "3 against 3 samples" in by_sample.attrs["note"]


def test_a_study_is_tested_by_sample_unasked_where_each_group_has_two():
    cohort = donors(6, seed=1)
    study = ct.read([cohort[cohort.obs["sample"] == name] for name in cohort.obs["sample"].unique()])
    first_three, first = (study.obs["sample"].cat.codes < n for n in (3, 1))
    assert ct.differential(study, first_three)["significant"].sum() <= 1
    assert ct.differential(study, first_three, sample_key=False)["significant"].sum() > 100
    assert "exploratory" in ct.differential(study, first).attrs["note"]


def test_samples_with_both_groups_are_paired():
    table = ct.differential(donors(3, seed=2), "alpha", "beta", groupby="cell_type", sample_key="sample")
    assert set(table.head(40).query("significant")["gene"]) == ALPHA | BETA
    assert "in pairs" in table.attrs["note"]


def test_one_sample_a_side_is_too_few(cells):
    with pytest.raises(ct.InputError, match="1 and 1 samples"):
        ct.differential(cells, "a", "b", groupby="donor", sample_key="donor")


def test_scaled_values_have_no_fold_change(cells):
    logged = np.log1p(cells.X.toarray())
    scaled = ad.AnnData((logged - logged.mean(0)) / logged.std(0), cells.obs, cells.var)
    table = ct.differential(scaled, "alpha", groupby="cell_type")
    assert set(table["gene"][:20]) == ALPHA
    assert table["log2_fold_change"].isna().all()


def test_a_backed_file_and_a_sample_of_cells_give_the_same_genes(cells, tmp_path):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    table = ct.differential(
        ad.read_h5ad(tmp_path / "cells.h5ad", backed="r"), "beta", groupby="cell_type", max_cells=90
    )
    assert set(table["gene"][:20]) == BETA
    assert "At most 90" in table.attrs["note"]


def test_a_group_is_found_by_how_its_name_looks(annotated):
    annotated.obs["spaced"] = annotated.obs["cell_type"].cat.rename_categories({"beta": "beta "})
    assert ct.differential(annotated, "beta", groupby="spaced").equals(
        ct.differential(annotated, "beta", groupby="cell_type")
    )
    spaced, plain = (
        ct.mistaken_cells(annotated, key, actual="beta", called="alpha") for key in ("spaced", "cell_type")
    )
    assert spaced.evidence == plain.evidence
