"""The explorer on a laptop, and the report on a phone."""

import itertools

import numpy as np
import pytest
from playwright.sync_api import expect

import celltransfer_nb as ct
from tests.browser.harness import until
from tests.browser.screen import Screen
from tests.widgets.long_names import SIXTY_NAMES, query_of

# The page's topmost element at each corner is the node's own, so nothing has cut or covered it.
IS_WHOLE = """node => {
  const { left, right, top, bottom } = node.getBoundingClientRect();
  node.style.pointerEvents = "auto";
  const corners = [left + 4, right - 4].flatMap(x => [top + 4, bottom - 4].map(y => document.elementFromPoint(x, y)));
  node.style.pointerEvents = "";
  return corners.every(found => node.contains(found));
}"""
INKED_SHAPE = """canvas => {
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const inked = [...Array(data.length / 4).keys()].filter(pixel => data[4 * pixel + 3]);
  const span = values => values.reduce((a, b) => Math.max(a, b)) - values.reduce((a, b) => Math.min(a, b));
  return span(inked.map(pixel => pixel % width)) / span(inked.map(pixel => Math.floor(pixel / width)));
}"""


@pytest.fixture(scope="module")
def sixty():
    query = query_of(SIXTY_NAMES)
    query.obsm["spatial"] = np.random.default_rng(0).random((query.n_obs, 3)) * [500, 1000, 7]
    return query


@pytest.fixture(scope="module")
def notebook(jupyter, sixty):
    demo = ct.datasets.demo()
    ct.annotate(demo[1], demo[0], label_key="cell_type", method="linear", progress=False)
    ct.write(demo[1], jupyter.folder / "demo.h5ad")
    ct.write(sixty, jupyter.folder / "sixty.h5ad")
    cells = [
        f"explorer = ct.explore(ct.read('{name}.h5ad'), truth_key='cell_type')\nexplorer" for name in ("demo", "sixty")
    ]
    with jupyter.notebook("import celltransfer_nb as ct", *cells, viewport={"width": 1280, "height": 800}) as notebook:
        notebook.run_all()
        yield notebook


def scrolled_to(notebook, number, height):
    notebook.page.set_viewport_size({"width": 1280, "height": height})
    root = notebook.page.locator(".ct-explorer").nth(number)
    root.evaluate("node => node.scrollIntoView()")
    screen = Screen(notebook, number)
    until(lambda: root.evaluate(f"node => (node.scrollIntoView(), ({IS_WHOLE})(node))"), "an explorer that fits")
    return screen


def test_the_explorer_fits_beside_the_file_browser(notebook):
    screen = scrolled_to(notebook, 0, 800)
    expect(notebook.page.locator("#filebrowser")).to_be_visible()
    screen.legend("delta").click()
    expect(screen.chart("Genes of the selection")).to_contain_text("Sst")
    parts = [screen.plane, screen.chart("Matrix"), screen.chart("Runners-up"), screen.chart("Histogram of novelty")]
    for part in [*parts, screen.button("Relabel")]:
        assert part.evaluate(IS_WHOLE)


def test_sixty_long_names_read_differently(notebook):
    screen = scrolled_to(notebook, 1, 720)
    names = screen.root.locator(".ct-legend .ct-name")
    assert len(set(names.all_text_contents())) == 61
    assert names.evaluate_all("nodes => nodes.every(node => node.scrollWidth <= node.clientWidth)")
    on_map = screen.root.locator(".ct-names span").all_text_contents()
    assert len(on_map) > 3 and set(on_map) <= set(names.all_text_contents())

    rows = screen.chart("Matrix").locator(".role-axis-label").last.locator("text")
    assert len(set(rows.all_text_contents()) - {""}) == 60
    rows.first.hover()
    expect(screen.chart("Matrix")).to_have_attribute("title", SIXTY_NAMES[0])
    screen.square(SIXTY_NAMES[-1], SIXTY_NAMES[-1]).click()  # the card scrolls both ways
    expect(screen.legend(SIXTY_NAMES[-1])).to_have_attribute("aria-pressed", "true")

    screen.button("Markers").click()
    rows = screen.chart("Marker genes").locator(".role-axis-label").last.locator("text")
    expect(rows.first).to_be_visible()
    assert len(set(rows.all_text_contents())) == rows.count() >= 60
    screen.menu("Genes of").select_option(index=4)
    expect(rows.first).to_have_text(screen.legend(SIXTY_NAMES[48]).locator(".ct-name").text_content())
    screen.button("Enlarge").last.click()
    expect(screen.plane).to_be_hidden()
    screen.button("Enlarge").click()
    expect(screen.plane).to_be_visible()


def test_the_tissue_keeps_its_shape_and_the_hover_card_is_whole_all_over_the_map(notebook):
    screen = scrolled_to(notebook, 1, 720)
    canvas, card = screen.plane.locator("canvas"), screen.root.locator(".ct-tip")
    screen.choose("Map", "Tissue (spatial)")
    until(lambda: abs(canvas.evaluate(INKED_SHAPE) - 0.5) < 0.03, "a tissue twice as high as wide")
    screen.choose("Map", "Quick layout")
    until(lambda: canvas.evaluate(INKED_SHAPE) > 1, "a layout that fills the map")
    notebook.execute("xy = explorer.map.scatter.xy / 65535")
    for corner in itertools.product([0, 0.6, 1], [0, 1]):
        notebook.page.mouse.move(0, 0)
        expect(card).to_be_hidden()
        x, y = screen.point(*notebook.value(f"xy[abs(xy - {corner}).sum(1).argmin()].tolist()"))
        until(lambda x=x, y=y: notebook.page.mouse.move(x, y) or card.is_visible(), "the card")
        assert card.evaluate(IS_WHOLE)


def test_the_report_is_whole_on_a_phone(browser, sixty, tmp_path):
    path = ct.report(sixty, tmp_path / "page.html", truth_key="cell_type", sample_key="donor")
    with browser.new_context(viewport={"width": 375, "height": 700}) as phone:
        page = phone.new_page()
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert page.locator("img").count() >= 10
        for picture in page.locator("img").all():
            picture.scroll_into_view_if_needed()
            assert picture.evaluate(IS_WHOLE)
