import json
import subprocess
import sys
from functools import cache

import anndata as ad
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.analysis import likeness
from celltransfer_nb.results.names import CORRECTED, SPREAD
from tests.simulate import LINEAGES, TYPES, simulate, simulate_lineages

NEW = TYPES[2:]
LABELS = st.sampled_from(["beta", "a spread", "Unknown", None])


@cache
def model():
    reference = simulate(300, seed=1)
    return ct.train(reference[~reference.obs["cell_type"].isin(NEW)], label_key="cell_type", progress=False)


@cache
def sample(seed):
    return ct.annotate(simulate(300, batch=0.3, seed=seed), model(), progress=False, copy=True)


@pytest.fixture
def query():
    return sample(2).copy()


def cells_of(query, kind):
    return np.flatnonzero(query.obs["cell_type"] == kind)


def name(query, *kinds):
    for kind in kinds:
        ct.relabel(query, cells_of(query, kind)[:20], kind)


def shown(query):
    return query.obs[["celltransfer", "celltransfer_reason", "celltransfer_manual"]].to_numpy(str).tolist()


def with_reason(query, reason):
    return np.flatnonzero(query.obs["celltransfer_reason"] == reason).tolist()


def test_two_new_types_spread_and_are_undone_in_one_step(query):
    name(query, *NEW)
    before, taken = shown(query), ct.spread(query).tolist()
    assert taken == sorted(row for kind in NEW for row in cells_of(query, kind)[20:]) == with_reason(query, SPREAD)
    assert list(query.obs["celltransfer"].iloc[taken]) == list(query.obs["cell_type"].iloc[taken])
    assert query.obs["celltransfer_manual"].count() == len(with_reason(query, CORRECTED)) == 40
    assert not len(ct.spread(query))
    labels, rows = ct.undo(query)
    assert (labels, rows.tolist()) == ("Gamma/PP, ductal", taken)
    assert shown(query) == before


def test_cells_beyond_the_sample_follow_too(query, monkeypatch):
    monkeypatch.setattr(likeness, "SAMPLED_CELLS", 100)
    name(query, "ductal")
    assert ct.spread(query).tolist() == cells_of(query, "ductal")[20:].tolist()


def test_nothing_spreads_from_one_cell_or_from_scattered_cells(query):
    with pytest.raises(ct.InputError, match="no corrections"):
        ct.spread(query)
    ct.relabel(query, [0], "odd")
    ct.relabel(query, np.arange(1, 21), "anything")
    assert not len(ct.spread(query))
    assert len(ct.corrections(query)) == 2


def test_spread_labels_do_not_spread(query):
    name(query, "ductal")
    left = ct.spread(query)
    ct.relabel(query, cells_of(query, "ductal")[:20], None)
    ct.relabel(query, [0], "odd")
    assert not len(ct.spread(query))
    assert set(with_reason(query, SPREAD)) == set(left) - {0}


def test_a_known_type_goes_to_the_cells_that_missed_it(query):
    ct.relabel(query, cells_of(query, "ductal")[:20], "beta")
    taken = ct.spread(query)
    assert set(taken) <= set(cells_of(query, "ductal"))
    assert len(taken) > 0.7 * len(cells_of(query, "ductal")[20:])


def test_where_two_types_run_into_each_other_right_labels_stay(shared):
    reference, query = (
        ct.read(shared / "data/tissues" / f"cortex_{name}.h5ad") for name in ("yao_mop", "snare_nuclei")
    )
    ct.annotate(query, reference, label_key="cell_type", progress=False)
    truth, labels = (query.obs[column].to_numpy(str) for column in ("cell_type", "celltransfer"))
    missed = (truth == "excitatory ET") & (labels != truth)
    ct.relabel(query, np.flatnonzero(missed)[:20], "excitatory ET")
    taken = ct.spread(query)
    assert missed[taken].sum() > 20
    assert (labels == truth)[taken].sum() < 5


def test_a_new_type_leaves_most_of_a_larger_type_that_it_runs_into():
    kinds = np.repeat([0, 1, 2], [200, 600, 400])
    centres = np.pad([[10, 0, 0], [10, 2, 0], [0, 0, 10]], [(0, 0), (0, 7)])
    named, guesses = np.where(np.arange(len(kinds)) < 20, 0, -1), np.maximum(kinds, 1)
    draws = centres[kinds] + np.random.default_rng(0).normal(size=(20, len(kinds), 10))
    taken = np.array([likeness.names_by_likeness(cells, named, guesses)[0] == 0 for cells in draws])
    assert taken[:, kinds == 0].mean() > 0.6
    assert taken[:, kinds == 1].mean() < 0.15


def test_the_edge_of_a_group_does_not_take_the_rest():
    proba = np.linspace(0, 0.4, 1000)
    assert likeness.as_doubtful(proba, proba[-50::10]).mean() < 0.05
    assert likeness.as_doubtful(proba, proba[::50]).all()


def test_with_levels_a_parent_leaves_finer_labels_and_a_new_type_fills_each_level():
    reference, query = simulate_lineages(seed=1), simulate_lineages(seed=2)
    reference = reference[reference.obs["cell_type"] != "B"]
    ct.annotate(query, reference, label_key="cell_type", hierarchy=LINEAGES, progress=False)
    ct.relabel(query, cells_of(query, "Treg")[:20], "T")
    name(query, "B")
    taken = ct.spread(query)
    assert taken.tolist() == cells_of(query, "B")[20:].tolist()
    assert set(query.obs["celltransfer_level_1"].iloc[taken]) == {"B"}
    assert set(ct.explore(query, level="level_1").state.fields.reasons[taken]) == {SPREAD}


def test_a_label_crosses_samples_only_if_they_were_annotated_together():
    joined = ad.concat([sample(2), sample(3)], uns_merge="same")
    name(joined, "ductal")
    assert ct.spread(joined).max() < 300
    ct.annotate(joined, model(), progress=False)
    ct.spread(joined)
    assert with_reason(joined, SPREAD) == cells_of(joined, "ductal")[20:].tolist()


def test_the_mark_survives_the_log_and_a_lost_history(query):
    name(query, *NEW)
    taken = ct.spread(query).tolist()
    log = ct.corrections(query)
    assert [entry.get("spread") for entry in log] == [None, None, True, True]
    fresh = sample(2).copy()
    ct.relabel(fresh, taken[:1], "mine")
    ct.replay(fresh, json.dumps(log))
    assert with_reason(fresh, SPREAD) == taken[1:]
    assert ct.undo(fresh)[1].tolist() == taken[1:]

    before = shown(query)
    del query.obs["celltransfer_history"]
    ct.set_threshold(query)
    assert shown(query) == before


def test_spreading_needs_no_torch(query, tmp_path):
    name(query, "ductal")
    query.write_h5ad(tmp_path / "query.h5ad")
    code = "import sys, celltransfer_nb as ct; ct.spread(ct.read('query.h5ad')); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@settings(max_examples=15, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(TYPES), LABELS, st.integers(0, 50)), max_size=4))
def test_a_spread_keeps_a_person_s_labels_and_can_be_undone_and_replayed(steps):
    query = sample(2).copy()
    for kind, label, start in [("ductal", "first", 0), *steps]:
        ct.relabel(query, cells_of(query, kind)[start : start + 12], label)
        own, before, n_steps = with_reason(query, CORRECTED), shown(query), len(ct.corrections(query))
        if not own:
            continue
        ct.spread(query)
        after, undone = shown(query), query.copy()
        assert with_reason(query, CORRECTED) == own
        assert [after[row] for row in own] == [before[row] for row in own]
        assert not len(ct.spread(query))
        if after != before:
            ct.undo(undone)
        assert (shown(undone), len(ct.corrections(undone))) == (before, n_steps)
    ct.replay(fresh := sample(2).copy(), ct.corrections(query))
    assert shown(fresh) == shown(query)
