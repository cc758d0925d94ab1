"""Corrections that outlive their kernel."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.widgets.explorer.log_file import LogFile
from tests.simulate import simulate


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corrections.json"


def correct(explorer, cells, label):
    explorer.select(cells)
    explorer.relabel(label)


def manual(query):
    return query.obs["celltransfer_manual"].dropna().to_dict()


def reopened(query, path):
    LogFile(path, fresh := query.copy(), "celltransfer")
    return fresh


def test_a_new_kernel_goes_on_where_the_last_ended(annotated, path):
    explorer = ct.explore(annotated.copy(), log_file=path)
    assert not path.exists()
    correct(explorer, [0, 1], "tip cell")
    correct(explorer, [2], "mistake")
    explorer.undo()
    again = ct.explore(annotated, log_file=path)
    assert manual(annotated) == {"cell2-0": "tip cell", "cell2-1": "tip cell"}
    assert again.corrections == explorer.corrections == json.loads(path.read_text())
    again.undo()
    assert json.loads(path.read_text()) == []


def test_two_explorers_and_a_subset_keep_each_other_s_corrections(annotated, path):
    whole = ct.explore(annotated.copy(), log_file=path)
    correct(whole, [0, 200], "one")
    part = ct.explore(annotated[:100].copy(), log_file=path)
    correct(whole, [201], "two")
    correct(part, [1], "three")
    correct(whole, [2], "four")
    assert list(manual(reopened(annotated, path)).values()) == ["one", "three", "four", "one", "two"]


def test_another_sample_with_the_same_barcodes_is_not_corrected(annotated, path):
    correct(ct.explore(annotated.copy(), log_file=path), [0], "mine")
    other = simulate(300, seed=5)
    other.obs_names = annotated.obs_names
    ct.annotate(other, simulate(400, seed=1), label_key="cell_type", progress=False)
    with pytest.warns(ct.InputWarning, match="made on other cells"):
        correct(ct.explore(other, log_file=path), [1], "theirs")
    assert manual(other) == {"cell2-1": "theirs"}
    assert manual(reopened(annotated, path)) == {"cell2-0": "mine"}


@pytest.mark.parametrize("text", ["my notes", '{"a": 1}', '[{"label": "B", "cells": ["cell2-0"]}]'])
def test_another_file_is_never_replaced(annotated, path, text):
    path.write_text(text)
    with pytest.raises(ct.InputError, match=r"corrections\.json.*another log_file"):
        ct.explore(annotated, log_file=path)
    assert path.read_text() == text


def test_a_missing_folder_is_refused_at_once(annotated, path):
    with pytest.raises(ct.InputError, match="does not exist"):
        ct.explore(annotated, log_file=path / "log.json")


def test_a_failure_to_save_shows_until_it_is_over(annotated, tmp_path):
    (folder := tmp_path / "stick").mkdir()
    explorer = ct.explore(annotated, log_file=folder / "log.json")
    folder.rmdir()
    correct(explorer, [0], "one")
    assert "changes are not saved" in explorer.header.value and "1 corrected cell" in explorer.footer.value
    folder.mkdir()
    correct(explorer, [1], "two")
    assert "not saved" not in explorer.header.value
    assert [entry["label"] for entry in json.loads((folder / "log.json").read_text())] == ["one", "two"]


CORRECTION = st.tuples(st.sets(st.integers(0, 5), min_size=1), st.sampled_from(["beta", "new", None]))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(steps=st.lists(CORRECTION | st.sampled_from(["undo", "restart", "rerun"]), max_size=8))
def test_the_file_always_gives_the_corrections_back(annotated_once, tmp_path_factory, steps):
    path, query = tmp_path_factory.mktemp("log") / "log.json", annotated_once.copy()
    log = LogFile(path, query, "celltransfer")
    for step in steps:
        if step == "undo":
            ct.undo(query)
        elif step in ("restart", "rerun"):
            before, query = manual(query), annotated_once.copy() if step == "restart" else query
            log = LogFile(path, query, "celltransfer")
            assert manual(query) == before
        else:
            ct.relabel(query, sorted(step[0]), step[1])
        log.save()
    assert manual(reopened(annotated_once, path)) == manual(query)
