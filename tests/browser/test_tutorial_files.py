"""Coming back to a tutorial, or bringing it a second sample, loses no corrections and replaces no file."""

import nbformat
from playwright.sync_api import expect

import celltransfer_nb as ct
from tests.browser.screen import Screen
from tests.simulate import simulate
from tests.tutorials import runner

FIRST, SECOND = (f"{donor}/filtered_feature_bc_matrix.h5ad" for donor in ("donor1", "donor2"))
SOURCES = "window.jupyterapp.shell.currentWidget.model.sharedModel.cells"


def tip_cells(cells):
    return cells.obs_names[cells.obs["celltransfer"] == "tip cell"].tolist()


def test_your_data_after_a_restart_and_with_a_second_sample(jupyter, tmp_path):
    for seed, name in enumerate([FIRST, SECOND], 2):
        sample = simulate(200, seed=seed)
        sample.obs_names = [f"barcode{number}" for number in range(200)]
        (jupyter.folder / name).parent.mkdir()
        sample.write_h5ad(jupyter.folder / name)
    simulate(300, seed=1).write_h5ad(jupyter.folder / "atlas.h5ad")
    nbformat.write(runner.read("05_your_data", {"MY_CELLS": FIRST, "MY_REFERENCE": "atlas.h5ad"}), tmp_path / "5.ipynb")

    def files():
        return {path: path.read_bytes() for path in (jupyter.folder / "my_results").iterdir()}

    def saved():
        return ct.read(jupyter.folder / notebook.value("cells_file"))

    with jupyter.notebook(tmp_path / "5.ipynb") as notebook:

        def show_explorer():
            index = notebook.page.evaluate(f"{SOURCES}.findIndex(cell => cell.source.includes('ct.explore('))")
            notebook.page.evaluate(f"{notebook.CURRENT}.content.scrollToItem({index}, 'start')")
            return Screen(notebook)

        notebook.run_all()
        screen = show_explorer()
        screen.legend("beta").click()
        screen.relabel("tip cell")
        notebook.wait_for("explorer.corrections")
        corrected = notebook.value("explorer.corrections[0]['cells']")
        notebook.save()

        notebook.restart()
        notebook.run_all()
        expect(show_explorer().legend("tip cell")).to_contain_text(str(len(corrected)))
        assert tip_cells(saved()) == corrected != []
        before, log = files(), jupyter.folder / "donor1_filtered_feature_bc_matrix_h5ad_corrections.json"
        assert len(before) == 6
        logged = log.read_bytes()

        notebook.page.evaluate(f"{SOURCES}.forEach(cell => cell.source = cell.source.replace('donor1', 'donor2'))")
        notebook.run_all()
        assert tip_cells(saved()) == []
        assert before.items() < files().items() and log.read_bytes() == logged
        assert all(path.name.startswith("donor2") for path in files().keys() - before.keys())
