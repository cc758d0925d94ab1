"""What the methods achieve on generated data, through the public functions."""

import anndata as ad
import numpy as np
import pytest
import torch

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from tests import flaws
from tests.methods.outcomes import accuracy, label, unknown
from tests.simulate import TYPES, simulate


def with_ambient_markers(query, fold):
    """A planted batch shift towards the first type: its markers are higher in every cell."""
    query.X = query.X.multiply(np.where(np.arange(query.n_vars) < 20, fold, 1)).tocsr()
    return query


@pytest.mark.parametrize("method", METHODS)
def test_adaptation_recovers_a_planted_batch_shift(method):
    query = label(with_ambient_markers(simulate(400, fold=3, seed=2), 7), simulate(600, fold=3, seed=1), method=method)
    assert accuracy(query, "celltransfer_unadapted") < 0.8
    assert accuracy(query) > 0.95


def test_the_published_gan_alone_moves_the_query_onto_the_reference():
    reference = simulate(300, n_genes=100, fold=3, seed=1)
    query = with_ambient_markers(simulate(24, n_genes=100, fold=3, seed=2), 6)
    query = label(query, reference, method="jind", as_published=True, self_train=False)
    stored = query.uns["celltransfer"]["reference"]
    targets = np.array(
        [stored["embedding"][stored["type"] == kind].mean(0) for kind in query.obs["cell_type"].cat.codes]
    )
    before, after = (
        np.linalg.norm(query.obsm[key] - targets, axis=1).mean()
        for key in ("X_celltransfer_unadapted", "X_celltransfer")
    )
    assert after < 0.8 * before
    assert accuracy(query) > accuracy(query, "celltransfer_unadapted") + 0.1


@pytest.mark.parametrize("method", METHODS)
def test_a_sorted_query_is_not_spread_over_the_other_types(method):
    query = label(simulate(300, shares=[0, 0.95, 0.05, 0], batch=0.4, seed=2), simulate(500, seed=1), method=method)
    assert accuracy(query) > 0.99
    assert unknown(query).mean() < 0.12


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("flaw", ["depth", "ambient RNA", "profiles"])
def test_a_query_whose_types_are_less_distinct_than_the_reference_s_keeps_them_all(method, flaw):
    kinds = {"shares": [0.55, 0.25, 0.1, 0.1], "fold": 10}
    reference, query = simulate(600, depth=20_000, seed=1, **kinds), simulate(500, batch=0.3, seed=2, **kinds)
    query = flaws.with_ambient_rna(query, 0.6) if flaw == "ambient RNA" else flaws.shallow(query, 150)
    query = label(query, flaws.as_profiles(reference, 3) if flaw == "profiles" else reference, method=method)
    assert min(accuracy(query[query.obs["cell_type"] == name]) for name in TYPES) > 0.9


def test_a_model_of_all_genes_labels_a_panel_and_draws_it_on_the_same_map():
    reference = simulate(600, n_genes=4000, depth=8000, seed=1)
    panel = simulate(300, n_genes=4000, depth=8000, batch=0.3, seed=2)[:, np.r_[0:80:4, 3000:3100]].copy()
    with pytest.warns(ct.InputWarning):
        query = label(panel, ct.train(reference, label_key="cell_type", progress=False))
    assert accuracy(query, "celltransfer") > 0.97
    stored = query.uns["celltransfer"]["reference"]
    centres = np.array([stored["embedding"][stored["type"] == kind].mean(0) for kind in range(4)])
    nearest = ((query.obsm["X_celltransfer"][:, None] - centres) ** 2).sum(2).argmin(1)
    assert (nearest == query.obs["cell_type"].cat.codes).mean() > 0.97


@pytest.mark.parametrize("annotator", ["knn", "forest", "svm", "mean"])
def test_each_annotator_labels_well(pair, annotator):
    assert accuracy(label(pair[1], pair[0], method="tripletcell", annotator=annotator)) > 0.98


def test_published_tripletcell_rejects_by_the_vote_alone(pair):
    query = label(pair[1], pair[0], method="tripletcell", as_published=True)
    assert accuracy(query) > 0.98
    assert (query.obs["celltransfer_best"] == query.obs["celltransfer_unadapted"]).all()
    np.testing.assert_allclose(query.uns["celltransfer"]["thresholds"]["confidence"], 0.6)


def test_a_rare_type_is_not_swallowed():
    reference = simulate(800, shares=[0.45, 0.45, 0.09, 0.01], fold=3, seed=1)
    query = label(simulate(800, shares=[0.45, 0.45, 0.08, 0.02], fold=3, batch=0.3, seed=2), reference)
    assert accuracy(query[query.obs["cell_type"] == TYPES[3]]) > 0.9


@pytest.mark.parametrize(("method", "n_types", "least"), [("consensus", 400, 0.6), ("jind", 60, 0.95)])
def test_many_small_types_stay_apart(method, n_types, least):
    kinds = {"n_genes": 20 * n_types + 200, "types": [f"t{n}" for n in range(n_types)], "fold": 10, "depth": 3000}
    query = label(
        simulate(7 * n_types, batch=0.3, seed=2, **kinds), simulate(10 * n_types, seed=1, **kinds), method=method
    )
    assert accuracy(query) > least


def test_confidence_does_not_thin_out_with_the_number_of_types():
    kinds = {"n_genes": 2600, "types": [f"t{n}" for n in range(120)], "fold": 20, "depth": 3000}
    query = label(simulate(2400, batch=0.3, seed=2, **kinds), simulate(2400, seed=1, **kinds))
    assert accuracy(query, "celltransfer") > 0.95


def test_scaled_values_on_all_genes_are_read_on_the_informative_ones(pair):
    rare = np.random.default_rng(0).poisson(0.01, (700, 6000))
    both = ad.concat(pair)
    values = np.hstack([np.log1p(both.X.toarray()), rare])
    both = ad.AnnData((values - values.mean(0)) / (values.std(0) + 1e-9), obs=both.obs)
    both.var_names = [f"GENE{index}" for index in range(both.n_vars)]
    assert accuracy(label(both[400:].copy(), both[:400].copy())) > 0.98


def test_a_handful_of_cells_is_not_adapted_to(pair):
    query = label(pair[1][:5].copy(), pair[0])
    np.testing.assert_array_equal(query.obsm["X_celltransfer"], query.obsm["X_celltransfer_unadapted"])


def test_batch_key_evens_out_a_batch_that_differs_from_the_rest():
    parts = {"usual": simulate(500, fold=2.5, seed=2), "odd": with_ambient_markers(simulate(200, fold=2.5, seed=3), 6)}
    query, reference = ad.concat(parts, label="run"), simulate(600, fold=2.5, seed=1)
    plain, evened = label(query, reference), label(query, reference, batch_key="run")
    assert accuracy(plain) < 0.85 < 0.95 < accuracy(evened)
    assert (evened.obs["celltransfer_unadapted"] == plain.obs["celltransfer_unadapted"]).all()


@pytest.mark.parametrize("method", METHODS)
def test_important_genes_are_the_planted_markers(pair, method):
    genes = label(pair[1], pair[0], method=method).uns["celltransfer"]["genes"]
    owners = np.vectorize(lambda name: int(name.removeprefix("GENE")) // 20)(genes)
    assert (owners == np.arange(4)[:, None]).all()


@pytest.mark.parametrize("method", METHODS)
def test_adapting_leaves_the_model_untouched(pair, method):
    model = ct.train(pair[0], label_key="cell_type", method=method, progress=False)
    before = {name: tensor.clone() for name, tensor in model.scorer.state.items()}
    ct.annotate(pair[1], model, progress=False)
    torch.testing.assert_close(dict(model.scorer.state), before, atol=0, rtol=0)


def test_the_demo_across_species():
    reference, query = ct.datasets.demo()
    overall = ct.evaluate(label(query, reference), "cell_type").loc["overall"]
    assert overall["raw"] > 0.95
    assert overall["rejected"] < 0.12
