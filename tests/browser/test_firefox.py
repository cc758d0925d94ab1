"""The quickstart in Firefox, which Playwright can drive only in a build of its own."""

import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.browser.harness import PATIENCE, ROOT, Notebook, Server, until
from tests.browser.holding import Hold

NO_FIREFOX = "needs Firefox and geckodriver on PATH (micromamba install -c conda-forge firefox geckodriver)"
CURRENT = Notebook.CURRENT
KERNEL = f"{CURRENT}?.sessionContext?.session?.kernel"
COLORS_ON_THE_MAP = """(() => {
  const canvas = document.querySelector(".ct-plane canvas");
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  return new Set(new Uint32Array(pixels.buffer)).size;
})()"""


class Firefox(webdriver.Firefox):
    def value(self, expression):
        """Waits for a promise."""
        return self.execute_script(f"return {expression}")

    def find(self, selector, words=""):
        """Wait until an element shows these words."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((part) => part.checkVisibility())"
        script = f"return {shown}.find((part) => part.innerText.includes(arguments[1]))"
        return until(lambda: self.execute_script(script, selector, words), f"{words!r} in {selector}")

    def wait_idle(self):
        is_idle = f"{KERNEL}?.connectionStatus === 'connected' && {KERNEL}.status === 'idle'"
        until(lambda: self.value(is_idle) and not self.find_elements(By.ID, "jupyterlab-splash"), "an idle kernel")

    def show_cell(self, code):
        cells = self.value(f"{CURRENT}.model.toJSON().cells")
        place = next(at for at, cell in enumerate(cells) if cell["cell_type"] == "code" and code in cell["source"])
        self.value(f"{CURRENT}.content.scrollToItem({place}, 'start')")


@pytest.fixture
def firefox():
    program, driver = shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip(NO_FIREFOX)
    options = webdriver.FirefoxOptions()
    options.binary_location = str(Path(program).resolve())  # with both paths given, Selenium downloads nothing
    options.add_argument("-headless")
    with Firefox(options=options, service=webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(1280, 1100)
        browser.set_script_timeout(PATIENCE)
        yield browser


def test_the_quickstart(firefox, tmp_path):
    shutil.copy(ROOT / "tutorials" / "00_quickstart.ipynb", tmp_path)
    hold = Hold(tmp_path)
    with Server(None, tmp_path) as server:
        firefox.get(f"{server.url}lab/tree/00_quickstart.ipynb?token={server.token}")
        firefox.wait_idle()
        firefox.execute_script(f"return {KERNEL}.requestExecute({{code: arguments[0]}}).done", hold.code)
        firefox.value("void jupyterapp.commands.execute('notebook:run-all-cells')")
        firefox.show_cell("ct.annotate(")
        firefox.find(".ct-monitor", "2 of")
        firefox.find(".ct-stop").click()
        firefox.find(".ct-monitor", "Finishing with the best state")
        hold.release()
        firefox.find(".ct-monitor", "Stopped: the best state so far was kept")
        firefox.wait_idle()

        assert firefox.value("jupyterapp.commands.execute('notebook:run-all-cells')")
        firefox.show_cell("ct.explore(")
        firefox.find(".ct-scatter[data-drawn]")
        assert firefox.value(COLORS_ON_THE_MAP) > 10
        until(lambda: len(firefox.find_elements(By.CSS_SELECTOR, ".ct-chart[data-drawn] svg")) >= 4, "the charts")
        firefox.find(".ct-legend .ct-entry", "ductal").click()
        firefox.find(".ct-explorer", "cells selected")
        firefox.find(".ct-explorer input[placeholder^='New type']").send_keys("duct of mine", Keys.ENTER)
        firefox.find(".ct-legend .ct-entry", "duct of mine")

        firefox.value(f"{CURRENT}.context.save()")
        firefox.value(f"{CURRENT}.sessionContext.restartKernel()")
        firefox.find(".ct-dead", "no longer live")
        firefox.value(f"{CURRENT}.context.save()")
        firefox.refresh()
        firefox.wait_idle()
        firefox.show_cell("ct.explore(")
        firefox.find(".ct-still", "only a picture")
        until(lambda: "model not found" in firefox.value("document.body.textContent"), "JupyterLab's verdict")
        assert "model not found" not in firefox.value("document.body.innerText")
