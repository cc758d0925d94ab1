"""The quickstart as it is shipped, which is untrusted, through the mishaps of a workshop."""

import base64

import nbformat
from playwright.sync_api import expect

from tests.browser.harness import ROOT, until
from tests.browser.holding import Hold
from tests.browser.screen import Screen
from tests.browser.test_monitor_page import errors, stop

QUICKSTART = ROOT / "tutorials" / "00_quickstart.ipynb"


def show_cell(notebook, code):
    """JupyterLab draws only the cells that are in sight."""
    cells = nbformat.read(QUICKSTART, 4).cells
    place = next(at for at, cell in enumerate(cells) if cell.cell_type == "code" and code in cell.source)
    notebook.page.evaluate(f"{notebook.CURRENT}.content.scrollToItem({place}, 'start')")


def saved_pictures(notebook):
    pages = ["".join(output.get("data", {}).get("text/html", "")) for cell in notebook.outputs() for output in cell]
    return "".join(
        base64.b64decode(page.split("base64,")[1].split('"')[0]).decode() for page in pages if "<img" in page
    )


def test_stop_reload_restart_and_reopen(jupyter, tmp_path):
    hold = Hold(tmp_path)
    with jupyter.notebook(QUICKSTART) as notebook:
        page = notebook.page
        monitor, still = page.locator(".ct-monitor"), page.locator(".ct-still")
        expect(page.get_by_title("Notebook not trusted")).to_be_visible()
        notebook.execute(hold.code)
        with notebook.throttled():
            notebook.run_all(wait=False)
            show_cell(notebook, "ct.annotate(")
            stop(page, hold)
            expect(monitor).to_contain_text("Stopped: the best state so far was kept")
        notebook.wait_for("query.uns['celltransfer']['stopped'] and 'explorer' not in dir()")
        assert not errors(notebook) and not page.locator(".jp-Dialog").count()

        hold.again()
        notebook.run_all(wait=False)
        show_cell(notebook, "ct.annotate(")
        expect(monitor.get_by_role("button", name="Stop")).to_be_visible()
        notebook.save()
        notebook.reload(wait=False)
        stop(page, hold)
        expect(monitor).to_contain_text("The run has ended")
        monitor.get_by_role("button", name="Close").click()
        expect(monitor).to_have_count(0)
        notebook.wait_for("query.uns['celltransfer']['stopped']")
        show_cell(notebook, "ct.annotate(")
        expect(page.get_by_text("saved during training")).to_be_visible()

        notebook.run_all()
        show_cell(notebook, "ct.explore(")
        screen = Screen(notebook)
        expect(still).to_be_hidden()
        screen.legend("ductal").click()
        notebook.wait_for("explorer.selection")
        notebook.execute("explorer.relabel('duct of mine')")
        until(lambda: "duct of mine" in saved_pictures(notebook), "a picture with the correction")
        notebook.save()
        notebook.restart()
        expect(screen.root.get_by_role("alert").first).to_contain_text("no longer live")

        notebook.reload()
        show_cell(notebook, "ct.explore(")
        expect(page.get_by_text("model not found")).to_be_attached()
        expect(page.get_by_text("model not found")).to_be_hidden()
        expect(still).to_contain_text("Run All Cells")
        expect(still.get_by_role("img")).to_be_visible()
        assert still.get_by_role("img").evaluate("picture => picture.naturalWidth")
