import json
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from ipykernel.kernelbase import Kernel
from ipywidgets import Widget

import celltransfer_nb as ct
from tests.simulate import simulate
from tests.widgets.queries import doubtful_query, resampled

pytestmark = pytest.mark.filterwarnings("error::anndata.ImplicitModificationWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def both():
    return doubtful_query()


@pytest.fixture
def query(both):
    return both[0].copy()


def legend(explorer):
    return {entry["name"]: entry["cells"] for entry in explorer.map.scatter.legend["entries"] if entry["cells"]}


def counts(query):
    return query.obs["celltransfer"].astype(str).value_counts().to_dict()


def visit_everything(explorer):
    for menu in (
        explorer.map.color_menu,
        explorer.tabs.views["Matrix"].menu,
        explorer.thresholds.type_menu,
        explorer.tabs.switch,
    ):
        for index in range(len(menu.options)):
            menu.index = index


def test_opening_and_selecting_write_nothing(query):
    before = query.copy()
    explorer = ct.explore(query)
    explorer.selection = query.obs["donor"] == "a"
    assert explorer.selection == np.flatnonzero(query.obs["donor"] == "a").tolist()
    pd.testing.assert_frame_equal(query.obs, before.obs)
    assert (list(query.obsm), list(query.uns)) == (list(before.obsm), list(before.uns))


def test_the_trait_is_set_threshold(query):
    expected, explorer, heard = query.copy(), ct.explore(query), []
    explorer.observe(lambda change: heard.append(change.new), "outlier_fraction")
    explorer.outlier_fraction = 0.7
    ct.set_threshold(expected, 0.7)
    assert query.obs["celltransfer"].equals(expected.obs["celltransfer"])
    assert (legend(explorer), explorer.thresholds.fraction.value, heard) == (counts(expected), 0.7, [0.7])
    explorer.set_threshold({"beta": 0.0})
    explorer.outlier_fraction = 0.7
    assert query.obs["celltransfer"].equals(expected.obs["celltransfer"])
    with pytest.raises(ct.InputError, match="between 0 and 1"):
        explorer.outlier_fraction = 5
    assert explorer.outlier_fraction == 0.7


def test_the_two_sliders_of_the_line_follow_each_other(query):
    explorer = ct.explore(query)
    panel = explorer.thresholds
    panel.confidence.value = 0.95
    assert (explorer.min_confidence, set(query.uns["celltransfer"]["thresholds"]["confidence"])) == (0.95, {0.95})
    assert panel.fraction.value == pytest.approx(explorer.outlier_fraction, abs=0.003)
    panel.fraction.value = 0.4
    assert (explorer.outlier_fraction, explorer.min_confidence != 0.95) == (0.4, True)
    assert panel.confidence.value == pytest.approx(explorer.min_confidence, abs=0.006)
    assert "set apart" not in panel.unsure.value


def test_a_slider_never_undoes_a_correction_and_undo_never_moves_a_slider(query):
    explorer = ct.explore(query)
    explorer.selection = [1, 2]
    explorer.relabel("mine")
    explorer.novelty = 0
    assert legend(explorer)["mine"] == 2
    explorer.undo()
    assert ("mine" in legend(explorer), explorer.novelty) == (False, 0)
    explorer.redo()
    explorer.redo()
    assert [entry["cells"] for entry in explorer.corrections] == [["cell2-1", "cell2-2"]]
    explorer.undo()
    explorer.relabel("beta")
    explorer.redo()
    assert query.obs["celltransfer"].iloc[1] == "beta"


def test_the_selection_follows_its_cells_when_the_query_is_filtered_in_place(query):
    explorer = ct.explore(query)
    explorer.selection = [5, 200, 300]
    query._inplace_subset_obs(np.arange(100, 600)[::-1])  # as scanpy's filter_cells does
    explorer.relabel("mine")
    assert set(query.obs_names[query.obs["celltransfer"] == "mine"]) == {"cell2-200", "cell2-300"}
    assert (explorer.selection, legend(explorer)) == ([299, 399], counts(query))


def test_explorers_on_one_query_agree_and_follow_a_new_annotation(query, both):
    first, second = ct.explore(query), ct.explore(query)
    first.outlier_fraction, first.selection = 0.3, [0]
    first.relabel("mine")
    assert (second.outlier_fraction, second.selection, legend(second)) == (0.3, [], counts(query))
    fewer = both[1][both[1].obs["cell_type"] != "beta"]
    ct.annotate(query, fewer, label_key="cell_type", method="linear", progress=False)
    second.undo()
    assert legend(first) == legend(second) == counts(query)
    assert not {"beta", "mine"} & set(counts(query))


def test_a_subset_says_where_it_writes(query):
    explorer = ct.explore(query[query.obs["donor"] == "a"])
    explorer.selection = [0]
    explorer.relabel("mine")
    assert "mine" in counts(explorer.query)
    assert "mine" not in counts(query)
    assert "does not change" in explorer.footer.value


def test_the_most_doubtful_group_is_the_novel_type_and_then_another(query):
    explorer = ct.explore(query)
    explorer.select_doubtful()
    first = explorer.selection
    assert set(query.obs["cell_type"].iloc[first]) == {"hidden"}
    explorer.select_doubtful()
    assert explorer.selection
    assert not set(first) & set(explorer.selection)


def test_a_drag_across_the_histogram_selects_that_range(query):
    explorer = ct.explore(query)
    explorer.thresholds.novelties._handle_custom_msg({"first": {"bin": 39}, "last": {"bin": 20}, "add": False}, [])
    assert explorer.selection == np.flatnonzero(query.obs["celltransfer_novelty"] >= 0.5).tolist() != []


def test_both_batches_with_the_reference_s_own_genes(query, both):
    explorer = ct.explore(query, reference=both[1], color="GENE3")
    scatter, rows = explorer.map.scatter, query.uns["celltransfer"]["reference"]["row"]
    assert len(scatter.xy) == 600 + len(rows)
    assert np.array_equal(scatter.shades[600:] > 0, both[1].X[rows, 3].toarray()[:, 0] > 0)
    after = scatter.xy
    explorer.map.layout_menu.value = "Before alignment"
    assert np.array_equal(scatter.xy[600:], after[600:])
    assert not np.array_equal(scatter.xy[:600], after[:600])
    visit_everything(explorer)
    with pytest.raises(ct.InputError, match="not the reference cells"):
        ct.explore(query, reference=both[1][::-1])


@pytest.mark.parametrize("cells", [slice(1), slice(3), slice(None)])
def test_every_view_of_odd_columns_and_few_cells(query, cells):
    query.obs = query.obs.assign(
        flag=np.arange(600) % 2 == 0,
        gaps=pd.array([1, None] * 300, "Int64"),
        nothing=np.nan,
        blank=pd.Categorical([None] * 600),
        leiden=np.arange(600) % 7,
        barcode=query.obs_names,
        depth=np.r_[np.inf, np.arange(599.0)],
        date=pd.Timestamp("2020-01-01"),
    )
    explorer = ct.explore(query[cells].copy())
    assert explorer.tabs.views["Matrix"].menu.value == "leiden"
    explorer.selection = [0]
    visit_everything(explorer)
    explorer.color_by("label")
    assert legend(explorer) == counts(explorer.query)


def test_a_model_adds_attributions_and_groupby_a_label_per_cluster(pair):
    reference, query = pair
    model = ct.annotate(query, reference, label_key="cell_type", groupby="donor", progress=False, return_model=True)
    explorer = ct.explore(query, model=model)
    explorer.map.color_menu.label = "Label per cluster"
    assert legend(explorer) == query.obs["celltransfer_group"].astype(str).value_counts().to_dict()
    explorer.selection, explorer.tabs.switch.value = query.obs["cell_type"] == "alpha", "Markers"
    genes = explorer.tabs.views["Markers"].body.children[0].spec["data"]["values"]
    assert {row["gene"] for row in genes} <= {f"GENE{number}" for number in range(20)}


def test_more_types_than_a_byte_holds(query):
    explorer = ct.explore(query)
    ct.replay(
        query, [{"label": f"type {number}", "cells": [name]} for number, name in enumerate(query.obs_names[:300])]
    )
    explorer.refresh()
    scatter = explorer.map.scatter
    drawn = np.array(scatter.colors)[np.frombuffer(scatter.codes, "<u2")]
    assert drawn.tolist() == query.uns["celltransfer_colors"][query.obs["celltransfer"].cat.codes].tolist()


def test_a_slider_sends_one_byte_a_cell(query, monkeypatch):
    explorer, sent = ct.explore(resampled(query, 20_000), layout="celltransfer_pca"), []
    monkeypatch.setattr(Widget, "_send", lambda _, message, buffers=None: sent.extend(buffers or []))
    explorer.map.scatter.comm.kernel = Mock(Kernel)  # ipywidgets 7 sends nothing without one
    explorer.outlier_fraction = 0.3
    assert list(map(len, sent)) == [20_000]


def test_a_truth_with_other_names_still_gives_the_matrix(query):
    explorer = ct.explore(query, truth_key="donor")
    assert "label_map" in explorer.header.value
    assert {row["group"] for row in json.loads(explorer.tabs.views["Matrix"].chart.tables["cells"])} == {"a", "b"}


@pytest.mark.parametrize("option", ["truth_key", "groupby", "sample_key", "layout", "color", "key"])
def test_a_wrong_name_is_refused(query, option):
    with pytest.raises(ct.InputError, match="nonsense"):
        ct.explore(query, **{option: "nonsense"})


def test_an_unannotated_query_is_refused():
    with pytest.raises(ct.InputError, match="Run annotate"):
        ct.explore(simulate(20))


def test_closing_leaves_the_other_explorers_working(query):
    closed, other = ct.explore(query), ct.explore(query)
    closed.close()
    other.outlier_fraction = 0.4
    assert closed.map.scatter.comm is None
    assert other.children[0].comm is not None
    assert legend(other) == counts(query) != legend(closed)


def test_labels_typed_in_a_cell_show_and_outlast_the_slider(query):
    explorer = ct.explore(query)
    query.obs.loc[query.obs["celltransfer"] == "Unknown", "celltransfer"] = "beta"
    typed = counts(query)
    explorer.refresh()
    assert legend(explorer) == typed
    explorer.outlier_fraction = 0.01
    assert counts(query) == typed
    explorer.undo()
    assert counts(query)["Unknown"] > 0


def test_the_reference_is_coloured_from_the_layer_that_was_trained_on(pair):
    reference, query = pair
    reference.layers["mine"], reference.X = reference.X, reference.X[::-1]
    ct.annotate(query, reference, label_key="cell_type", reference_layer="mine", progress=False)
    levels = ct.explore(query, reference=reference, color="GENE0").map.values[query.n_obs :]
    is_alpha = query.uns["celltransfer"]["reference"]["type"] == 0
    assert np.nanmean(levels[is_alpha]) > np.nanmean(levels[~is_alpha]) + 1


def test_in_colab_the_output_asks_for_the_manager_that_draws_anywidgets(query, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab.output", Mock(_widgets=Mock(_installed_url="manager.js")))
    _, metadata = ct.explore(query)._repr_mimebundle_()
    assert metadata["application/vnd.jupyter.widget-view+json"]["colab"]["custom_widget_manager"]["url"] == "manager.js"


def test_a_spread_of_two_labels_is_undone_and_redone_as_one(annotated):
    explorer = ct.explore(annotated)
    assert explorer.bar.spread.disabled
    for kind in ("alpha", "ductal"):
        explorer.selection = np.flatnonzero(annotated.obs["cell_type"] == kind)[:20]
        explorer.relabel(f"my {kind}")
    explorer.bar.spread.click()
    taken, log = explorer.selection, explorer.corrections
    assert len(taken) == annotated.obs["cell_type"].isin(["alpha", "ductal"]).sum() - 40
    explorer.undo()
    assert legend(explorer)["my alpha"] == legend(explorer)["my ductal"] == 20
    explorer.redo()
    assert explorer.corrections == log

    explorer.undo()
    ct.relabel(annotated, taken[:1], "mine")
    explorer.redo()
    assert np.flatnonzero(annotated.obs["celltransfer_reason"] == "spread from a correction").tolist() == taken[1:]
