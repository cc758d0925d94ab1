import json
import os
import re

import nbformat
import pytest
from playwright.sync_api import expect

from celltransfer_nb.palette import RAMP, UNKNOWN_COLOR
from tests.browser.harness import ROOT, Server, until
from tests.browser.screen import Screen
from tests.widgets.queries import MARKUP, doubtful_query, forty_types

N_UNKNOWN = "int((query.obs['celltransfer'] == 'Unknown').sum())"
EXPLORE = "explorer = ct.explore(query, truth_key='cell_type')\nexplorer"


@pytest.fixture(scope="module")
def opening(tmp_path_factory):
    """A first cell that reopens a saved query, so that the explorer has no model."""
    path = tmp_path_factory.mktemp("query") / "query.h5ad"
    doubtful_query()[0].write_h5ad(path)
    return f"import anndata, numpy as np, celltransfer_nb as ct\nquery = anndata.read_h5ad({str(path)!r})"


@pytest.fixture(scope="module")
def open_notebook(jupyter, opening):
    with jupyter.notebook(opening, EXPLORE, "ran_to_the_end = True") as notebook:
        notebook.run_all()
        yield notebook


@pytest.fixture
def notebook(open_notebook):
    yield open_notebook
    open_notebook.execute("while explorer.corrections: explorer.undo()")
    open_notebook.execute(
        "explorer.selection = []; explorer.set_threshold(0.03, novelty=0.5); explorer.color_by('label')"
    )
    open_notebook.assert_clean()


@pytest.fixture
def screen(notebook):
    return Screen(notebook)


def slide_and_check(notebook, screen):
    before, grey = notebook.value(N_UNKNOWN), screen.pixels(UNKNOWN_COLOR)
    screen.drag_slider("Outlier fraction", 400)
    notebook.wait_for("explorer.outlier_fraction == 0.5")
    assert notebook.value("set(query.uns['celltransfer']['thresholds']['outlier_fraction'].tolist())") == {0.5}
    after = notebook.value(N_UNKNOWN)
    assert after > before
    expect(screen.legend("Unknown").locator(".ct-count")).to_have_text(str(after))
    expect(screen.root.locator(".ct-large")).to_contain_text(f"{after} Unknown")
    until(lambda: screen.pixels(UNKNOWN_COLOR) > grey, "more grey on the map")
    rejected = notebook.value(
        "int(((query.obs['celltransfer'] == 'Unknown') & (query.obs['cell_type'] == 'beta')).sum())"
    )
    expect(screen.square("beta", "Unknown")).to_have_attribute("aria-label", re.compile(f"cells: {rejected};"))
    expect(screen.root.locator(".ct-figures")).to_contain_text(f"Rejected{after / 600:.1%}")


def click_a_square_and_check(notebook, screen):
    screen.square("beta", "beta").click()
    wanted = notebook.value(
        "np.flatnonzero((query.obs['cell_type'] == 'beta') & (query.obs['celltransfer'] == 'beta')).tolist()"
    )
    notebook.wait_for(f"explorer.selection == {wanted}")
    expect(screen.root).to_contain_text(f"{len(wanted)} cells selected")
    expect(screen.legend("beta")).to_have_attribute("aria-pressed", "true")
    alpha = notebook.value("query.uns['celltransfer_colors'][0]")
    until(lambda: screen.pixels(alpha) == 0, "the other cells' fading")
    expect(screen.chart("Genes of the selection").locator("text").first).to_have_text(re.compile(r"GENE[23]\d$"))


def lasso_relabel_undo_and_check(notebook, screen):
    screen.drag((-0.02, -0.02), (0.5, -0.02), (0.5, 1.02), (-0.02, 1.02))
    notebook.execute("x = explorer.map.scatter.xy[:, 0] / 65535")
    notebook.wait_for("set(np.flatnonzero(x < 0.49)) <= set(explorer.selection) <= set(np.flatnonzero(x < 0.51))")
    chosen, labels = notebook.value("explorer.selection"), notebook.value("query.obs['celltransfer'].tolist()")
    assert 0 < len(chosen) < 600

    screen.relabel("my type")
    expect(screen.legend("my type").locator(".ct-count")).to_have_text(str(len(chosen)))
    assert notebook.value("np.flatnonzero(query.obs['celltransfer'] == 'my type').tolist()") == chosen
    color = notebook.value("query.uns['celltransfer_colors'][-2]")
    until(lambda: screen.pixels(color) > 0, "the new type's colour")
    expect(screen.root.get_by_role("status").last).to_contain_text(f"{len(chosen)} corrected cells")

    screen.button("Undo").click()
    expect(screen.legend("my type")).to_have_count(0)
    assert notebook.value("query.obs['celltransfer'].tolist()") == labels
    until(lambda: screen.pixels(color) == 0, "the old colours")
    screen.button("Redo").click()
    expect(screen.legend("my type")).to_be_visible()


def test_run_all_goes_past_the_explorer_and_leaves_a_picture(notebook):
    assert notebook.value("ran_to_the_end")
    assert "<img" in "".join(notebook.outputs()[1][1]["data"]["text/html"])
    assert not notebook.value("{'torch', 'altair', 'numba'} & set(__import__('sys').modules)")


def test_dragging_the_slider(notebook, screen):
    slide_and_check(notebook, screen)


def test_clicking_the_matrix(notebook, screen):
    click_a_square_and_check(notebook, screen)


def test_lasso_relabel_undo_and_download(notebook, screen):
    lasso_relabel_undo_and_check(notebook, screen)
    with notebook.page.expect_download() as download:
        screen.button("Download log").click()
    assert json.loads(download.value.path().read_text()) == notebook.value("explorer.corrections")


def test_one_type_s_slider_and_the_keyboard(notebook, screen):
    screen.choose("Unknown line for", "beta")
    notebook.wait_for("explorer.thresholds.type_menu.label == 'beta'")
    expect(screen.handle("Outlier fraction")).to_be_visible()  # the last type's slider is hidden, and takes no key
    screen.handle("Outlier fraction").press("ArrowRight")
    notebook.wait_for(
        "query.uns['celltransfer']['thresholds']['outlier_fraction'].tolist() == [0.03, 0.035, 0.03, 0.03]"
    )
    screen.choose("Unknown line for", "all types")
    expect(screen.root).to_contain_text("1 type set apart")

    for key in ("ArrowDown", "Enter"):
        screen.chart("Matrix").press(key)
    notebook.wait_for("set(query.obs['celltransfer'].iloc[explorer.selection]) == {'alpha'}")
    screen.plane.press("Escape")
    notebook.wait_for("explorer.selection == []")
    screen.legend("ductal").press("Enter")
    notebook.wait_for("explorer.selection == np.flatnonzero(query.obs['celltransfer'] == 'ductal').tolist()")


def test_the_confidence_slider_is_followed_by_the_other_and_not_undone_by_it(notebook, screen):
    screen.drag_slider("Confidence below", -400)
    notebook.wait_for("explorer.min_confidence == 0")
    expect(screen.root.locator(".widget-readout").nth(1)).to_have_text("0.0%")
    notebook.kernel.execute("import time; time.sleep(2)", store_history=False)  # the moves queue up behind it
    screen.drag_slider("Confidence below", 400)
    notebook.wait_for("explorer.min_confidence == 1")
    screen.legend("Unknown").click()  # whatever the sliders sent back comes before this
    notebook.wait_for("explorer.selection")
    assert notebook.value("set(query.uns['celltransfer']['thresholds']['confidence'].tolist())") == {1}


def test_a_value_from_code_is_not_rounded_by_the_slider(notebook, screen):
    notebook.execute("ct.set_threshold(query, 0.1234)")
    expect(screen.root.locator(".widget-readout").nth(1)).to_have_text(re.compile(r"12\.[35]%"))
    screen.legend("beta").click()  # whatever the slider sent back comes before this
    notebook.wait_for("explorer.selection")
    assert notebook.value("explorer.outlier_fraction") == 0.1234


def test_hover_zoom_pan_and_a_gene(notebook, screen):
    across, up = notebook.value("(explorer.map.scatter.xy[0] / 65535).tolist()")
    notebook.page.mouse.move(*screen.point(across, up))
    expect(screen.root.locator(".ct-tip")).to_contain_text(re.compile("cell2-.*confidence.*Runner-up.*Could be"))

    picture = screen.plane.locator("canvas").first
    whole = picture.evaluate("canvas => canvas.toDataURL()")
    notebook.page.mouse.wheel(0, -400)
    zoomed = until(lambda: (now := picture.evaluate("canvas => canvas.toDataURL()")) != whole and now, "zooming")
    screen.button("Pan").click()
    screen.drag((0.5, 0.5), (0.7, 0.6))
    until(lambda: picture.evaluate("canvas => canvas.toDataURL()") != zoomed, "panning")
    screen.button("Fit").click()
    screen.button("Lasso").click()
    until(lambda: picture.evaluate("canvas => canvas.toDataURL()") == whole, "the whole map")
    assert notebook.value("explorer.selection") == []

    screen.root.get_by_placeholder("Type a gene").fill("gene100")
    expect(screen.root.locator(".ct-ramp")).to_be_visible()
    until(lambda: screen.pixels(RAMP[-1]) > 0, "the highest colour")


def test_the_other_tabs(notebook, screen):
    screen.button("Novel groups").click()
    screen.button("Select novel 1").click()
    notebook.wait_for("set(query.obs['cell_type'].iloc[explorer.selection]) == {'hidden'}")
    screen.button("Differences").click()
    expect(screen.chart("Genes that differ")).to_contain_text(re.compile(r"GENE1[0-3]\d \*"))
    screen.button("Samples").click()
    screen.chart("Labels in each").locator('path[aria-label*="sample: b;"][aria-label*="label: beta;"]').click()
    wanted = "(query.obs['donor'] == 'b') & (query.obs['celltransfer'] == 'beta')"
    notebook.wait_for(f"explorer.selection == np.flatnonzero({wanted}).tolist()")
    screen.button("Markers").click()
    screen.chart("Marker genes").locator('path[aria-label*="gene: GENE"]').first.click()
    expect(screen.root.locator(".ct-legend")).to_contain_text("GENE")
    screen.button("Matrix").click()


def test_differences_in_a_study_catch_up_with_clicks_on_a_busy_kernel(jupyter):
    code = (
        "import celltransfer_nb as ct\nfrom tests.widgets.queries import labelled_study\nct.explore(labelled_study())"
    )
    with jupyter.notebook(code) as notebook:
        notebook.run_all()
        screen = Screen(notebook)
        screen.button("Differences").click()
        screen.legend("alpha").click()
        expect(screen.chart("Genes that differ")).to_contain_text("all other cells")
        with notebook.busy():
            screen.choose("Selection against", "beta")
            screen.legend("ductal").click()
        expect(screen.chart("Genes that differ")).to_contain_text(re.compile(r"beta \(.*GENE6\d \*"))
        expect(screen.root.get_by_text("the test is over 4 samples")).to_be_in_viewport(ratio=1)


def test_two_explorers_forty_types_and_markup_in_the_dark(jupyter, opening, tmp_path):
    forty_types().write_h5ad(tmp_path / "forty.h5ad")
    second = f"other = anndata.read_h5ad({str(tmp_path / 'forty.h5ad')!r})\nct.explore(other, truth_key='cell_type')"
    with jupyter.notebook(
        opening, EXPLORE, second, color_scheme="dark", viewport={"width": 1280, "height": 2600}
    ) as notebook:
        notebook.run_all()
        first, forty = Screen(notebook, 0), Screen(notebook, 1)
        for name in MARKUP:
            forty.legend(name).click()
            expect(forty.root).to_contain_text(f"selected: {name}")
        forty.chart("Matrix").locator("path[aria-label*='onerror']").first.hover()
        expect(notebook.page.locator("#vg-tooltip-element")).to_contain_text(MARKUP[0])
        forty.relabel("<i>new</i>")
        forty.button("Log").click()
        expect(forty.root.locator("td").nth(1)).to_have_text("<i>new</i>")
        assert notebook.page.locator(".ct-explorer img, #vg-tooltip-element img").count() == 0
        assert forty.root.evaluate("node => node.scrollWidth <= node.clientWidth + 1")
        ink = forty.chart("Histogram").locator("text").first.evaluate("node => getComputedStyle(node).fill")
        assert min(map(float, re.findall(r"[\d.]+", ink)[:3])) > 200

        assert notebook.value("[explorer.selection, explorer.corrections]") == [[], []]
        click_a_square_and_check(notebook, first)
        notebook.page.wait_for_function(f"{notebook.CURRENT}.context.save().then(() => true)")
        notebook.page.reload()
        expect(Screen(notebook, 1).legend("<i>new</i>")).to_be_visible()


def test_notebook_7(jupyter, opening):
    with jupyter.notebook(opening, EXPLORE, frontend="notebook") as notebook:
        notebook.run_all()
        slide_and_check(notebook, Screen(notebook))
        lasso_relabel_undo_and_check(notebook, Screen(notebook))


def test_ipywidgets_7(browser, opening, tmp_path):
    if not (overlay := os.environ.get("CELLTRANSFER_IPYWIDGETS7")):
        pytest.skip("needs ipywidgets 7.7 in the folder CELLTRANSFER_IPYWIDGETS7, as .ci/run installs it")
    monitor = "from celltransfer_nb.widgets.monitor.monitor import Monitor\nMonitor()"
    with Server(browser, tmp_path, overlay) as server, server.notebook(opening, EXPLORE, monitor) as notebook:
        notebook.run_all()
        assert notebook.value("__import__('ipywidgets').__version__").startswith("7.7")
        screen = Screen(notebook)
        click_a_square_and_check(notebook, screen)
        screen.button("Clear").click()
        notebook.wait_for("not explorer.selection")
        slide_and_check(notebook, screen)
        lasso_relabel_undo_and_check(notebook, screen)
        expect(notebook.page.locator(".ct-monitor")).to_contain_text("Stop")


def test_spreading_in_the_tutorial_with_a_busy_kernel(jupyter, full_cache, tmp_path):
    document = nbformat.read(ROOT / "tutorials" / "04_novel_type.ipynb", 4)
    last = next(at for at, cell in enumerate(document.cells) if "ct.explore(" in cell.source)
    document.cells = document.cells[: last + 1]
    nbformat.write(document, tmp_path / "tutorial.ipynb")
    n_spread = "int((query.obs['celltransfer_reason'] == 'spread from a correction').sum())"
    with jupyter.notebook(tmp_path / "tutorial.ipynb") as notebook:
        notebook.execute(f"import os; os.environ['CELLTRANSFER_DATA'] = {str(full_cache)!r}")
        notebook.run_all()
        screen, release = Screen(notebook), tmp_path / "release"
        count = screen.legend("gamma").locator(".ct-count")
        notebook.kernel.execute(f"import time\nwhile not os.path.exists({str(release)!r}): time.sleep(0.05)")
        screen.button("Spread").dblclick()
        expect(count).to_have_text("20")
        release.touch()
        notebook.wait_for(f"{n_spread} > 100")
        spread = notebook.value(n_spread)
        expect(screen.root.get_by_role("status").last).to_contain_text(f"20 corrected cells and {spread} spread labels")
        expect(screen.root).to_contain_text(f"{spread} cells selected")
        screen.button("Undo").click()
        expect(count).to_have_text("20")
        screen.button("Redo").click()
        expect(count).to_have_text(f"{spread}/{20 + spread}")
        assert notebook.value(n_spread) == spread
