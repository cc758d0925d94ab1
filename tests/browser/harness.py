"""A real Jupyter server on loopback, and notebooks on it that are open in Chromium."""

import ast
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from jupyter_client import BlockingKernelClient
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = int(os.environ.get("CELLTRANSFER_PATIENCE", 120))  # seconds; only a failing test waits this long
NO_CHROMIUM = "needs Chromium on PATH (apt install chromium, brew install chromium) or `playwright install chromium`"
SLOW_SCRIPT = "[anywidget] Failed to initialize model"  # after two seconds; `listening.js` repairs such a widget

expect.set_options(timeout=PATIENCE * 1000)


def until(condition, what="the condition"):
    """Wait for a call to return something true, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{what} did not come about"
        time.sleep(0.05)
    return result


def _traceback(error):
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.get("traceback", [])))


@contextmanager
def chromium():
    """A headless browser, or None where none is installed."""
    with sync_playwright() as playwright:
        names = ["chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path]
        path = next(filter(None, map(shutil.which, names)), None)
        yield path and playwright.chromium.launch(executable_path=path)


class Server:
    """Jupyter in `folder`, with settings of its own. `overlay` is a `pip install --target` folder that comes first."""

    def __init__(self, browser, folder, overlay=None):
        self.browser, self.folder, self.token = browser, Path(folder), secrets.token_hex()
        self.private = self.folder / ".jupyter"
        self.private.mkdir()
        names = "JUPYTER_CONFIG_DIR JUPYTER_DATA_DIR JUPYTER_RUNTIME_DIR JUPYTERLAB_WORKSPACES_DIR IPYTHONDIR"
        self.environment = os.environ | {name: str(self.private / name) for name in names.split()}
        self.environment["CELLTRANSFER_DATA"] = str(self.private / "cache")
        self.environment["PYTHONPATH"] = os.pathsep.join(str(path) for path in [overlay, ROOT] if path)
        if overlay:
            self.environment["JUPYTER_PATH"] = str(Path(overlay) / "share" / "jupyter")
        settings = self.private / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True)
        (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false", "checkForUpdates": false}')
        (settings / "themes.jupyterlab-settings").write_text('{"adaptive-theme": true}')

    def __enter__(self):
        options = [
            *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={self.token}"),
            *("--LabApp.extension_manager=readonly", "--LabApp.expose_app_in_browser=True"),
            "--JupyterNotebookApp.expose_app_in_browser=True",
        ]
        log = self.private / "server.log"
        with log.open("w") as output:
            command = [sys.executable, "-m", "jupyterlab", *options]
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdout=output, stderr=output
            )

        def address():
            assert self.process.poll() is None, log.read_text()
            notes = [path.read_text() for path in (self.private / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")]
            return any(notes) and "is running at" in log.read_text() and json.loads(notes[0])["url"]

        self.url = until(address, "the server's start")
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(PATIENCE)

    @contextmanager
    def notebook(self, *cells, frontend="lab", **page_options):
        """A new notebook of these code cells (or a copy of the one at a Path), open and not yet run.

        `frontend` is "lab" or "notebook". `page_options` go to Playwright, such as `color_scheme="dark"`.
        Leaving the block fails if the page logged an error or asked for anything that is not on loopback.
        """
        name = f"{secrets.token_hex(4)}.ipynb"
        for kept in self.folder.glob("corrections/explorer-*"):  # or the last notebook's clicks would come back
            kept.unlink()
        if isinstance(cells[0], Path):
            shutil.copy(cells[0], self.folder / name)
        else:
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
            document = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
            nbformat.write(document, self.folder / name)
        context = self.browser.new_context(**{"viewport": {"width": 1280, "height": 1100}} | page_options)
        try:
            route = {"lab": f"lab/workspaces/{name[:8]}/tree", "notebook": "notebooks"}[frontend]
            notebook = Notebook(self, context.new_page(), f"{self.url}{route}/{name}?token={self.token}")
            try:
                yield notebook
                notebook.assert_clean()
            finally:
                notebook.close()
        finally:
            context.close()


class Notebook:
    """`page` is Playwright's. `value` and `execute` reach the same kernel by the side door."""

    CURRENT = "window.jupyterapp?.shell.currentWidget"

    def __init__(self, server, page, url):
        self.server, self.page, self.problems = server, page, []
        self.allowed = [SLOW_SCRIPT]  # words of errors that a test expects the page to log
        page.set_default_timeout(PATIENCE * 1000)
        page.on("websocket", lambda socket: self._leaves(socket.url) and self.problems.append(socket.url))
        page.route(self._leaves, lambda route: (self.problems.append(f"left: {route.request.url}"), route.abort()))
        page.goto(url)
        self.wait_idle()
        # Only from here: Notebook 7 logs errors of its own while it starts, before any cell has run.
        page.on("console", lambda line: line.type == "error" and self.problems.append(f"{line.text} {line.location}"))
        page.on("pageerror", lambda error: self.problems.append(f"{error} {error.stack}"))
        self.kernel_id = page.evaluate(f"{self.CURRENT}.sessionContext.session.kernel.id")
        self.kernel = None
        self._connect()

    def _connect(self):
        if self.kernel is not None:
            self.kernel.stop_channels()
        connection = self.server.private / "JUPYTER_RUNTIME_DIR" / f"kernel-{self.kernel_id}.json"
        self.kernel = BlockingKernelClient(connection_file=str(connection))
        self.kernel.load_connection_file()
        self.kernel.start_channels(iopub=False, stdin=False, hb=False, control=False)

    @staticmethod
    def _leaves(url):
        return urlsplit(url).scheme not in ("blob", "data", "about") and urlsplit(url).hostname != "127.0.0.1"

    def wait_idle(self):
        kernel = f"{self.CURRENT}?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.connectionStatus === 'connected' && {kernel}.status === 'idle'")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def command(self, name, *, wait=True):
        """Run one of the front end's commands, such as "application:toggle-left-area"."""
        self.page.evaluate(f"async name => {{ {'await' * wait} jupyterapp.commands.execute(name) }}", name)

    def run_all(self, *, wait=True):
        """Run All and, unless told not to wait, fail on a cell that raised."""
        self.command("notebook:run-all-cells", wait=wait)
        if wait:
            errors = [output for cell in self.outputs() for output in cell if output["output_type"] == "error"]
            assert not errors, _traceback(errors[0])

    def outputs(self):
        """Each cell's outputs, as they would be saved."""
        return [cell.get("outputs", []) for cell in self.page.evaluate(f"{self.CURRENT}.model.toJSON().cells")]

    def execute(self, code, expression="None"):
        """Run code in the kernel, as a cell would, and return the value of an expression that is a literal."""
        wanted = {"value": f"repr({expression})"}
        reply = self.kernel.execute(code, user_expressions=wanted, store_history=False, reply=True, timeout=PATIENCE)
        if reply["content"]["status"] == "aborted":  # it was queued behind a cell that ended Run All
            return self.execute(code, expression)
        for result in (reply["content"], reply["content"].get("user_expressions", {}).get("value", {})):
            assert result["status"] == "ok", _traceback(result)
        return ast.literal_eval(ast.literal_eval(result["data"]["text/plain"]))

    def value(self, expression):
        return self.execute("pass", expression)

    def wait_for(self, expression):
        """Wait until an expression is true in the kernel."""
        until(lambda: self.value(f"bool({expression})"), expression)

    @contextmanager
    def busy(self):
        """The kernel runs a cell until the block ends, and so reads no widget's messages."""
        flag = self.server.private / secrets.token_hex(4)
        wait = f"p = pathlib.Path({str(flag)!r}); p.touch()\nwhile p.exists(): time.sleep(0.02)"
        self.kernel.execute(f"exec({f'import pathlib, time; {wait}'!r}, {{}})", store_history=False)
        until(flag.exists, "a busy kernel")
        self.page.wait_for_function(f"{self.CURRENT}.sessionContext.session.kernel.status === 'busy'")
        try:
            yield
        finally:
            flag.unlink()

    @contextmanager
    def throttled(self, rate=4):
        """The page's scripts run this many times slower until the block ends."""
        tools = self.page.context.new_cdp_session(self.page)
        tools.send("Emulation.setCPUThrottlingRate", {"rate": rate})
        try:
            yield
        finally:
            tools.send("Emulation.setCPUThrottlingRate", {"rate": 1})

    def save(self):
        self.page.evaluate(f"{self.CURRENT}.context.save()")

    def restart(self):
        """A new kernel under the same page, which keeps its outputs."""
        self.page.evaluate(f"{self.CURRENT}.sessionContext.restartKernel()")
        self.wait_idle()
        self._connect()

    def reload(self, *, wait=True):
        """Open the notebook again as it was last saved. Unless told not to, wait for an idle kernel.

        From then on JupyterLab may log that it cannot find the widgets that the page or the kernel has lost.
        """
        self.allowed += ["widget model not found", "Comm not found"]
        self.assert_clean()
        self.page.once("dialog", lambda dialog: dialog.accept())
        self.page.reload()
        self.page.wait_for_function(f"{self.CURRENT}?.sessionContext?.session?.kernel")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
        if wait:
            self.wait_idle()

    def assert_clean(self):
        problems = [problem for problem in self.problems if not any(words in problem for words in self.allowed)]
        self.problems = []
        assert not problems, "\n".join(problems)

    def close(self):
        self.kernel.stop_channels()
        self.page.close()
        address = f"{self.server.url}api/kernels/{self.kernel_id}"
        self.page.context.request.delete(address, headers={"Authorization": f"token {self.server.token}"})
