"""Times levels, several references and the audit at 130 types: python -m tests.benchmarks.bench_many_types [CELLS]"""

import sys
import tempfile
import time
import warnings
from statistics import median

import anndata as ad

import celltransfer_nb as ct
from tests.benchmarks.bench_widgets import STOPWATCH, VIEWPORT, run_cell, timed
from tests.browser.harness import Server, chromium
from tests.browser.screen import Screen
from tests.simulate import simulate

TYPES = [f"type {number:03}" for number in range(130)]
LEVELS = ["class", "subclass", "cell_type"]


def cells(n_cells, seed, batch=0.0):
    options = {"n_genes": 3000, "types": TYPES, "fold": 10, "batch": batch}
    parts = [
        simulate(min(n_cells, 10_000), seed=100 * seed + part, **options) for part in range(max(1, n_cells // 10_000))
    ]
    data = ad.concat(parts)
    codes = data.obs["cell_type"].cat.codes
    data.obs = data.obs.assign(
        **{"class": "class " + (codes // 25).astype(str), "subclass": "sub " + (codes // 5).astype(str)}
    )
    return data


def python_times(query, first, second):
    other = second.copy()
    other.obs["cell_type"] = other.obs["cell_type"].cat.rename_categories(lambda name: name.replace("type", "kind"))

    def annotate(reference, **options):
        return lambda: ct.annotate(query, reference, progress=False, **{"label_key": "cell_type"} | options)

    jobs = {
        "flat": annotate(first),
        "two references": annotate([first, second]),
        "two references, no name alike": annotate([first, other]),
        "audit of the query": lambda: ct.audit(query, label_key="cell_type"),
        "three levels": annotate(first, label_key=LEVELS),
    }
    seconds = {name: [] for name in jobs}
    for _ in range(3):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        print(f"{name}: {median(times):.2f} s, {median(times) / median(seconds['flat']):.2f} of flat")


def slider_times(query):
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, Server(browser, folder) as server:
        ct.write(query, server.folder / "query.h5ad")
        with server.notebook(
            "import celltransfer_nb as ct\nquery = ct.read('query.h5ad')", viewport=VIEWPORT
        ) as notebook:
            notebook.run_all()
            notebook.page.evaluate(STOPWATCH)
            for level in ("cell_type", "subclass"):
                # From where most cells lie, so that every step moves many of them.
                run_cell(notebook, f"ct.set_threshold(query, min_confidence=0.55)\nct.explore(query, level={level!r})")
                Screen(notebook).handle("Confidence below").focus()
                times = timed(notebook, lambda: notebook.page.keyboard.press("ArrowRight"), 12, quiet=700)
                others, matrix = (median(times[name]) for name in ("butMatrix", "painted"))
                print(f"slider at {level}: {others:.0f} ms, and the matrix after {matrix:.0f} ms")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    query = cells(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000, 1, batch=0.3)
    python_times(query, cells(20_000, 2), cells(10_000, 3, batch=0.15))
    slider_times(query)
