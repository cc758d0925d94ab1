"""Annotated samples that are joined with anndata.concat."""

import json
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct
from tests.simulate import TYPES, simulate

pytestmark = pytest.mark.filterwarnings("ignore:Observation names")
FORMAT_1 = Path(__file__).parents[1] / "transfer" / "format_1" / "annotated.h5ad"


@pytest.fixture(scope="module")
def reference():
    return simulate(300, fold=2, seed=1)


def annotated(reference, seed, **options):
    """Samples of any seed have the same barcodes."""
    cells = simulate(100, fold=2, depth=1000 * seed, seed=seed)
    cells.obs_names = [f"barcode{number}" for number in range(100)]
    return ct.annotate(cells, reference, label_key="cell_type", progress=False, copy=True, **options)


@pytest.fixture
def samples(reference):
    first, second = annotated(reference, 2), annotated(reference, 3)
    ct.relabel(second, range(5), "theirs")
    return first, second


def rows_called(query, label):
    return np.flatnonzero(query.obs["celltransfer"] == label).tolist()


@pytest.mark.parametrize("merge", [None, "first", "same", "unique"])
def test_a_correction_changes_only_its_own_cells(samples, merge):
    ct.set_threshold(samples[1], min_confidence=0.999)
    pool = ad.concat(samples, index_unique="-", uns_merge=merge)
    before = pool.obs["celltransfer"].astype(str)
    ct.relabel(pool, range(10), "mine")
    assert np.flatnonzero(pool.obs["celltransfer"].astype(str) != before).tolist() == list(range(10))
    ct.undo(pool)
    assert pool.obs["celltransfer"].astype(str).equals(before)
    assert ct.composition(pool, counts=True).loc["all cells", "theirs"] == 5


def test_corrections_from_before_a_plain_join_outlast_annotate_relabel_and_undo(samples, reference):
    pool = ad.concat(samples, index_unique="-")
    ct.annotate(pool, reference, label_key="cell_type", progress=False)
    ct.relabel(pool, [100, 101, 150], "mine")
    ct.undo(pool)
    assert rows_called(pool, "theirs") == list(range(100, 105))


@pytest.mark.parametrize("index_unique", [None, "-"])
@pytest.mark.parametrize("again", [False, True])
def test_a_log_finds_its_own_sample_in_a_pool(samples, reference, index_unique, again):
    log = json.dumps(ct.corrections(samples[1]))
    pool = ad.concat([samples[0], annotated(reference, 3, method="linear")], index_unique=index_unique)[::-1].copy()
    if again:
        ct.annotate(pool, reference, label_key="cell_type", progress=False)
    ct.replay(pool, log)
    assert rows_called(pool, "theirs") == list(range(95, 100))


@pytest.mark.parametrize("index_unique", [None, "-"])
def test_a_pool_s_corrections_go_back_to_their_sample_only(samples, reference, index_unique):
    pool, own = ad.concat(samples, index_unique=index_unique), annotated(reference, 3)
    ct.replay(own, pool)
    assert rows_called(own, "theirs") == list(range(5))
    for log in (pool, ct.corrections(pool)):
        with pytest.raises(ct.InputError, match="none of the log's 5 cells"):
            ct.replay(samples[0], log)


def test_a_log_of_bare_barcodes_is_refused_where_they_repeat(samples):
    pool = ad.concat(samples, index_unique="-")
    with pytest.raises(ct.InputError, match="Several of the query's cells are called 'barcode7'"):
        ct.replay(pool, [{"label": "mine", "cells": ["barcode7"]}])
    ct.replay(pool, [{"label": "mine", "cells": ["barcode7-1"]}])
    assert rows_called(pool, "mine") == [107]


@pytest.mark.parametrize("merge", ["first", "same", "unique"])
def test_samples_of_one_model_are_reviewed_as_one(samples, merge, tmp_path):
    ct.set_threshold(samples[1], 0.2, novelty=0.9)
    pool = ad.concat(samples, index_unique="-", uns_merge=merge, label="sample")
    explorer = ct.explore(pool)
    for index in range(len(explorer.tabs.switch.options)):
        explorer.tabs.switch.index = index
    assert "Of <b>200</b> cells" in ct.report(pool, tmp_path / "page.html", sample_key="sample").read_text("utf-8")
    for query in (pool, *samples):
        ct.set_threshold(query, min_confidence=0.95, novelty=0.5)
    assert list(pool.obs["celltransfer"]) == [label for query in samples for label in query.obs["celltransfer"]]


@pytest.mark.parametrize("merge", [None, "first", "same"])
@pytest.mark.parametrize("action", [ct.set_threshold, ct.explore, lambda pool: ct.evaluate(pool, "cell_type")])
def test_samples_of_two_models_are_refused_unchanged(samples, reference, merge, action):
    fewer = reference[reference.obs["cell_type"] != TYPES[0]]
    pool = ad.concat([annotated(fewer, 2), samples[1]], index_unique="-", uns_merge=merge)
    before = pool.obs.copy()
    with pytest.raises(ct.InputError, match=r"not all labelled by one model, so run ct\.annotate"):
        action(pool)
    pd.testing.assert_frame_equal(pool.obs, before)


def test_cells_that_were_never_annotated_stay_without_a_label(samples, reference):
    pool = ad.concat([simulate(50, seed=4), samples[1]], join="outer")
    ct.relabel(pool, [0], "mine")
    assert pool.obs["celltransfer"].isna().sum() == 49
    ct.annotate(pool, reference, label_key="cell_type", progress=False)
    assert pool.obs["celltransfer_manual"].value_counts().to_dict() == {"theirs": 5, "mine": 1}


@pytest.mark.parametrize("merge", [None, "first", "same"])
def test_files_of_format_1_are_joined_too(merge):
    corrected, other = ad.read_h5ad(FORMAT_1), ad.read_h5ad(FORMAT_1)
    other.obs["celltransfer_id"] = other.obs["celltransfer_id"].to_numpy()[::-1]  # the log names its other cells
    pool = ad.concat([corrected, other], index_unique="-", uns_merge=merge)
    before = pool.obs["celltransfer"].astype(str)
    ct.relabel(pool, [0, 10], "mine")
    assert rows_called(pool, "mine") == [0, 10]
    ct.undo(pool)
    assert pool.obs["celltransfer"].astype(str).equals(before)
