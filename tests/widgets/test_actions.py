"""What the explorer's controls do, and how it follows what code does around it."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct
from celltransfer_nb.widgets.explorer import outside
from celltransfer_nb.widgets.explorer.views import novel_groups
from tests.simulate import TYPES, simulate
from tests.widgets.queries import doubtful_query


@pytest.fixture(scope="module")
def doubtful():
    return doubtful_query()[0]


@pytest.fixture
def query(doubtful):
    return doubtful.copy()


def press_relabel(explorer, label):
    explorer.bar.picker._handle_custom_msg({"label": label}, [])


def pick(chart, **row):
    chart._handle_custom_msg({"first": row, "last": row, "add": False}, [])


def rows(chart, table="rows"):
    return json.loads(chart.tables[table])


def squares(explorer):
    return {(row["group"], row["label"]): row for row in rows(explorer.tabs.views["Matrix"].chart, "cells")}


def legend(explorer):
    return {entry["name"]: entry["cells"] for entry in explorer.map.scatter.legend["entries"] if entry["cells"]}


def test_relabel_pressed_again_acts_only_if_something_has_happened_since(query):
    explorer = ct.explore(query)
    press_relabel(explorer, "mine")
    assert "No cells are selected" in explorer.bar.message.value
    explorer.selection = [0]
    press_relabel(explorer, "mine")
    press_relabel(explorer, "mine")
    assert (len(explorer.corrections), explorer.bar.message.value) == (1, "")
    explorer.undo()
    press_relabel(explorer, "mine")
    assert query.obs["celltransfer"].iloc[0] == "mine"


@pytest.mark.parametrize(
    ("typed", "meant"), [("unknown", "Unknown"), (" Beta", "beta"), ("TIP  cell", "tip cell"), ("beta 2", "beta 2")]
)
def test_another_spelling_of_a_label_is_that_label(query, typed, meant):
    ct.relabel(query, [0], "tip cell")
    ct.relabel(query, [1], typed)
    assert query.obs["celltransfer"].iloc[1] == meant


def test_a_stored_log_keeps_its_own_spelling(query):
    ct.replay(query, [{"label": "Beta", "cells": [query.obs_names[0]]}])
    ct.relabel(query, [1], "Beta")
    ct.relabel(query, [2], "beta")
    assert query.obs["celltransfer"].iloc[:3].tolist() == ["Beta", "Beta", "beta"]


@pytest.mark.parametrize("own", [{"beta": 0.2}, {"alpha": 0.3, "beta": 0.2, "ductal": 0.01}])
def test_a_click_on_the_curve_keeps_the_lines_of_single_types(query, own):
    def fractions():
        record = query.uns["celltransfer"]
        return dict(zip(record["types"], record["thresholds"]["outlier_fraction"], strict=True))

    def click_at(fraction):
        curve = explorer.thresholds.curve
        pick(curve, **rows(curve, "points")[0] | {"outlier_fraction": fraction})

    explorer = ct.explore(query)
    explorer.set_threshold(own)
    click_at(0.1)
    assert fractions() == dict.fromkeys(TYPES, 0.1) | own
    explorer.thresholds.type_menu.label = "beta"
    click_at(0.4)
    assert fractions() == dict.fromkeys(TYPES, 0.1) | own | {"beta": 0.4}


@pytest.mark.parametrize("column", ["celltransfer", "celltransfer_manual"])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_typed_label_is_a_correction_at_once_and_more_can_be_typed(query, column, as_text, tmp_path):
    explorer = ct.explore(query, truth_key="cell_type", log_file=tmp_path / "log.json")
    values, is_beta = query.obs[column], query.obs["cell_type"] == "beta"
    query.obs[column] = values.astype(object) if as_text else values.cat.add_categories(["new", "later"])
    query.obs.loc[is_beta, column] = "new"
    explorer.refresh()
    counted = {pair: row["cells"] for pair, row in squares(explorer).items()}
    assert counted == query.obs.astype(str).value_counts(["cell_type", "celltransfer"]).to_dict()
    assert counted["beta", "new"] == is_beta.sum()
    assert f"{is_beta.sum()} corrected cells" in explorer.footer.value
    assert not explorer.bar.undo.disabled
    query.obs.loc[query.obs["cell_type"] == "alpha", column] = "later"
    explorer.refresh()
    assert [entry["label"] for entry in json.loads((tmp_path / "log.json").read_text())] == ["new", "later"]


def test_a_refresh_writes_nothing_and_keeps_the_panels_if_nothing_has_changed(query):
    explorer = ct.explore(query)
    explorer.outlier_fraction = 0.2
    before, tabs = query.obs.copy(), explorer.tabs
    explorer.refresh()
    pd.testing.assert_frame_equal(query.obs, before)
    assert explorer.tabs is tabs


@pytest.mark.parametrize("in_place", [False, True])
def test_the_views_follow_a_clustering_that_is_made_again(query, in_place):
    query.obs["leiden"] = pd.Categorical(np.repeat(["0", "1"], 300))
    explorer = ct.explore(query, color="leiden")
    if in_place:
        query.obs.loc[query.obs_names[:200], "leiden"] = "1"
    else:
        query.obs["leiden"] = pd.Categorical(np.tile(["0", "1", "2"], 200))
    explorer.refresh()
    assert legend(explorer) == query.obs["leiden"].value_counts().to_dict()
    pick(explorer.tabs.views["Matrix"].chart, **squares(explorer)["1", "beta"])
    wanted = (query.obs["leiden"] == "1") & (query.obs["celltransfer"] == "beta")
    assert explorer.selection == np.flatnonzero(wanted).tolist()


def test_the_figures_follow_the_truth_and_the_map_a_column_of_numbers(query):
    query.obs["score"] = 1.0
    explorer = ct.explore(query, truth_key="cell_type", color="score")
    query.obs["score"] = 2.0
    explorer.refresh()
    assert set(explorer.map.values) == {2.0}
    query.obs["cell_type"] = query.obs["celltransfer_best"]
    explorer.refresh()
    assert "Raw accuracy</span><b>100.0%" in explorer.thresholds.figures.value
    del query.obs["cell_type"], query.obs["score"]
    explorer.refresh()
    assert "Raw accuracy" not in explorer.thresholds.figures.value


def test_the_map_follows_a_layout_that_is_added_made_again_or_deleted(query):
    def shows(xy):
        return np.allclose(explorer.map.scatter.xy / 65535, (xy - xy.min(0)) / np.ptp(xy, axis=0), atol=1e-3)

    first, second = np.random.default_rng(0).normal(size=(2, query.n_obs, 2))
    query.obsm["X_umap"] = first.copy()
    explorer = ct.explore(query)
    query.obsm["X_umap"][:] = second
    explorer.refresh()
    assert shows(second)
    query.obsm["X_tsne"] = first
    explorer.refresh()
    assert shows(second) and ("Your X_tsne", "X_tsne") in explorer.map.layout_menu.options
    del query.obsm["X_umap"]
    explorer.refresh()
    assert shows(first) and explorer.map.layout_menu.value == "X_tsne"


def test_the_label_per_cluster_follows_the_clusters(pair):
    reference, query = pair
    query.obs["leiden"] = "0"
    ct.annotate(query, reference, label_key="cell_type", groupby="leiden", method="linear", progress=False)
    explorer = ct.explore(query)
    query.obs["leiden"] = query.obs["cell_type"]
    explorer.refresh()
    assert query.obs["celltransfer_group"].tolist() == query.obs["cell_type"].tolist()


def test_the_footer_names_the_variable_that_holds_the_cells(query, monkeypatch):
    variables = {"_": query, "adata": query, "query": query.copy()}
    monkeypatch.setattr(outside, "get_ipython", lambda: SimpleNamespace(user_ns=variables))
    explorer = ct.explore(query)
    assert "ct.write(adata, path)" in explorer.footer.value
    variables["adata"] = query.copy()
    explorer.refresh()
    assert "no longer writes to <code>adata" in explorer.footer.value
    assert "adata no longer holds" in explorer.header.value
    variables["old"] = query
    explorer.refresh()
    assert "ct.write(old, path)" in explorer.footer.value
    assert "no longer" not in explorer.header.value
    assert "<code>" not in ct.explore(query.copy()).footer.value


def test_unknown_cells_show_their_best_guesses(query):
    explorer, unknown = ct.explore(query), query.obs["celltransfer"] == "Unknown"
    explorer.selection = unknown
    chart, best = explorer.details.guesses, query.obs["celltransfer_best"]
    assert {row["name"]: row["size"] for row in rows(chart)} == best[unknown].value_counts().to_dict()
    first = rows(chart)[0]
    pick(chart, **first)
    assert explorer.selection == np.flatnonzero(unknown & (best == first["name"])).tolist()
    assert "Best guesses" in ct.pl.selection(query, unknown).to_json()
    assert "Best guesses" not in ct.pl.selection(query, ~unknown).to_json()


def test_long_names_that_differ_in_the_middle_read_apart_in_the_bars(query):
    for cell, kind in enumerate(["naive", "memory"]):
        ct.relabel(query, [cell], f"CD4-positive, alpha-beta {kind} thymus-derived T cell")
    explorer = ct.explore(query)
    explorer.selection = [0, 1]
    first, second = (row["title"] for row in rows(explorer.details.labels))
    assert first != second
    assert max(len(first), len(second)) <= 17


def test_naming_a_novel_group_leaves_the_others_as_they_were():
    types = (*TYPES, "new", "newer", "newest")
    reference = simulate(300, types=types, shares=[0.25] * 4 + [0] * 3, seed=1)
    query = simulate(500, types=types, shares=[0.15] * 4 + [0.2, 0.12, 0.08], seed=2)
    ct.annotate(query, reference, label_key="cell_type", method="linear", progress=False)
    before = ct.discover(query)
    ct.relabel(query, before.loc[0, "cells"], "named")
    after = ct.discover(query)
    assert after["group"].tolist() == ["novel 2", "novel 3"]
    assert after["size"].tolist() == before["size"].tolist()[1:]


def test_every_novel_group_is_listed(query, monkeypatch):
    many = pd.concat([ct.discover(query)[:1]] * 25).assign(group=[f"novel {number + 1}" for number in range(25)])
    monkeypatch.setattr(novel_groups, "discover", lambda *_, **__: many)
    explorer = ct.explore(query)
    explorer.tabs.switch.value = "Novel groups"
    assert explorer.tabs.views["Novel groups"].body.children[-1].children[0].description == "Select novel 25"


def test_a_human_marker_colours_a_mouse_query():
    human, mouse = ct.datasets.demo()
    model = ct.annotate(mouse, human, label_key="cell_type", method="linear", return_model=True, progress=False)
    explorer = ct.explore(mouse, model=model)
    explorer.selection, explorer.tabs.switch.value = mouse.obs["cell_type"] == "beta", "Markers"
    pick(explorer.tabs.views["Markers"].body.children[0], gene="INS")
    assert explorer.map.gene_box.value in ("Ins1", "Ins2")
    assert np.nanmean(explorer.map.values[explorer.selection]) > 3


def test_a_typed_gene_may_be_spelled_as_in_the_references_species():
    reference, query = (cells[::6].copy() for cells in ct.datasets.demo())
    ct.annotate(query, reference, label_key="cell_type", method="linear", progress=False)
    explorer = ct.explore(query, reference=reference)
    explorer.map.gene_box._handle_custom_msg({"event": "submit", "value": "INS"}, [])
    of_query, of_reference = explorer.map.values[: query.n_obs], explorer.map.values[query.n_obs :]
    assert explorer.map.gene_box.value == "Ins2"
    assert ((of_query > 0) == (query[:, "Ins2"].X.toarray().ravel() > 0)).all() and (of_reference > 5).any()
    assert ct.pl.embedding(query, "INS").to_dict()
