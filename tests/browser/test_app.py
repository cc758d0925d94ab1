import os

import pandas as pd
from playwright.sync_api import expect

import celltransfer_nb as ct
from tests.browser.harness import ROOT
from tests.browser.screen import Screen, choose_in
from tests.simulate import simulate
from tests.widgets.form_user import cell_ranger_files

FORM = ROOT / "tutorials/08_form.ipynb"
TYPES = ("<b>alpha</b>", "=beta", "Gamma/PP")


def downloaded(page, label, path):
    with page.expect_download() as download:
        page.get_by_role("button", name=label, exact=True).click()
    download.value.save_as(path)
    return path


def pick(page, label, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=label, exact=True).last.click()
    chooser.value.set_files(files)


def test_from_files_to_downloads(jupyter, tmp_path):
    reference, query = simulate(200, types=TYPES, seed=1), simulate(600, types=TYPES, seed=2)
    reference.to_df().T.to_csv(jupyter.folder / "counts.csv")
    reference.obs[["donor", "cell_type"]].to_csv(jupyter.folder / "cells.csv")
    (tmp_path / "seurat.rds").write_bytes(b"R")
    ct.write(query, tmp_path / "mine.h5ad")
    assert (tmp_path / "mine.h5ad").stat().st_size > 2**21  # more than one piece, in both directions

    with jupyter.notebook(FORM) as notebook:
        notebook.run_all()
        page = notebook.page
        run = page.get_by_role("button", name="Run", exact=True).and_(page.locator(".widget-button"))
        expect(run).to_be_disabled()

        page.get_by_label("Reference", exact=True).select_option(label="counts.csv")
        expect(page.get_by_text("The reference has no column of labels")).to_be_visible()
        page.get_by_label("Cell table").first.select_option(label="cells.csv")
        expect(page.get_by_label("Label column")).to_have_value("cell_type")

        for name, words in (("seurat.rds", "as an R file"), ("mine.h5ad", "600 of the reference's 600 genes")):
            pick(page, "Upload query", tmp_path / name)
            expect(page.get_by_text(words)).to_be_visible()
        assert (jupyter.folder / "uploads" / "mine.h5ad").read_bytes() == (tmp_path / "mine.h5ad").read_bytes()

        page.get_by_label("Method").select_option("linear")
        run.click()
        expect(page.get_by_text("Ran on 600 cells")).to_be_visible()
        expect(page.locator(".jp-OutputArea canvas").first).to_be_visible()
        notebook.execute("form.explorer.selection = [0, 1]; form.explorer.relabel('mine')")

        table = pd.read_csv(downloaded(page, "Labels (CSV)", tmp_path / "labels.csv"))
        cells = ct.read(downloaded(page, "Everything (h5ad)", tmp_path / "labelled.h5ad"))
        report = downloaded(page, "Report (HTML)", tmp_path / "report.html").read_text(encoding="utf-8")
        assert table["celltransfer"][:2].tolist() == ["mine", "mine"] and "'=beta" in set(table["celltransfer"])
        assert cells.obs["celltransfer_best"].tolist() == query.obs["cell_type"].tolist()
        assert (cells.X != query.X).nnz == 0 and "A person corrected <b>2</b>" in report
        assert "<td>mine.h5ad</td>" in report and "<td>counts.csv</td>" in report
        short = pd.read_csv(downloaded(page, "For Loupe or Seurat", tmp_path / "short.csv"))
        assert short.columns.tolist() == ["Barcode", "celltransfer"] and short["celltransfer"][0] == "mine"

        code = page.locator("pre", has_text="reference = ct.read").inner_text()
        same = "query.obs['celltransfer_confidence'].equals(form.query.obs['celltransfer_confidence'])"
        assert notebook.execute(code, same)


def test_a_study_from_a_folder_or_a_sample_sheet(jupyter, tmp_path):
    (jupyter.folder / "study").mkdir()
    ct.write(simulate(200, seed=1), jupyter.folder / "known.h5ad")
    for number in range(4):
        ct.write(simulate(100, n_genes=600 + number, seed=2 + number), jupyter.folder / "study" / f"s{number}.h5ad")
    rows = {"path": [f"study/s{number}.h5ad" for number in range(4)], "condition": ["<b>a", "<b>a", "b", "b"]}
    pd.DataFrame(rows).to_excel(jupyter.folder / "sheet.xlsx", index=False)

    with jupyter.notebook(FORM) as notebook:
        notebook.run_all()
        page = notebook.page
        run = page.get_by_role("button", name="Run", exact=True).and_(page.locator(".widget-button"))
        page.get_by_label("Reference", exact=True).select_option(label="known.h5ad")
        page.get_by_label("Query", exact=True).select_option(label="study")
        expect(page.get_by_text("in 4 samples: 's0', 's1', 's2', 's3'")).to_contain_text("3 genes are listed in")
        expect(run).to_be_enabled()

        notebook.kernel.execute("import time; time.sleep(2)")  # the choice and the click wait for a busy kernel
        page.get_by_label("Query", exact=True).select_option(label="sheet.xlsx")
        run.click()
        expect(page.get_by_text("Ran on 400 cells from sheet.xlsx")).to_be_visible()
        expect(page.get_by_text("The 4 samples of under 1,000 cells").first).to_be_visible()
        report = downloaded(page, "Report (HTML)", tmp_path / "report.html").read_text(encoding="utf-8")
        assert "<td>s1</td><td>&lt;b&gt;a</td>" in report and "Adjusted p" in report


def test_with_no_reference_of_ones_own(jupyter, tmp_path):
    (tmp_path / "markers.csv").write_text("type,gene\nbeta,INS\nbeta,IAPP\n<b>alpha</b>,GCG\n<b>alpha</b>,TTR\n")
    with jupyter.notebook(FORM) as notebook:
        notebook.run_all()
        page = notebook.page
        run = page.get_by_role("button", name="Run", exact=True).and_(page.locator(".widget-button"))
        choose_in(page.get_by_label("Query", exact=True), "Example: mouse pancreas (Baron)")
        page.get_by_role("button", name="Use mouse-pancreas").click()
        expect(page.get_by_text("Using mouse-pancreas")).to_be_visible()

        notebook.kernel.execute("import time; time.sleep(2)")  # the search is typed while the kernel is busy
        page.get_by_label("Species").select_option("human")
        page.get_by_label("Search", exact=True).press_sequentially("pancreas")
        expect(page.get_by_label("Found").locator("option")).to_have_count(3)
        page.get_by_label("Found").select_option(index=0)
        page.get_by_role("button", name="Use this reference").click()
        expect(page.get_by_text("Using human-pancreas, with 13 types")).to_be_visible()
        run.click()
        expect(page.get_by_text("Ran on 1,886 cells")).to_be_visible()
        assert notebook.value("form.model.params['reference']") == "human-pancreas"

        choose_in(page.get_by_label("Reference", exact=True), "Marker genes for each type…")
        pick(page, "Upload marker table", tmp_path / "markers.csv")
        expect(page.get_by_label("Markers", exact=True)).to_have_value("beta: INS, IAPP\n<b>alpha</b>: GCG, TTR")
        expect(page.get_by_text("plainly fit a list")).to_contain_text("<b>alpha</b>")


def test_a_slow_laptop_from_cell_rangers_files_to_coming_back(jupyter, tmp_path):
    first, second = simulate(150, seed=3), simulate(150, seed=4)
    ct.write(simulate(200, seed=1), jupyter.folder / "atlas.h5ad")
    for cells, folder in ((first, tmp_path / "first"), (second, tmp_path / "second")):
        folder.mkdir()
        for name, content in cell_ranger_files(cells).items():
            (folder / name).write_bytes(content)

    with jupyter.notebook(FORM) as notebook:
        notebook.run_all()
        page = notebook.page
        run = page.get_by_role("button", name="Run", exact=True).and_(page.locator(".widget-button"))
        query = page.get_by_label("Query", exact=True)
        page.get_by_label("Reference", exact=True).select_option(label="atlas.h5ad")
        expect(page.get_by_text("This column has 4 names")).to_contain_text("Gamma/PP (")
        with notebook.busy():
            pick(page, "Upload query", list((tmp_path / "first").iterdir()))
        expect(run).to_be_enabled()

        notebook.execute("runs = []; form._results.observe(runs.append, 'children')")
        with notebook.throttled():
            with notebook.busy():
                run.dblclick()
                run.click()
            expect(page.get_by_text("Ran on 150 cells from uploads/sample;")).to_be_visible()
            screen = Screen(notebook)
            assert notebook.value("len(runs)") == 1
            notebook.execute("form.explorer.selection = [0, 1]; form.explorer.min_confidence = 0.9")
            screen.relabel("tip cell")
            expect(page.locator("pre", has_text="ct.replay(query")).to_contain_text("min_confidence=0.9")
            table = pd.read_csv(downloaded(page, "Labels (CSV)", tmp_path / "labels.csv"))
            assert table["cell"].tolist() == first.obs_names.tolist() and table["celltransfer"][0] == "tip cell"
            assert len(ct.load(downloaded(page, "Model", tmp_path / "my.model")).types) == 4

        pick(page, "Upload query", tmp_path / "second" / "matrix.mtx.gz")
        expect(page.get_by_text("Now upload the same sample's barcodes and features")).to_be_visible()
        expect(page.get_by_text("from the earlier run on uploads/sample")).to_have_count(2)
        expect(run).to_be_disabled()
        pick(page, "Upload a folder", tmp_path / "second")
        expect(run).to_be_enabled()
        assert notebook.value("form.query_source.loaded.obs_names[0]") == second.obs_names[0]

        notebook.restart()
        notebook.run_all()
        page.get_by_label("Reference", exact=True).select_option(label="atlas.h5ad")
        query.select_option(label="uploads/sample")
        run.click()
        expect(page.get_by_text("Your corrections to 2 cells and your thresholds were kept")).to_be_visible()


def test_a_script_that_loads_late_still_hears_the_kernel(jupyter):
    code = """
from celltransfer_nb.widgets.components.file_buttons import Download
from celltransfer_nb.widgets.components.messages import Message

class Late(Download):
    _esm = "await new Promise((resolve) => (AbortSignal.timeout(2500).onabort = resolve));" + Download._esm

button = Late("Before", Message(), "file.txt", lambda path: path.write_text("whole"))
button.label = "After"
button"""
    with jupyter.notebook(code) as notebook:
        notebook.run_all()
        with notebook.page.expect_download() as download:
            notebook.page.locator(".widget-button").click()
        assert download.value.path().read_text() == "whole"
        expect(notebook.page.locator(".widget-button")).to_have_text("After")  # a change that it missed


def test_many_pieces_arrive_in_order_even_after_one_has_failed(jupyter, tmp_path):
    code = """
import ipywidgets
from celltransfer_nb.widgets.components import file_buttons
from celltransfer_nb.widgets.components.messages import Message

def fail_once(*_, add=file_buttons._Arrival.add):
    file_buttons._Arrival.add = add
    raise OSError("The disk is full")

file_buttons._Arrival.add = fail_once
message, kept = Message(), []
up = file_buttons.Upload("Up", message, lambda paths: kept.append(paths[0].read_bytes()))
down = file_buttons.Download("Down", message, "file.bin", lambda path: path.write_bytes(kept[0]))
ipywidgets.VBox([up, down, message])"""
    (sent := tmp_path / "sent.bin").write_bytes(os.urandom(7 * 2**21 + 5))
    with jupyter.notebook(code) as notebook:
        notebook.run_all()
        pick(notebook.page, "Up", sent)
        expect(notebook.page.get_by_role("alert").filter(has_text="The disk is full")).to_be_visible()
        pick(notebook.page, "Up", sent)
        notebook.wait_for("kept")
        assert downloaded(notebook.page, "Down", tmp_path / "back.bin").read_bytes() == sent.read_bytes()
        assert notebook.value("len(kept)") == 1
