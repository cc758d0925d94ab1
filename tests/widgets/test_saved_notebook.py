"""What a notebook holds after a program has run it."""

import nbformat
import pytest
from nbclient import NotebookClient

# The explorer is inside another widget and in the last cell, where Vega has the least time to arrive.
CELLS = [
    "import celltransfer_nb as ct, ipywidgets\nquery = ct.read('query.h5ad')",
    "ct.explore(query, truth_key='no such column')",
    "import celltransfer_nb.widgets.components.chart as chart\nchart.assets().close()\n"
    "chart._BUNDLE += 'import time; time.sleep(3)'\nipywidgets.VBox([ct.explore(query)])",
]


@pytest.fixture(scope="module")
def saved(annotated_once, tmp_path_factory):
    annotated_once.copy().write_h5ad((folder := tmp_path_factory.mktemp("saved")) / "query.h5ad")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    return NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": folder}}).execute()


def test_an_input_error_is_its_message_alone(saved):
    (error,) = saved.cells[1].outputs
    assert "no such column" in error.evalue
    assert error.traceback == [f"InputError: {error.evalue}"]


def test_vega_is_saved_with_the_explorer(saved):
    models = saved.metadata.widgets["application/vnd.jupyter.widget-state+json"]["state"]

    def children(model_id):
        return [name.removeprefix("IPY_MODEL_") for name in models[model_id]["state"]["children"]]

    (explorer,) = children(saved.cells[2].outputs[-1].data["application/vnd.jupyter.widget-view+json"]["model_id"])
    vega = children(children(explorer)[0])[-1]
    assert len(models[vega]["state"]["vega"]) > 500_000
