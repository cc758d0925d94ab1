"""`celltransfer app`, as somebody who never opens a notebook uses it."""

import json
import os
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

import celltransfer_nb as ct
from celltransfer_nb.cli import main
from tests.browser.harness import PATIENCE, ROOT
from tests.simulate import simulate


@pytest.fixture
def served(tmp_path):
    """The command's process and the address that it printed, beside settings that it must not take up."""
    (kernel := tmp_path / "data/kernels/python3").mkdir(parents=True)
    (kernel / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "x", "language": "python"}))
    (tmp_path / "voila.json").write_text(json.dumps({"Voila": {"token": ""}}))
    (folder := tmp_path / "my cells").mkdir()
    ct.write(simulate(200, seed=1), folder / "known.h5ad")
    ct.write(simulate(150, seed=2), folder / "mine.h5ad")
    settings = {"JUPYTER_PATH": str(tmp_path / "data"), "JUPYTER_DATA_DIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "celltransfer_nb", "app", folder.name, "--no-browser"]
    # Tests that run in the background ignore Ctrl-C, and so would the command.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    app = subprocess.Popen(command, cwd=tmp_path, env=os.environ | settings, stdout=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    with app:
        try:
            yield app, app.stdout.readline().split()[-1]
        finally:
            app.terminate()


def test_the_whole_job_with_no_notebook(browser, served):
    app, address = served
    listening = [own.laddr.ip for own in psutil.Process(app.pid).net_connections() if own.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, outside = context.new_page(), []
        page.set_default_timeout(PATIENCE * 1000)
        for guess in (address.partition("?")[0], address[:-4]):
            assert urlsplit(context.request.get(guess).url).path == "/login"
        assert not psutil.Process(app.pid).children()

        page.route(
            lambda url: url.startswith("http") and urlsplit(url).hostname != "127.0.0.1",
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page.goto(address)
        page.get_by_label("Reference", exact=True).select_option(label="known.h5ad")
        page.get_by_label("Query", exact=True).select_option(label="mine.h5ad")
        page.get_by_role("button", name="Run", exact=True).click()
        expect(page.get_by_text("Ran on 150 cells")).to_be_visible()
        expect(page.locator(".ct-explorer canvas").first).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Labels (CSV)").click()
        labels = pd.read_csv(download.value.path())
        assert labels["celltransfer_best"].tolist() == simulate(150, seed=2).obs["cell_type"].tolist()
        assert not outside

        (first,) = psutil.Process(app.pid).children()
        page.reload()
        expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()
        first.wait(PATIENCE)
        (kernel,) = psutil.Process(app.pid).children()
        app.send_signal(signal.SIGINT)
        assert app.wait(PATIENCE) == 0
        kernel.wait(PATIENCE)


@pytest.mark.parametrize(("line", "words"), [("nowhere", "no folder 'nowhere'"), ("--port 70000", "from 1 to")])
def test_wrong_arguments_are_refused(line, words, capsys):
    assert main(["app", *line.split()]) == 1
    assert words in capsys.readouterr().err
