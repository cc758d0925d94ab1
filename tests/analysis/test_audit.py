"""The audit of a reference, and what the defaults make of the same faults without it."""

import numpy as np
import pytest

import celltransfer_nb as ct
from celltransfer_nb.analysis import audit as audit_module
from celltransfer_nb.methods.registry import METHODS
from tests.methods.outcomes import accuracy, label, notes, of_type, unknown
from tests.simulate import TYPES, simulate


def relabelled(cells, rows, names):
    labels = cells.obs["cell_type"].to_numpy(str).astype(object)
    labels[rows] = names
    cells.obs["cell_type"] = labels
    return cells


def split(cells, old, new, share=0.5):
    rows = np.flatnonzero(cells.obs["cell_type"] == old)
    return relabelled(cells, rows[: int(share * len(rows))], new)


@pytest.mark.parametrize("fitted_cells", [10_000, 300])
def test_swapped_labels_are_found_in_the_reference_s_order(fitted_cells, monkeypatch):
    monkeypatch.setattr(audit_module, "FITTED_CELLS", fitted_cells)
    reference, swapped = simulate(800, fold=4, seed=1), np.arange(800) % 10 == 0
    truth = reference.obs["cell_type"].copy()
    relabelled(reference, swapped, np.array(TYPES)[(truth.cat.codes[swapped] + 1) % 4])
    relabelled(reference, [1], "Unknown")
    cells = ct.audit(reference, label_key="cell_type").cells
    assert cells.index.equals(reference.obs_names) and cells["suspect"].dtype == bool
    assert cells["suspect"][swapped].mean() > 0.95 and cells["suspect"][~swapped].mean() < 0.01
    assert (cells["looks_like"].astype(str) == truth.astype(str))[swapped].mean() > 0.95


def test_the_audit_names_junk_twins_and_spellings():
    reference = split(split(simulate(1200, seed=1), "alpha", "<b>other"), "beta", "Beta cells")
    result = ct.audit(relabelled(reference, np.arange(12), "Doublet"), label_key="cell_type")
    verdicts = {frozenset([pair.first, pair.second]): pair.verdict for pair in result.pairs.itertuples()}
    assert verdicts == {
        frozenset(["alpha", "<b>other"]): "cannot be told apart",
        frozenset(["beta", "Beta cells"]): "one name spelt twice",
    }
    assert result.types.loc["Doublet", ["n_cells", "note"]].tolist() == [12, "not a type"]
    assert result.types.loc["ductal", "recognised"] == 1 and result.types.loc["ductal", "note"] == ""
    assert not result.cells["suspect"].any()
    assert "<b>other" not in result._repr_html_() and "Doublet" in repr(result)
    assert "ductal" in str(ct.pl.audit(result).to_dict())


def test_a_reference_of_one_row_a_type_has_no_suspects():
    reference = simulate(200, seed=1)
    result = ct.audit(reference[~reference.obs["cell_type"].duplicated()], label_key="cell_type")
    assert not result.cells["suspect"].any() and set(result.types["note"]) == {"too few cells to judge"}


@pytest.mark.parametrize("method", METHODS)
def test_types_that_cannot_be_told_apart_are_not_given(method):
    reference, cells = split(simulate(800, seed=1), "alpha", "other"), simulate(400, batch=0.3, seed=2)
    with pytest.warns(ct.InputWarning, match="do not tell these types apart: '(alpha|other)' and '(alpha|other)'"):
        query = label(cells, reference, method=method)
        with_parent = label(cells, reference, method=method, hierarchy={"either": ["alpha", "other"]})
    assert unknown(of_type(query, "alpha")).all()
    assert accuracy(of_type(query, *TYPES[1:]), "celltransfer") > 0.95
    assert (of_type(with_parent, "alpha").obs["celltransfer"] == "either").mean() > 0.95


def test_a_name_that_is_spelt_twice_is_given_in_its_commoner_spelling():
    with pytest.warns(ct.InputWarning, match="spelled nearly alike"):
        query = label(simulate(400, seed=2), split(simulate(800, seed=1), "beta", "Beta", 0.45))
    assert accuracy(query, "celltransfer") > 0.97


def test_junk_is_not_trained_on_unless_it_is_renamed():
    reference, cells = split(simulate(400, seed=1), "alpha", "Low quality", 0.1), simulate(100, seed=2)
    query = label(cells, reference)
    assert sorted(query.uns["celltransfer"]["types"]) == sorted(TYPES) and "'Low quality'" in notes(query, "junk")[0]
    assert "poor" in label(cells, reference, label_map={"Low quality": "poor"}).uns["celltransfer"]["types"]


def test_a_column_of_donors_is_refused_but_sorted_samples_are_not():
    reference, cells = simulate(400, seed=1), simulate(100, seed=2)
    for call in (ct.annotate, ct.check):
        with pytest.raises(ct.InputError, match=r"'donor' holds donors or samples.*'cell_type'"):
            call(cells, reference, label_key="donor")
    reference.obs["sample"] = reference.obs["cell_type"]
    assert accuracy(label(cells, reference, label_key="sample")) > 0.95


def test_donors_under_another_title_are_blamed_and_not_the_query():
    reference, query = ct.datasets.demo()
    reference.obs["group"] = reference.obs["donor"]
    with pytest.warns(ct.InputWarning, match="as in a column of donors"):
        query = label(query, reference, label_key="group")
    assert not notes(query, "tissue")


def test_the_chart_has_the_references_own_colours(pair):
    reference = pair[0]
    reference.uns["cell_type_colors"] = colors = ["#110011", "#220022", "#330033", "#440044"]
    chart = str(ct.pl.audit(ct.audit(reference, label_key="cell_type")).to_dict())
    assert all(color in chart for color in colors)
