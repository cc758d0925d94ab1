import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from celltransfer_nb.results.columns import Columns
from celltransfer_nb.transfer.labelling import labeller, sampling
from celltransfer_nb.transfer.models import training
from tests.simulate import TYPES, simulate

QUIET = {"label_key": "cell_type", "progress": False}


def unknown(query):
    return (query.obs["celltransfer"] == "Unknown").to_numpy()


@pytest.mark.parametrize("method", METHODS)
def test_the_fields_are_whole_and_agree(pair, method):
    reference, query = pair
    counts, columns = query.X.copy(), list(reference.obs)
    assert ct.annotate(query, reference, method=method, **QUIET) is None
    obs, proba, types = query.obs, query.obsm["celltransfer_proba"], query.uns["celltransfer"]["types"]
    assert list(types) == list(TYPES)
    np.testing.assert_allclose(proba.sum(1), 1, atol=1e-4)
    np.testing.assert_allclose(proba.max(1), obs["celltransfer_confidence"], atol=1e-6)
    assert (types[proba.argmax(1)] == obs["celltransfer_best"]).all()
    assert (unknown(query) == obs["celltransfer_reason"].notna()).all()
    assert (unknown(query) | (obs["celltransfer"].to_numpy(str) == obs["celltransfer_best"].to_numpy(str))).all()
    assert obs["celltransfer_novelty"].between(0, 1).all()
    assert 2 <= query.obsm["X_celltransfer"].shape[1] <= 64
    assert (counts != query.X).nnz == 0
    assert list(reference.obs) == columns


def test_copy_and_return_model(pair):
    reference, query = pair
    annotated, model = ct.annotate(query, reference, copy=True, return_model=True, key_added="mine", **QUIET)
    assert "mine" in annotated.obs
    assert "mine" not in query.obs
    assert model.types == list(TYPES)


@pytest.mark.filterwarnings("ignore::UserWarning")  # zarr's notices about its next format
@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_fields_survive_a_file_a_subset_and_a_sort(annotated, tmp_path, form):
    rows = np.flatnonzero(annotated.obs["celltransfer_best"] != "alpha")[::-1]
    getattr(annotated[rows].copy(), f"write_{form}")(tmp_path / "query")
    reopened = getattr(ad, f"read_{form}")(tmp_path / "query")
    for query in (annotated, reopened):
        ct.set_threshold(query, {"Gamma/PP": 0.6})
    assert list(reopened.obs["celltransfer"]) == list(annotated.obs["celltransfer"].iloc[rows])
    assert unknown(reopened)[reopened.obs["celltransfer_best"] == "Gamma/PP"].mean() > 0.1


@given(fractions=st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted))
def test_a_larger_fraction_only_adds_unknown_cells_and_can_be_taken_back(annotated_once, fractions):
    query, found = annotated_once.copy(), []
    for fraction in fractions:
        ct.set_threshold(query, fraction)
        found.append(unknown(query))
    assert (found[0] <= found[1]).all()
    ct.set_threshold(query)
    assert (unknown(query) == unknown(annotated_once)).all()


@given(line=st.floats(0, 1), fraction=st.sampled_from([0.02, 0.05, 0.3]))
def test_each_control_does_what_it_says(annotated_once, line, fraction):
    query = annotated_once.copy()
    ct.set_threshold(query, min_confidence=line, novelty=1)
    assert (unknown(query) == (query.obs["celltransfer_confidence"].to_numpy(float) < line)).all()
    ct.set_threshold(query, {"beta": fraction})
    limits = query.uns["celltransfer"]["thresholds"]
    held_out = limits["quantiles"]  # evenly spaced, so they stand for the reference's held-out cells
    np.testing.assert_allclose(
        (held_out < limits["confidence"][:, None]).mean(1), limits["outlier_fraction"], atol=0.02
    )
    assert (limits["outlier_fraction"][1], *np.delete(limits["confidence"], 1)) == (fraction, line, line, line)


def test_the_published_forms_keep_the_outlier_fraction_as_their_rule(pair):
    query = ct.annotate(pair[1], pair[0], method="tripletcell", annotator="mean", as_published=True, copy=True, **QUIET)
    first = unknown(query)
    assert (query.uns["celltransfer"]["thresholds"]["outlier_fraction"] == 0.05).all()
    ct.set_threshold(query, min_confidence=0)
    ct.set_threshold(query)
    assert first.any()
    assert (unknown(query) == first).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "svm"}, "no method 'svm'"),
        ({"annotator": "knn"}, "belongs to tripletcell"),
        ({"method": "tripletcell", "annotator": "tree"}, "must be one of"),
        ({"as_published": True}, "belongs to jind"),
        ({"outlier_fraction": 5}, "between 0 and 1"),
        ({"min_confidence": -1}, "between 0 and 1"),
        ({"min_confidence": 0.9, "outlier_fraction": 0.1}, "same line"),
        ({"device": "tpu"}, "not available"),
        ({"key_added": "donor"}, "its own 'donor'"),
        ({"batch_key": "doner"}, "'donor'"),
        ({"groupby": "leiden"}, "no column 'leiden'"),
    ],
)
def test_a_wrong_argument_names_the_cause_and_changes_nothing(pair, options, cause):
    reference, query = pair
    before = query.obs.copy()
    with pytest.raises(ct.InputError, match=cause):
        ct.annotate(query, reference, **QUIET, **options)
    pd.testing.assert_frame_equal(query.obs, before)
    assert not query.uns


def test_a_subset_of_a_backed_file_needs_a_copy(pair, tmp_path):
    pair[1].write_h5ad(tmp_path / "query.h5ad")
    subset = ad.read_h5ad(tmp_path / "query.h5ad", backed="r")[:100]
    with pytest.raises(ct.InputError, match="copy=True"):
        ct.annotate(subset, pair[0], **QUIET)
    assert ct.annotate(subset, pair[0], copy=True, **QUIET).obs["celltransfer"].notna().sum() == 100


def test_a_model_refuses_another_method(pair):
    with pytest.raises(ct.InputError, match="settled in training"):
        ct.annotate(pair[1], ct.train(pair[0], **QUIET), method="jind")


def test_each_cluster_gets_one_label_that_follows_corrections(pair):
    reference, query = pair
    query.obs["cluster"] = query.obs["cell_type"].cat.codes
    ct.annotate(query, reference, groupby="cluster", outlier_fraction=0.2, **QUIET)
    assert unknown(query).any()
    assert list(query.obs["celltransfer_group"]) == list(query.obs["cell_type"])
    ct.relabel(query, np.flatnonzero(query.obs["cluster"] == 0)[5:], "new")
    assert set(query.obs["celltransfer_group"][query.obs["cluster"] == 0]) == {"new"}


@pytest.mark.parametrize("stage", ["Training", "Aligning", "Self-training"])
def test_an_interrupt_keeps_whole_fields_and_says_so(pair, stage):
    reference, query = pair
    events = []

    def interrupt(event):
        events.append(event)
        if (event.stage, event.step) == (stage, 3):
            raise KeyboardInterrupt

    with pytest.raises(ct.Stopped) as stopped:
        ct.annotate(query, reference, label_key="cell_type", method="jind", progress=interrupt)
    assert (events[-1].stage, events[-1].step) == (stage, 3)
    assert query.uns["celltransfer"]["stopped"]
    assert stopped.value.model.stopped == (stage == "Training")
    assert ct.evaluate(query, "cell_type").loc["overall", "raw"] > 0.9


@pytest.mark.parametrize("place", [(labeller.Labeller, "label"), (Columns, "write")])
def test_an_interrupt_elsewhere_writes_all_or_nothing(pair, monkeypatch, place):
    reference, query = pair

    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(*place, interrupt)
    with pytest.raises(KeyboardInterrupt):
        ct.annotate(query, reference, **QUIET)
    written = {"celltransfer" in query.obs, "celltransfer_best" in query.obs, bool(query.uns), bool(query.obsm)}
    assert written == {place[0] is Columns}


def test_progress_is_a_bar_outside_a_notebook(pair, capsys):
    ct.annotate(pair[1], pair[0], label_key="cell_type")
    assert "Aligning" in capsys.readouterr().err


def test_large_sides_are_sampled_and_every_cell_is_labelled(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_CELLS", 300)
    monkeypatch.setattr(training, "MAX_CELLS", 200)
    query = simulate(1500, batch=0.4, seed=2)
    ct.annotate(query, simulate(900, shares=[0.9, 0.04, 0.03, 0.03], seed=1), **QUIET)
    assert ct.evaluate(query, "cell_type").loc["overall", "raw"] > 0.99
    assert query.uns["celltransfer"]["report"]["message"].str.contains("Trained on 200 of its 900").any()


def test_cells_are_found_among_empty_droplets(monkeypatch, pair):
    monkeypatch.setattr(sampling, "SAMPLE_CELLS", 300)
    reference, query = pair
    droplets = ad.concat([query, simulate(6000, depth=2, seed=3)])
    with pytest.warns(ct.InputWarning, match="6,000 cells express under"):
        ct.annotate(droplets, reference, **QUIET)
    ct.annotate(query, reference, **QUIET)
    assert list(droplets.obs["celltransfer"][:300]) == list(query.obs["celltransfer"])


@pytest.mark.parametrize(("key", "theirs"), [("cell", "cell_id"), ("age", "age_group"), ("umap", "X_umap")])
def test_no_field_takes_the_place_of_the_users_own(pair, key, theirs):
    reference, query = pair
    query.obs["cell_id"], query.obs["age_group"], query.obsm["X_umap"] = 7, "old", np.ones((query.n_obs, 2))
    with pytest.raises(ct.InputError, match=f"its own '{theirs}'"):
        ct.annotate(query, reference, key_added=key, **QUIET)


def test_joined_queries_are_annotated_again_under_their_own_key(pair):
    joined = ad.concat([ct.annotate(pair[1], pair[0], key_added="mine", copy=True, **QUIET)] * 2, index_unique="-")
    ct.annotate(joined, pair[0], key_added="mine", **QUIET)
    assert joined.obs["mine_id"].is_unique


@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_a_query_on_disk_is_annotated_as_a_copy(pair, tmp_path, form):
    ct.write(pair[1], tmp_path / f"query.{form}")
    query = ct.read(tmp_path / f"query.{form}", backed=True)
    copy = ct.annotate(query, pair[0], copy=True, **QUIET)
    assert list(copy.obs["celltransfer_best"]) == list(query.obs["cell_type"])
    assert "celltransfer" not in query.obs


@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_an_annotated_file_that_is_read_lazily_is_reviewed_as_any_other(annotated, tmp_path, form):
    ct.write(annotated, tmp_path / f"query.{form}")
    lazy = ad.experimental.read_lazy(tmp_path / f"query.{form}")
    for query in (annotated, lazy):
        ct.explore(query).outlier_fraction = 0.5
    assert ct.evaluate(lazy, "cell_type").equals(ct.evaluate(annotated, "cell_type"))
