"""The explorer's controls in the shipped quickstart, under hands that are quicker than the kernel."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.harness import ROOT
from tests.browser.screen import Screen

LOG = "[entry['label'] for entry in explorer.corrections]"


@pytest.fixture(scope="module")
def open_notebook(jupyter, tmp_path_factory):
    document = nbformat.read(ROOT / "tutorials" / "00_quickstart.ipynb", 4)
    last = next(at for at, cell in enumerate(document.cells) if "= ct.explore(" in cell.source)
    document.cells = document.cells[: last + 1]
    path = tmp_path_factory.mktemp("quickstart") / "quickstart.ipynb"
    nbformat.write(document, path)
    with jupyter.notebook(path) as notebook:
        notebook.run_all()
        yield notebook


@pytest.fixture
def notebook(open_notebook):
    open_notebook.execute("while explorer.corrections: explorer.undo()\nexplorer.selection = []")
    yield open_notebook
    open_notebook.assert_clean()


@pytest.fixture
def screen(notebook):
    return Screen(notebook)


def settle(notebook, screen):
    """Whatever the page has sent reaches the kernel before this click does."""
    screen.legend("ductal").click()
    notebook.wait_for("explorer.state.caption == 'ductal'")


def test_a_busy_kernel_gets_the_whole_name_and_the_last_choice(notebook, screen):
    box = screen.root.get_by_placeholder("New type's name")
    with notebook.busy():
        screen.legend("delta").click()
        box.press_sequentially("tip cell")
        box.press("Enter")
        screen.button("Relabel").click()
        screen.legend("gamma").click()
        box.clear()
        box.press_sequentially("stalk cell")
        screen.button("Relabel").click()
        for label in ("alpha", "beta", "the model's label"):
            screen.choose("Label as", label)
        screen.button("Relabel").dblclick()
    settle(notebook, screen)
    assert notebook.value(LOG) == ["tip cell", "stalk cell", None]
    expect(screen.menu("Label as").locator("option:checked")).to_have_text("the model's label")
    expect(box).to_have_value("")
    screen.relabel("Beta")
    expect(screen.root).to_contain_text("Labelled “beta”")


def test_a_double_click_acts_once_and_two_presses_twice(notebook, screen):
    notebook.execute("for name in 'abcd': ct.relabel(query, [0], name)")
    with notebook.busy():
        screen.button("Undo").dblclick()
        screen.button("Undo").click()
        screen.button("Undo").click()
    settle(notebook, screen)
    assert notebook.value(LOG) == ["a"]
    screen.button("Redo").dblclick()
    screen.button("Most doubtful").dblclick()
    notebook.wait_for("explorer.state.caption.startswith('doubt 1 of')")
    assert notebook.value(LOG) == ["a", "b"]


def test_a_readout_takes_percentages_and_shares(notebook, screen):
    notebook.execute("explorer.outlier_fraction = 0.3")
    expect(screen.root).to_contain_text("30.0%")
    for slider, typed, key, shown, outcome in [
        ("Outlier fraction", "2%", "Enter", "2.0%", "outlier_fraction == 0.02"),
        ("Outlier fraction", "10", None, "10.0%", "outlier_fraction == 0.1"),
        ("Outlier fraction", "0.05", "Enter", "5.0%", "outlier_fraction == 0.05"),
        ("Confidence below", "20%", "Enter", "0.20", "min_confidence == 0.2"),
        ("Confidence below", "0,3", None, "0.30", "min_confidence == 0.3"),
        ("Confidence below", "high", "Enter", "0.30", "min_confidence == 0.3"),
    ]:
        readout = screen.root.locator(".widget-slider", has_text=slider).locator(".widget-readout")
        readout.fill(typed)
        if key:
            readout.press(key)
        settle(notebook, screen)  # which also leaves the readout
        notebook.wait_for(f"explorer.{outcome}")
        expect(readout).to_have_text(shown)
        notebook.execute("explorer.selection = []")


def test_a_busy_kernel_moves_only_the_line_that_was_slid(notebook, screen):
    moved = "[kind for kind, line in zip(F.types, F.thresholds.confidence) if line != 0.58]"
    notebook.execute("explorer.set_threshold(); explorer.thresholds.type_menu.label = 'beta'")
    expect(screen.menu("Unknown line for").locator("option:checked")).to_have_text("beta")
    with notebook.busy():
        screen.drag_slider("Confidence below", 40)
        screen.choose("Unknown line for", "alpha")
        expect(screen.handle("Confidence below")).to_be_hidden()
    expect(screen.handle("Confidence below")).to_be_visible()
    notebook.wait_for("explorer.state.fields.thresholds.confidence.max() > 0.7")
    assert notebook.execute("F = explorer.state.fields", moved) == ["beta"]
    screen.choose("Unknown line for", "all types")


def test_the_explorer_follows_a_cell_and_says_when_its_query_is_replaced(notebook, screen):
    notebook.execute("query.obs['leiden'] = 'old'; explorer.color_by('leiden')")
    expect(screen.legend("old")).to_be_visible()
    notebook.execute("query.obs['leiden'] = 'new'")
    expect(screen.legend("new")).to_be_visible()
    notebook.execute("query = query.copy()")
    expect(screen.root).to_contain_text("query no longer holds this explorer's cells")
    notebook.execute("query = explorer.query; explorer.color_by('label')")
    expect(screen.root).to_contain_text('query.obs["celltransfer"] holds these labels')
