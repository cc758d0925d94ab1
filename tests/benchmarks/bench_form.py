"""Times each step of `celltransfer app` in Chromium: python -m tests.benchmarks.bench_form [--cells 0 100000]

The reference is the demo's. With 0 cells the query is the demo's too, and otherwise it is resampled as in
bench_commands. Each size gets a new server and a new page.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

import celltransfer_nb as ct
from tests.browser.bare_page import BarePage
from tests.browser.harness import NO_CHROMIUM, chromium, until

DOWNLOADS = {
    "Labels (CSV)": "query_labels.csv",
    "For Loupe or Seurat": "query_barcode_labels.csv",
    "Everything (h5ad)": "query_labelled.h5ad",
    "Report (HTML)": "query_report.html",
    "Model": "query_trained.model",
}
DRAWN = "document.querySelectorAll('.ct-scatter[data-drawn], .ct-chart[data-drawn]').length > 4"


@contextmanager
def step(name):
    start = time.perf_counter()
    yield
    print(f"{time.perf_counter() - start:6.1f} s  {name}", flush=True)


def find(selector, words):
    return f"[...document.querySelectorAll({selector!r})].find((part) => part.textContent.includes({words!r}))"


def says(words):
    return find("[role=status]", words)


def choose(page, menu, option):
    page.evaluate(
        f"""{{ const menu = {find(".widget-dropdown > label", menu)}.control;
        menu.value = {option!r}; menu.dispatchEvent(new Event("change", {{ bubbles: true }})); }}"""
    )


def write_inputs(folder, n_cells):
    reference, query = ct.datasets.demo()
    if n_cells:
        rows = np.random.default_rng(0).integers(reference.n_obs, size=n_cells)
        query = ad.AnnData(reference.X[rows], obs=pd.DataFrame(index=np.arange(n_cells).astype(str)), var=reference.var)
    ct.write(reference, folder / "reference.h5ad")
    ct.write(query, folder / "query.h5ad")
    print(f"{query.n_obs:,} cells, {(folder / 'query.h5ad').stat().st_size / 1e6:,.0f} MB")


def use_form(page, folder, downloads):
    run = find(".widget-button", "Run")
    with step("choose the reference, until its types are listed"):
        choose(page, "Reference", "reference.h5ad")
        page.wait(says("This column has"))
    with step("choose the query, until it is checked"):
        choose(page, "Query", "query.h5ad")
        page.wait(f"!{run}.disabled")

    choose(page, "Query", "Choose…")
    page.wait(says("Choose a reference and a query"))
    with step("upload the query, until it is checked"):
        page.set_files(f"{find('button', 'Upload query')}.nextSibling", folder / "query.h5ad")
        page.wait(f"!{run}.disabled")

    with step("Run, until the map and the charts are drawn"):
        page.evaluate(f"{run}.click()")
        page.wait(f"{says('Ran on')} && {DRAWN}")
    for label, name in DOWNLOADS.items():
        with step(f"download {label}"):
            page.evaluate(f"{find('button', label)}.click()")
            until((downloads / name).exists, name)  # it has another name until it is whole

    choose(page, "Reference", "Choose…")
    page.wait(says("Choose a reference and a query"))
    with step("choose a query with no reference, until one is suggested"):
        choose(page, "Query", "query.h5ad")
        page.wait(says("fits best"))


def measure(browser, folder):
    command = [sys.executable, "-m", "celltransfer_nb", "app", str(folder), "--no-browser"]
    downloads = folder / ".downloads"
    with (
        closing(BarePage(browser, downloads)) as page,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app,
    ):
        try:
            with step("celltransfer app, until the form is shown"):
                page.send("Page.navigate", url=app.stdout.readline().split()[-1])
                page.wait(find("button", "Upload query"))
            use_form(page, folder, downloads)
        finally:
            app.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cells", type=int, nargs="+", default=[0, 100_000])
    sizes = parser.parse_args().cells
    with chromium() as browser:
        for n_cells in sizes:
            with tempfile.TemporaryDirectory() as folder:
                write_inputs(Path(folder), n_cells)
                measure(browser or sys.exit(NO_CHROMIUM), Path(folder))


if __name__ == "__main__":
    main()
