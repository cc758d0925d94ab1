"""Which generated cells are Unknown, and why."""

import anndata as ad
import numpy as np
import pytest

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from tests import flaws
from tests.methods.outcomes import accuracy, label, notes, of_type, unknown
from tests.simulate import TYPES, simulate


@pytest.mark.parametrize("method", METHODS)
def test_no_cell_of_a_clean_query_is_unknown_to_fill_a_quota(pair, method):
    query = label(pair[1], pair[0], method=method)
    assert accuracy(query) == 1
    assert unknown(query).mean() < 0.005


def test_confidence_is_the_chance_of_being_right_and_the_line_follows_it():
    query = label(simulate(2000, fold=1.35, seed=2), simulate(1500, fold=1.35, seed=1))
    confidence, unsure = (
        query.obs["celltransfer_confidence"],
        query.obs["celltransfer_reason"] == "unsure between types",
    )
    assert 0.6 < accuracy(query) < 0.95
    assert confidence.mean() == pytest.approx(accuracy(query), abs=0.08)
    assert confidence[unsure].max() < 0.58 <= confidence[~unknown(query)].min()


@pytest.mark.parametrize("method", METHODS)
def test_an_outlier_fraction_rejects_about_that_share_of_cells_like_the_reference_s(method):
    query = label(simulate(1500, fold=1.7, seed=2), simulate(2500, fold=1.7, seed=1), method=method, adapt=False)
    for fraction in (0.05, 0.2):
        ct.set_threshold(query, fraction)
        assert 0.6 * fraction < unknown(query).mean() < 1.6 * fraction


def test_a_sorted_population_halfway_to_an_absent_type_is_unsure_until_that_type_is_there():
    reference = simulate(600, fold=3, seed=1)
    halfway = np.r_[np.full(20, 3), np.full(20, 0.9), np.ones(560)]
    alone, together = (simulate(300, fold=3, shares=[share, 1 - share, 0, 0], batch=0.3, seed=2) for share in (0, 0.5))
    for query in (alone, together):
        query.X = query.X.multiply(halfway).tocsr()
    with pytest.warns(ct.InputWarning, match="300 cells could be ('alpha' or 'beta'|'beta' or 'alpha')"):
        alone = label(alone, reference)
    together = label(together, reference)
    assert (alone.obs["celltransfer_reason"] == "unsure between types").all()
    assert (alone.obsm["celltransfer_set"] == [True, True, False, False]).all()
    assert (len(notes(alone, "populations")), notes(together, "populations")) == (1, [])
    assert accuracy(together, "celltransfer") > 0.95


@pytest.mark.parametrize("saved", [False, True])
def test_genes_that_mark_no_type_give_no_labels(saved):
    reference, query = simulate(500, seed=1), simulate(300, batch=0.3, seed=2)[:, 100:].copy()
    with pytest.warns(ct.InputWarning, match="hardly tell|lacks genes that mark"):
        query = label(query, ct.train(reference, label_key="cell_type", progress=False) if saved else reference)
    ct.set_threshold(query, novelty=1)
    assert unknown(query).mean() > 0.95
    ct.set_threshold(query, 0)
    assert not unknown(query).any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("share", [0.04, 0.3, 0.85])
def test_a_type_that_the_reference_lacks_is_unknown(method, share):
    query = simulate(600, shares=[(1 - share) / 3] * 3 + [share], batch=0.3, seed=2)
    query = label(query, simulate(500, types=TYPES[:3], seed=1), method=method)
    assert (of_type(query, TYPES[3]).obs["celltransfer_reason"] == "unlike the reference").mean() > 0.8
    assert (of_type(query, *TYPES[:3]).obs["celltransfer_novelty"] > 0.5).mean() < 0.03


def test_a_response_that_all_types_share_is_not_a_novel_type():
    treated = simulate(400, seed=3)
    treated.X = treated.X.multiply(np.where(np.arange(treated.n_vars) >= 570, 12, 1)).tocsr()
    query = label(ad.concat([simulate(400, seed=2), treated]), simulate(500, seed=1))
    assert (query.obs["celltransfer_novelty"] > 0.5).mean() < 0.03


def test_repeating_every_cell_changes_no_answer():
    reference, once = simulate(500, fold=1.6, seed=1), simulate(200, fold=1.6, batch=0.3, seed=2)
    once, repeated = label(once, reference), label(ad.concat([once] * 12, index_unique="-"), reference)
    assert list(repeated.obs["celltransfer"]) == 12 * list(once.obs["celltransfer"])


@pytest.mark.parametrize("method", METHODS)
def test_droplets_of_ambient_rna_are_unknown_with_that_reason(method):
    cells = simulate(300, fold=20, batch=0.3, seed=2)
    query = label(flaws.with_empty_droplets(cells, 250), simulate(400, fold=20, seed=1), method=method)
    assert (of_type(query, "empty").obs["celltransfer_reason"] == "too few counts").mean() > 0.95
    assert accuracy(query[:300], "celltransfer") > 0.98


def test_shallow_cells_beside_deep_ones_are_not_empty():
    parts = [simulate(300, fold=20, seed=2), simulate(300, fold=20, depth=100, seed=3)]
    assert accuracy(label(ad.concat(parts), simulate(400, fold=20, seed=1)), "celltransfer") > 0.97


@pytest.mark.parametrize("method", METHODS)
def test_doublets_are_unknown_and_name_their_types(method):
    shape = {"n_genes": 3000, "fold": 30, "depth": 1500}
    query, parents = flaws.with_doublets(simulate(800, batch=0.3, seed=2, **shape), 30)
    query = label(query, simulate(400, seed=1, **shape), method=method)
    doublets, expected = query[800:], [" + ".join(sorted(pair, key=TYPES.index)) for pair in parents]
    assert (doublets.obs["celltransfer_doublet_of"].to_numpy(str) == expected).mean() > 0.8
    assert (doublets.obs["celltransfer_reason"] == "likely doublet").mean() > 0.8
    assert (doublets.obsm["celltransfer_set"].sum(1) == 2).mean() > 0.8
    assert query[:800].obs["celltransfer_doublet_of"].isna().all()
