"""Times the widgets in JupyterLab under Chromium: python -m tests.benchmarks.bench_widgets [PART ...]

The part `recolour` runs jupyter-scatter beside the explorer if `--overlay` is a folder that has it:
pip install --no-deps --target FOLDER jupyter-scatter geoindex-rs pyarrow
"""

import argparse
import sys
import tempfile
from statistics import median

from playwright.sync_api import expect

import celltransfer_nb as ct
from tests.browser.harness import NO_CHROMIUM, Server, chromium
from tests.browser.screen import Screen

OPEN = "import anndata, celltransfer_nb as ct\ndemo = anndata.read_h5ad('demo.h5ad')"
RESAMPLE = "from tests.widgets.queries import resampled\nquery = resampled(demo, {})"
VIEWPORT = {"width": 1280, "height": 1150}

# Notes the time of each input event, and of the end of the frame that shows each change to a widget or a canvas.
STOPWATCH = """() => {
  const watch = (window.watch = { input: 0, painted: 0, firstDraw: 0, butMatrix: 0 });
  const painted = () => requestAnimationFrame(() => setTimeout(() => (watch.painted = performance.now())));
  for (const type of ["keydown", "click"]) addEventListener(type, (event) => {
    Object.assign(watch, { input: event.timeStamp, painted: 0, firstDraw: 0 });
  }, true);
  const ours = ({ target }) => target.closest?.(".ct-explorer");
  const butMatrix = (change) => ours(change) && !change.target.closest('[aria-label^="Matrix"]');
  const changes = new MutationObserver((list) => {
    if (list.some(ours)) painted();
    if (list.some(butMatrix)) requestAnimationFrame(() => setTimeout(() => (watch.butMatrix = performance.now())));
  });
  changes.observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-drawn"] });
  const spy = (kind, name, note) => {
    const original = kind.prototype[name];
    kind.prototype[name] = function (...values) { note(); return original.apply(this, values); };
  };
  spy(CanvasRenderingContext2D, "drawImage", painted);
  spy(WebGLRenderingContext, "drawArrays", () => (watch.firstDraw ||= performance.now()));
}"""


def timed(notebook, act, repeats, quiet=400):
    """Milliseconds from each input event to the last paint that follows it. The first is a warm-up."""
    times = []
    for _ in range(repeats + 1):
        act()
        notebook.value("None")
        notebook.page.wait_for_function(f"watch.painted && performance.now() - watch.painted > {quiet}", polling=200)
        times.append(
            notebook.page.evaluate(
                "Object.fromEntries(Object.entries(watch).map(([name, time]) => [name, time - watch.input]))"
            )
        )
    return {name: [time[name] for time in times[1:]] for name in times[0]}


def run_cell(notebook, code, *, wait=True):
    notebook.page.evaluate(f"code => {notebook.CURRENT}.model.cells.get(0).sharedModel.setSource(code)", code)
    notebook.run_all(wait=wait)


def slider(server):
    with server.notebook(OPEN, viewport=VIEWPORT) as notebook:
        notebook.run_all()
        notebook.page.evaluate(STOPWATCH)
        for n_cells in (10_000, 100_000):
            for truth in (None, "cell_type"):
                run_cell(notebook, f"{RESAMPLE.format(n_cells)}\nct.explore(query, truth_key={truth!r})")
                handle = Screen(notebook).handle("Outlier fraction")
                handle.focus()
                times = timed(notebook, lambda: notebook.page.keyboard.press("ArrowRight"), 15)["painted"]
                print(
                    f"slider, {n_cells:,} cells, truth {truth}: median {median(times):.0f}, worst {max(times):.0f} ms"
                )


def recolour(server):
    """A button has the kernel switch between two columns of groups."""
    button = (
        "import itertools, ipywidgets\ncolumns = itertools.cycle(['cell_type', 'celltransfer_best'])\n"
        "button = ipywidgets.Button(description='Recolour')\nbutton.on_click(lambda _: recolour(next(columns)))\n"
        "ipywidgets.VBox([button, widget])"
    )
    ours = "widget = ct.explore(query, layout='celltransfer_pca')\nrecolour = widget.color_by"
    theirs = (
        "import jscatter\nxy = query.obsm['celltransfer_pca']\n"
        "plot = jscatter.Scatter(data=query.obs.assign(x=xy[:, 0], y=xy[:, 1]), x='x', y='y', color_by='donor', "
        "width=350, height=330)\nwidget, recolour = plot.show(), lambda column: plot.color(by=column)"
    )
    with server.notebook(OPEN, viewport=VIEWPORT) as notebook:
        notebook.run_all()
        notebook.page.evaluate(STOPWATCH)
        has_peer = notebook.value("bool(__import__('importlib.util').util.find_spec('jscatter'))")
        for n_cells in (100_000, 1_000_000):
            notebook.execute(RESAMPLE.format(n_cells))
            for name, code in [("explorer", ours), ("jupyter-scatter", theirs)][: 1 + has_peer]:
                notebook.page.evaluate("watch.painted = 0")
                run_cell(notebook, f"{code}\n{button}")
                notebook.page.wait_for_function("watch.painted && performance.now() - watch.painted > 3000")
                times = timed(notebook, notebook.page.get_by_role("button", name="Recolour").click, 3, quiet=1500)
                if code == theirs:
                    notebook.problems.clear()  # it logs an error when it skips a frame
                # Without a graphics card WebGL is slow, so this is the least that jupyter-scatter could take with one.
                least = f" ({median(times['firstDraw']):.0f} ms before it starts to draw)" * (code == theirs)
                print(f"recolour, {n_cells:,} cells, {name}: median {median(times['painted']):.0f} ms{least}")


def cold(server):
    """The first call in a new kernel, on a new page."""
    for _ in range(3):
        with server.notebook(OPEN, viewport=VIEWPORT) as notebook:
            notebook.run_all()
            notebook.page.evaluate(STOPWATCH)
            started = notebook.page.evaluate("performance.now()")
            run_cell(notebook, "ct.explore(demo)", wait=False)  # the cell ends only when the charts' code is ready
            notebook.page.wait_for_selector(".ct-scatter[data-drawn]")
            mapped = notebook.page.evaluate("performance.now()")
            Screen(notebook)
            notebook.page.wait_for_function("performance.now() - watch.painted > 500")
            whole = notebook.page.evaluate("watch.painted")
            print(f"cold explore: map after {mapped - started:,.0f} ms, all views after {whole - started:,.0f} ms")


def monitor(server):
    """Runs with and without the monitor take turns, while the page draws it."""
    race = """
import time
times = {{True: [], False: []}}
for progress in [False, *[True, False, False, True] * {rounds}]:
    time.sleep(0.3)  # the page is still drawing the run before
    started = time.perf_counter()
    ct.annotate(query, reference, label_key="cell_type", method={method!r}, progress=progress)
    times[progress].append(time.perf_counter() - started)
"""
    with server.notebook(
        "import celltransfer_nb as ct\nreference, query = ct.datasets.demo()", viewport=VIEWPORT
    ) as notebook:
        notebook.run_all()
        for method, rounds in [("consensus", 4), ("jind", 3), ("tripletcell", 3)]:
            run_cell(notebook, race.format(method=method, rounds=rounds))
            expect(notebook.page.locator(".ct-monitor").last).to_contain_text("Done")
            watched, alone = median(notebook.value("times[True]")), median(notebook.value("times[False][1:]"))
            print(f"monitor, {method}: {watched:.2f} s against {alone:.2f} s without, {watched / alone - 1:+.1%}")


PARTS = {part.__name__: part for part in (slider, recolour, cold, monitor)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--overlay")
    arguments = parser.parse_args()
    reference, query = ct.datasets.demo()
    ct.annotate(query, reference, label_key="cell_type", progress=False)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        query.write_h5ad(f"{folder}/demo.h5ad")
        with Server(browser or sys.exit(NO_CHROMIUM), folder, arguments.overlay) as server:
            for name in arguments.parts:
                PARTS[name](server)
