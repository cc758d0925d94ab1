"""Stop, wherever the monitor shows."""

import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import celltransfer_nb as ct
from tests.browser.harness import PATIENCE, ROOT, Server, until
from tests.browser.holding import Hold
from tests.simulate import simulate

SETUP = """
import sys, celltransfer_nb as ct
from tests.simulate import simulate
reference, query = simulate(400, seed=1), simulate(300, batch=0.3, seed=2)
"""
ANNOTATE = "ct.annotate(query, reference, label_key='cell_type', method='jind')"
TRAIN = "model = ct.train(reference, label_key='cell_type')\nmodel.save('model.safetensors')"


def stop(page, hold):
    """Press twice, as an impatient person does, and see that the kernel has heard while it is still held."""
    monitor = page.locator(".ct-monitor")
    expect(monitor).to_contain_text("2 of ")
    monitor.get_by_role("button", name="Stop").dblclick()
    expect(monitor.get_by_role("button", name="Stopping…")).to_be_disabled()
    expect(monitor).to_contain_text("Finishing with the best state so far")
    hold.release()


def errors(notebook):
    return [output for cell in notebook.outputs() for output in cell if output["output_type"] == "error"]


def test_stop_keeps_the_best_state_and_ends_run_all_and_an_interrupt_raises(jupyter, tmp_path):
    hold = Hold(tmp_path, "Aligning")
    with jupyter.notebook(SETUP + hold.code, ANNOTATE, "went_on = True") as notebook:
        notebook.run_all(wait=False)
        monitor = notebook.page.locator(".ct-monitor")
        for words in ("generator loss", "discriminator loss", "validation accuracy", "Aligning, step 2", " left"):
            expect(monitor).to_contain_text(words)
        stop(notebook.page, hold)
        expect(monitor).to_contain_text("Stopped: the best state so far was kept")
        expect(monitor.get_by_role("button")).to_have_count(0)
        notebook.wait_idle()
        assert notebook.value("bool(query.uns['celltransfer']['stopped'])")
        assert notebook.value("float(ct.evaluate(query, 'cell_type')['raw'].iloc[0])") > 0.9
        assert not notebook.value("'went_on' in dir()") and not errors(notebook)

        hold.again()
        notebook.run_all(wait=False)
        expect(monitor.get_by_role("status")).to_contain_text("Aligning  2 of")
        notebook.command("notebook:interrupt-kernel")
        (error,) = until(lambda: errors(notebook), "the interrupt")
        assert error["ename"] == "Stopped" and len(error["traceback"]) == 1
        expect(monitor).to_contain_text("sys.last_value.model")
        notebook.wait_idle()
        assert notebook.value("[type(sys.last_value.model).__name__, 'went_on' in dir()]") == ["Model", False]

        hold.release()
        notebook.run_all()
        expect(monitor).to_contain_text("Done.")
        assert notebook.value("[went_on, bool(query.uns['celltransfer']['stopped'])]") == [True, False]
        assert "<svg" in "".join(notebook.outputs()[1][0]["data"]["text/html"])


def test_after_stop_train_returns_the_kept_model_with_colabs_libraries(browser, tmp_path):
    if not (overlay := os.environ.get("CELLTRANSFER_IPYWIDGETS7")):
        pytest.skip("needs Colab's libraries in the folder CELLTRANSFER_IPYWIDGETS7, as .ci/run installs them")
    hold = Hold(tmp_path)
    with Server(browser, tmp_path, overlay) as server, server.notebook(SETUP + hold.code, TRAIN) as notebook:
        assert notebook.value("__import__('ipykernel').__version__").startswith("6.")
        notebook.run_all(wait=False)
        expect(notebook.page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
        # As in Colab, the button gets no control channel.
        notebook.page.evaluate(f"({notebook.CURRENT}).sessionContext.session.kernel.sendControlMessage = undefined")
        stop(notebook.page, hold)
        notebook.wait_for("model.stopped")
        assert ct.load(tmp_path / "model.safetensors").stopped and not errors(notebook)


def write_samples(folder):
    ct.write(simulate(200, seed=1), folder / "known.h5ad")
    ct.write(simulate(150, seed=2), folder / "mine.h5ad")


def run_the_form(page):
    page.get_by_label("Reference", exact=True).select_option(label="known.h5ad")
    page.get_by_label("Query", exact=True).select_option(label="mine.h5ad")
    page.locator(".jp-OutputArea").get_by_role("button", name="Run", exact=True).click()


def test_the_form_comes_back_after_a_reload_during_its_run_and_says_when_it_is_dead(jupyter, tmp_path):
    write_samples(jupyter.folder)
    hold = Hold(tmp_path)
    with jupyter.notebook(f"import celltransfer_nb as ct\n{hold.code}\nct.app()") as notebook:
        page = notebook.page
        notebook.run_all()
        run_the_form(page)
        expect(page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
        notebook.save()
        notebook.reload(wait=False)
        stop(page, hold)
        expect(page.locator(".ct-explorer")).to_contain_text("stopped")
        page.evaluate(f"{notebook.CURRENT}.sessionContext.shutdown()")
        expect(page.locator(".ct-dead").first).to_contain_text("no longer live")


def test_stop_in_the_form_with_no_notebook(browser, tmp_path):
    write_samples(tmp_path)
    hold = Hold(tmp_path)
    (startup := tmp_path / "ipython/profile_default/startup").mkdir(parents=True)
    (startup / "hold.py").write_text(hold.code)
    command = [sys.executable, "-m", "celltransfer_nb", "app", str(tmp_path), "--no-browser"]
    settings = os.environ | {"IPYTHONDIR": str(tmp_path / "ipython"), "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as app, browser.new_page() as page:
        try:
            page.set_default_timeout(PATIENCE * 1000)
            page.goto(app.stdout.readline().split()[-1])
            run_the_form(page)
            stop(page, hold)
            expect(page.locator(".ct-explorer")).to_contain_text("stopped")
            expect(page.locator(".ct-still")).to_be_hidden()
        finally:
            app.terminate()
        expect(page.locator(".ct-dead").first).to_contain_text("program")
