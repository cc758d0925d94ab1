"""Which test of genes the explorer runs for a selection, and how often."""

from unittest.mock import Mock

import numpy as np
import pytest

import celltransfer_nb as ct
from celltransfer_nb.analysis import differential as module
from celltransfer_nb.widgets.explorer.panels.selection import TESTED_CELLS
from tests.widgets.queries import labelled_study


@pytest.fixture(scope="module")
def study():
    return labelled_study()


@pytest.fixture
def tests_run(monkeypatch):
    """The calls of the test over cells and of the test over samples."""
    spies = [Mock(wraps=getattr(module, name)) for name in ("_test_cells", "_test_samples")]
    monkeypatch.setattr(module, "_test_cells", spies[0])
    monkeypatch.setattr(module, "_test_samples", spies[1])
    return spies


def test_a_selections_quick_genes_come_from_sampled_cells_even_in_a_study(study, tests_run):
    over_cells, over_samples = tests_run
    explorer = ct.explore(study)
    explorer.selection = study.obs["cell_type"] == "alpha"
    assert (over_cells.call_count, over_samples.call_count) == (1, 0)
    selected, others = over_cells.call_args.args[1]
    assert selected.tolist() == explorer.selection and len(others) == TESTED_CELLS < study.n_obs - len(selected)
    assert "GENE" in explorer.details.genes.tables["rows"]


@pytest.mark.parametrize("n_samples", [1, 4])
def test_the_differences_tab_tests_once(study, tests_run, n_samples):
    over_cells, over_samples = tests_run
    explorer = ct.explore(study)
    cells = np.flatnonzero((study.obs["cell_type"] == "alpha") & (study.obs["sample"].cat.codes < n_samples))
    explorer.selection = cells
    over_cells.reset_mock()
    explorer.tabs.switch.value = "Differences"
    # One sample is too few for the test over samples, which then reads nothing.
    assert (over_cells.call_count, over_samples.call_count) == (int(n_samples == 1), 1)

    _, note, chart = explorer.tabs.views["Differences"].body.children
    table = ct.differential(study, cells, n_splits=5)
    assert table.attrs["note"].replace("'", "&#x27;") in note.value
    assert f"{table['significant'].sum()} of all genes" in chart.spec["title"]


def test_a_label_that_is_all_selected_leaves_nothing_to_compare_with(study):
    explorer = ct.explore(study)
    explorer.selection = study.obs["celltransfer"] == "alpha"
    explorer.tabs.switch.value = "Differences"
    body = explorer.tabs.views["Differences"].body
    body.children[0].value = "alpha"
    assert "No cell outside the selection is labelled alpha" in body.children[1].value
