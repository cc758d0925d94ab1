from playwright.sync_api import expect

from tests.browser.harness import until

SETUP = """
import celltransfer_nb as ct
from tests.simulate import simulate
reference, query = simulate(400, seed=1), simulate(300, batch=0.3, seed=2)
"""
# These few cells train in a moment, so the run is held at the second step of alignment until it is stopped.
HOLD = """
import time
from celltransfer_nb.widgets.monitor import monitor as module
module.PAUSE, module.LONGEST_PAUSE, listen = 0, 0, module.Monitor.__call__

def hold(monitor, event):
    listen(monitor, event)
    while "generator_loss" in event.figures and event.step == 2:
        time.sleep(0.05)

module.Monitor.__call__ = hold
"""
ANNOTATE = "ct.annotate(query, reference, label_key='cell_type', method='jind')"


def test_stop_keeps_the_best_state_and_ends_run_all(jupyter):
    with jupyter.notebook(SETUP + HOLD, ANNOTATE, "went_on = True") as notebook:
        notebook.run_all(wait=False)
        monitor = notebook.page.locator(".ct-monitor")
        for words in ("generator loss", "discriminator loss", "validation accuracy", "Aligning, step 2", " left"):
            expect(monitor).to_contain_text(words)
        monitor.get_by_role("button", name="Stop").click()
        expect(monitor).to_contain_text("Stopped: the best state so far was kept")
        expect(monitor.get_by_role("button")).to_have_count(0)
        until(lambda: notebook.outputs()[1][-1].get("ename") == "Stopped", "the interrupt")
        notebook.wait_idle()
        assert notebook.value("bool(query.uns['celltransfer']['stopped'])")
        assert notebook.value("float(ct.evaluate(query, 'cell_type')['raw'].iloc[0])") > 0.9
        assert not notebook.value("'went_on' in dir()")

        notebook.execute("module.Monitor.__call__ = listen")
        notebook.page.evaluate(f"{notebook.CURRENT}.model.cells.get(0).sharedModel.setSource('pass')")
        notebook.run_all()
        expect(monitor).to_contain_text("Done.")
        assert notebook.value("[went_on, bool(query.uns['celltransfer']['stopped'])]") == [True, False]
        (saved,) = notebook.outputs()[1]
        assert "<svg" in "".join(saved["data"]["text/html"])
