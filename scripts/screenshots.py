"""Photographs the widgets on the demo, in JupyterLab under Chromium: python -m scripts.screenshots"""

import sys
import tempfile

from playwright.sync_api import expect

from tests.browser.harness import NO_CHROMIUM, ROOT, Server, chromium
from tests.browser.screen import Screen

IMAGES = ROOT / "docs" / "images"
CELLS = [
    "import celltransfer_nb as ct\nreference, query = ct.datasets.demo()",
    "ct.annotate(query, reference, label_key='cell_type', method='jind', key_added='jind')",
    "ct.annotate(query, reference, label_key='cell_type', progress=False)",
    "ct.explore(query, truth_key='cell_type')",
    "partial = reference[reference.obs['cell_type'] != 'endothelial']",  # so that there is a novel group to show
    "ct.annotate(query, partial, label_key='cell_type', progress=False, key_added='partial')",
    "ct.explore(query, reference=partial, key='partial')",
]
PAGE = {"viewport": {"width": 1280, "height": 3000}, "device_scale_factor": 1.5}


def photograph(notebook, part, name):
    notebook.value("None")  # the kernel has answered every click
    notebook.page.mouse.move(0, 0)
    notebook.page.evaluate("document.activeElement.blur()")
    notebook.page.wait_for_timeout(1500)  # for cells that are still gliding
    box = part.bounding_box()
    clip = {"x": box["x"] - 6, "y": box["y"] - 4, "width": box["width"] + 12, "height": box["height"] + 8}
    notebook.page.screenshot(path=IMAGES / name, clip=clip)


def main(server):
    with server.notebook(*CELLS, **PAGE) as notebook:
        notebook.command("application:toggle-left-area")
        notebook.run_all()
        photograph(notebook, notebook.page.locator(".ct-monitor"), "monitor.png")

        scored = Screen(notebook, 0)
        scored.legend("delta").click()
        expect(scored.chart("Genes of the selection")).to_contain_text("Sst")
        photograph(notebook, scored.root, "explorer.png")

        notebook.page.emulate_media(color_scheme="dark")
        expect(notebook.page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        expect(notebook.page.locator("#jupyterlab-splash")).to_have_count(0)
        aligned = Screen(notebook, 1)
        aligned.button("Novel groups").click()
        photograph(notebook, aligned.root, "explorer-dark.png")


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        Server(browser or sys.exit(NO_CHROMIUM), folder) as jupyter,
    ):
        main(jupyter)
