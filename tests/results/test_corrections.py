import json

import anndata as ad
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.results import history
from celltransfer_nb.results.fields import Fields

EDITS = st.lists(
    st.tuples(
        st.lists(st.integers(0, 20), min_size=1, unique=True), st.sampled_from(["beta", "new/type", "Unknown", None])
    ),
    min_size=1,
    max_size=5,
)


def labels(query):
    return query.obs["celltransfer"].astype(str)


@given(edits=EDITS)
def test_undo_retraces_every_step(annotated_once, edits):
    query, history = annotated_once.copy(), []
    for cells, label in edits:
        history.append(labels(query))
        ct.relabel(query, cells, label)
        assert labels(query).iloc[cells].tolist() == (
            [label] * len(cells) if label else history[0].iloc[cells].tolist()
        )
    while history:
        assert ct.undo(query) is not None
        assert labels(query).equals(history.pop())
    assert ct.undo(query) is None
    assert Fields(query).categories == Fields(annotated_once).categories


@given(edits=EDITS, seed=st.integers(0, 9))
def test_replay_finds_the_cells_in_any_order(annotated_once, edits, seed):
    corrected, shuffled = annotated_once.copy(), annotated_once[np.random.default_rng(seed).permutation(300)].copy()
    for cells, label in edits:
        ct.relabel(corrected, cells, label)
    for _ in range(2):
        ct.replay(shuffled, corrected)
    assert labels(shuffled)[corrected.obs_names].equals(labels(corrected))
    assert len(ct.corrections(shuffled)) == len(edits) or corrected.obs["celltransfer_manual"].isna().all()


def test_corrections_outlast_thresholds_a_file_and_subsetting(annotated, tmp_path):
    ct.relabel(annotated, [5, 6], "first")
    ct.relabel(annotated, annotated.obs_names[6:8], "second")
    ct.set_threshold(annotated, 1, novelty=0)
    annotated.write_h5ad(tmp_path / "query.h5ad")
    query = ad.read_h5ad(tmp_path / "query.h5ad")[[7, 6, 100]].copy()
    assert labels(query).tolist() == ["second", "second", "Unknown"]
    ct.undo(query)
    assert labels(query).tolist() == ["Unknown", "first", "Unknown"]
    ct.undo(query)
    query.write_h5ad(tmp_path / "undone.h5ad")
    assert ad.read_h5ad(tmp_path / "undone.h5ad").obs["celltransfer_manual"].isna().all()


@pytest.mark.filterwarnings("ignore:Observation names")
def test_repeated_barcodes_keep_their_own_corrections(pair):
    reference, query = pair
    query.obs_names = ["twin", "twin", *query.obs_names[2:]]
    ct.annotate(query, reference, label_key="cell_type", method="linear", progress=False)
    fresh = query[::-1].copy()
    ct.relabel(query, [1], "mine")
    ct.replay(fresh, json.dumps(ct.corrections(query)))
    assert np.flatnonzero(labels(fresh) == "mine").tolist() == [298]


def test_replay_reads_a_file_and_says_which_cells_are_absent(annotated, tmp_path):
    (path := tmp_path / "log.json").write_text(json.dumps([{"label": "é", "cells": [annotated.obs_names[3], "gone"]}]))
    with pytest.warns(ct.InputWarning, match="1 of the log's 2 cells, such as 'gone'"):
        ct.replay(annotated, path)
    assert labels(annotated).iloc[3] == "é"


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("no-such-file.json", "cannot be read"),
        ("[1]", "not a log"),
        ([{"label": "a", "cells": ["x"]}], "another query"),
    ],
)
def test_a_bad_log_changes_nothing(annotated, log, message):
    with pytest.raises(ct.InputError, match=message):
        ct.replay(annotated, log)
    assert ct.corrections(annotated) == []


@pytest.mark.parametrize(("cells", "label"), [([], "beta"), ([0], "  "), ([300], "beta"), (["nobody"], "beta")])
def test_a_bad_correction_changes_nothing(annotated, cells, label):
    with pytest.raises(ct.InputError):
        ct.relabel(annotated, cells, label)
    assert annotated.obs["celltransfer_manual"].isna().all()


@given(edits=EDITS, logged_first=st.booleans())
def test_labels_typed_into_the_column_outlast_the_thresholds(annotated_once, edits, logged_first):
    query, expected = annotated_once.copy(), annotated_once.copy()
    if logged_first:
        for each in (query, expected):
            ct.relabel(each, range(10), "earlier")
    for cells, label in edits:
        changed = [cell for cell in cells if labels(query).iloc[cell] != (label or "Unknown")]
        query.obs["celltransfer"] = labels(query).mask(np.isin(np.arange(query.n_obs), cells), label)
        if changed:
            ct.relabel(expected, changed, label or "Unknown")
        for each in (query, expected):
            ct.set_threshold(each, 0.9)
        assert labels(query).equals(labels(expected))


def test_an_edit_of_the_manual_column_wins_over_the_old_label(annotated):
    ct.relabel(annotated, [0, 1], "first")
    annotated.obs["celltransfer_manual"] = ["second", None, "third"] + [None] * (annotated.n_obs - 3)
    ct.set_threshold(annotated, 0)
    assert labels(annotated)[:3].tolist() == ["second", annotated.obs["celltransfer_best"].iloc[1], "third"]


def test_renamed_labels_are_counted_and_drawn(annotated):
    n_beta = (labels(annotated) == "beta").sum()
    annotated.obs["celltransfer"] = annotated.obs["celltransfer"].cat.rename_categories({"beta": "Beta cell"})
    assert ct.composition(annotated, counts=True).loc["all cells", "Beta cell"] == n_beta
    assert "Beta cell" in ct.pl.labels(annotated).to_json()


@pytest.mark.parametrize("column", ["celltransfer", "celltransfer_reason"])
def test_a_dropped_column_is_written_again(annotated, column):
    before = annotated.obs.pop(column)
    ct.set_threshold(annotated)
    assert annotated.obs[column].equals(before)


@pytest.mark.parametrize("column", ["celltransfer", "celltransfer_manual"])
def test_typed_labels_outlast_a_new_annotation_and_a_relabel_that_is_undone(annotated, pair, column):
    annotated.obs[column] = annotated.obs[column].cat.add_categories("typed")
    annotated.obs.loc[annotated.obs_names[:4], column] = "typed"
    again = ct.annotate(annotated, pair[0], label_key="cell_type", method="linear", progress=False, copy=True)
    ct.relabel(annotated, [2, 3, 4], "other")
    ct.undo(annotated)
    for query in (again, annotated):
        assert np.flatnonzero(labels(query) == "typed").tolist() == [0, 1, 2, 3]


def test_endless_overlapping_corrections_take_bounded_room_and_all_stand(annotated, monkeypatch):
    monkeypatch.setattr(history, "MAX_CHARACTERS", 5000)
    rng, expected = np.random.default_rng(0), [labels(annotated).to_numpy()]
    for step in range(60):
        rows, label = rng.choice(300, 100, replace=False), f"name {step % 5}"
        ct.relabel(annotated, rows, label)
        expected.append(np.where(np.isin(np.arange(300), rows), label, expected[-1]))
        assert sum(map(len, annotated.obs["celltransfer_history"].cat.categories)) <= 5000
    assert list(labels(annotated)) == list(expected.pop())
    while ct.undo(annotated):
        assert list(labels(annotated)) == list(expected.pop())
    assert 0 < len(expected) < 60


def test_a_damaged_history_names_the_remedy_which_keeps_the_corrections(annotated):
    ct.relabel(annotated, [0], "mine")
    annotated.obs["celltransfer_history"] = "checked"
    with pytest.raises(ct.InputError, match="Delete that column"):
        ct.relabel(annotated, [1], "beta")
    del annotated.obs["celltransfer_history"]
    ct.relabel(annotated, [1], "beta")
    assert labels(annotated)[:2].tolist() == ["mine", "beta"]
