"""The explorer's level switch and tree, and the form's steps for references."""

from playwright.sync_api import expect

import celltransfer_nb as ct
from tests.browser.screen import Screen
from tests.simulate import simulate_lineages


def test_the_tree_selects_and_folds_and_the_level_switches_while_the_kernel_is_busy(jupyter):
    query = simulate_lineages(between=[("CD4 T", "CD8 T")], seed=2)
    ct.annotate(query, simulate_lineages(seed=1), label_key=["family", "cell_type"], progress=False)
    ct.write(query, jupyter.folder / "levels.h5ad", overwrite=True)
    code = "import celltransfer_nb as ct\nquery = ct.read('levels.h5ad')\nexplorer = ct.explore(query)\nexplorer"
    with jupyter.notebook(code) as notebook:
        notebook.run_all()
        screen, n_t_cells = Screen(notebook), (query.obs["celltransfer_family"] == "T").sum()
        screen.legend("T").click()
        expect(screen.root.get_by_text(f"{n_t_cells} cells selected")).to_be_visible()
        screen.button("Fold T").click()
        expect(screen.legend("CD4 T")).to_be_hidden()
        expect(screen.legend("CD14 Mono")).to_be_visible()

        notebook.kernel.execute("import time; time.sleep(2)")
        screen.choose("Level", "family")
        expect(screen.legend("CD14 Mono")).to_have_count(0)
        expect(screen.chart("Matrix").get_by_text("Mono", exact=True)).to_be_visible()
        screen.legend("B").click()
        screen.choose("Label as", "Mono")
        screen.button("Relabel").click()
        expect(screen.legend("B")).to_contain_text("0")
        assert notebook.value("'B' not in set(query.obs['celltransfer_family'])")


def test_the_form_audits_and_matches_references(jupyter):
    other = simulate_lineages(seed=3)
    other.obs["cell_type"] = other.obs["cell_type"].cat.rename_categories({"Treg": "<b>mine"})
    for name, cells in {"one": simulate_lineages(seed=1), "two": other, "cells": simulate_lineages(seed=2)}.items():
        ct.write(cells, jupyter.folder / f"{name}.h5ad", overwrite=True)
    with jupyter.notebook("import celltransfer_nb as ct\nform = ct.app()\nform") as notebook:
        notebook.run_all()
        page = notebook.page
        page.get_by_label("Reference", exact=True).select_option(label="one.h5ad")
        page.get_by_role("button", name="Audit").click()
        expect(page.get_by_text("look mislabelled")).to_be_visible()
        expect(page.locator('.ct-chart[data-drawn][aria-label^="What each label"]')).to_be_visible()

        page.get_by_role("button", name="Add another reference").click()
        page.get_by_label("Reference 2", exact=True).select_option(label="two.h5ad")
        expect(page.locator('.ct-chart[aria-label^="Matched types"]')).to_contain_text("<b>mine (")
        page.get_by_label("Query", exact=True).select_option(label="cells.h5ad")
        page.get_by_role("button", name="Run", exact=True).and_(page.locator(".widget-button")).click()
        expect(page.get_by_text("Ran on 600 cells")).to_be_visible()
        assert notebook.value("len(form.model.types)") == 6
