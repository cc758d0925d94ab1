import numpy as np
import pytest
import torch

import celltransfer_nb as ct
from celltransfer_nb.analysis.markers import _integrated_gradients
from celltransfer_nb.plots.views.marker_heatmap import marker_levels
from celltransfer_nb.results.fields import Fields
from tests.simulate import MARKERS_PER_TYPE, TYPES, simulate


def planted_for(genes):
    return [TYPES[index] if (index := int(gene[4:]) // MARKERS_PER_TYPE) < len(TYPES) else None for gene in genes]


@pytest.mark.parametrize("method", ["consensus", "jind", "tripletcell", "linear"])
def test_attributions_find_each_types_planted_genes(pair, method):
    reference, query = pair
    model = ct.annotate(query, reference, label_key="cell_type", method=method, progress=False, return_model=True)
    table = ct.markers(query, model)
    assert table["type"].tolist() == np.repeat(TYPES, 5).tolist() == planted_for(table["gene"])
    assert table.groupby("type")["score"].is_monotonic_decreasing.all()
    selected = ct.markers(query, model, selection=query.obs["cell_type"] == "beta", n_genes=8)
    assert planted_for(selected["gene"]) == ["beta"] * 8
    assert ct.markers(query, model, selection=[]).empty


def test_without_a_model_the_stored_genes_and_a_test_stand_in(annotated):
    stored = ct.markers(annotated, n_genes=3)
    assert stored["type"].tolist() == planted_for(stored["gene"])
    selected = ct.markers(annotated, selection=annotated.obs["cell_type"] == "ductal")
    assert planted_for(selected["gene"]) == ["ductal"] * 5


def test_another_model_is_refused(annotated):
    model = ct.train(simulate(100, types=("x", "y")), label_key="cell_type", method="linear", progress=False)
    with pytest.raises(ct.InputError, match="other types"):
        ct.markers(annotated, model)


def test_human_markers_are_shown_as_the_mouse_querys_own_genes():
    human, mouse = ct.datasets.demo()
    ct.annotate(mouse, human, label_key="cell_type", method="linear", progress=False)
    strongest = marker_levels(Fields(mouse), ct.markers(mouse)).idxmax()
    assert strongest[["Gcg", "Sst"]].tolist() == ["alpha", "delta"]
    assert set(strongest.filter(regex="^Ins[12]$")) == {"beta"}


def test_attributions_read_the_layer_that_was_annotated(pair):
    reference, query = pair
    query.layers["mine"], query.X = query.X, query.X[::-1]
    model = ct.annotate(query, reference, label_key="cell_type", layer="mine", progress=False, return_model=True)
    assert planted_for(ct.markers(query, model)["gene"]) == np.repeat(TYPES, 5).tolist()


def test_attributions_add_up_to_the_rise_of_the_score(pair):
    model = ct.train(pair[0], label_key="cell_type", progress=False)
    x, types = model.lead.read_features(pair[1], np.arange(5)), torch.arange(5) % 4
    rise = model.scorer(x) - model.scorer(model.lead.baseline)
    expected = rise[range(5), types] - rise.mean(1)
    torch.testing.assert_close(_integrated_gradients(model.lead, x, types).sum(1), expected, rtol=0.01, atol=0.01)


def test_genes_that_all_cells_have_do_not_lead_a_type(shared):
    reference, query = (ct.read(shared / "data" / f"{name}.h5ad") for name in ("pbmc3k", "kang"))
    model = ct.annotate(query, reference, label_key="cell_type", progress=False, return_model=True)
    assert not {"MALAT1", "FTL", "FTH1"} & set(ct.markers(query, model, n_genes=3)["gene"])
