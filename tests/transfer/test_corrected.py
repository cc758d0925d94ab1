import numpy as np
import pytest

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from tests.simulate import LINEAGES, simulate, simulate_lineages


def without(cells, kind):
    return cells[cells.obs["cell_type"] != kind].copy()


def corrected(query, reference, kind, **options):
    ct.annotate(query, reference, progress=False, **options)
    ct.relabel(query, np.flatnonzero(query.obs["cell_type"] == kind)[:20], kind)
    ct.spread(query)
    return query


def share_right(cells):
    return (cells.obs["celltransfer"].to_numpy(str) == cells.obs["cell_type"].to_numpy(str)).mean()


@pytest.fixture
def study(pair):
    reference = without(pair[0], "ductal")
    query = corrected(pair[1][:, :500].copy(), reference, "ductal", label_key="cell_type")
    return reference, query, simulate(300, batch=0.3, seed=3)


@pytest.mark.parametrize("method", METHODS)
def test_the_next_sample_gets_the_new_type(study, method):
    reference, query, following = study
    ct.relabel(query, np.flatnonzero(query.obs["cell_type"] == "alpha")[:3], "doublet")
    options = {"label_key": "cell_type", "batch_key": "donor", "method": method, "progress": False}
    model = ct.train(reference, corrections=query, **options)
    assert model.types == [*reference.obs["cell_type"].cat.categories, "ductal"]
    ct.annotate(following, model, progress=False)
    assert share_right(following) > 0.95
    ct.explore(following, reference=reference)


def test_the_model_carries_the_thresholds_through_its_file(study, tmp_path):
    reference, query, following = study
    ct.set_threshold(query, min_confidence=0.9, novelty=0.7)
    ct.set_threshold(query, {"beta": 0.2})
    ct.train(reference, label_key="cell_type", corrections=query, progress=False).save(tmp_path / "model")
    model = ct.load(tmp_path / "model")
    ct.annotate(following, model, progress=False)
    lines = following.uns["celltransfer"]["thresholds"]
    assert lines["confidence"][[0, 2, 3]].tolist() == [0.9] * 3
    assert (lines["outlier_fraction"][1], lines["novelty"]) == (0.2, 0.7)
    ct.annotate(following, model, min_confidence=0.6, progress=False)
    assert set(following.uns["celltransfer"]["thresholds"]["confidence"]) == {0.6}


@pytest.mark.parametrize("n_references", [1, 2])
def test_a_new_type_takes_its_place_in_the_hierarchy(n_references):
    references = [without(simulate_lineages(seed=seed), "Treg") for seed in range(n_references)]
    options = {"label_key": "cell_type", "hierarchy": LINEAGES}
    query, following = corrected(simulate_lineages(seed=2), references, "Treg", **options), simulate_lineages(seed=3)
    ct.annotate(following, ct.train(references, corrections=query, progress=False, **options), progress=False)
    assert share_right(following) > 0.95
    assert list(following.obs["celltransfer_level_1"]) == list(following.obs["family"])


def test_marker_lists_take_corrections():
    kinds = ["alpha", "beta", "Gamma/PP"]
    markers = {kind: [f"GENE{20 * at + number}" for number in range(8)] for at, kind in enumerate(kinds)}
    query, following = corrected(simulate(seed=2), markers, "ductal"), simulate(seed=3)
    ct.annotate(following, ct.train(markers, corrections=query, progress=False), progress=False)
    assert share_right(following) > 0.9


def test_what_cannot_be_corrections_is_refused(study):
    reference, query, following = study
    for options, cause in [
        ({"corrections": following}, "no annotation"),
        ({"corrections": ct.corrections(query)}, "query itself"),
        ({"corrections": query, "genes": following}, "Leave genes out"),
    ]:
        with pytest.raises(ct.InputError, match=cause):
            ct.train(reference, label_key="cell_type", **options)
