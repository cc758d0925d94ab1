"""Runs a tutorial from top to bottom in a fresh kernel that has no network."""

import os
import re
import shutil
from pathlib import Path

import nbformat
from nbclient import NotebookClient

TUTORIALS = Path(__file__).resolve().parents[2] / "tutorials"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
OFFLINE = """
def _offline(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("The notebook tried to use the network.")

__import__("sys").addaudithook(_offline)
"""


def read(name, settings=None):
    """The notebook, with other values typed in for its `settings`, such as `{"HIDDEN": "ductal"}`."""
    notebook = nbformat.read(TUTORIALS / f"{name}.ipynb", as_version=4)
    for setting, value in (settings or {}).items():
        line = re.compile(rf"^{setting} = .*", re.MULTILINE)
        (cell,) = [cell for cell in notebook.cells if line.search(cell.source)]
        cell.source = cell.source.replace(line.search(cell.source)[0], f"{setting} = {value!r}")
    return notebook


def solutions(notebook):
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return re.findall(r"<summary>Solution</summary>\s*```python\n(.*?)```", prose, re.DOTALL)


def run(notebook, folder, downloads=None, then=()):
    """Execute the notebook in `folder`, followed by the code in `then`, with a copy of `downloads` as its cache."""
    cache = Path(folder) / "cache"
    cache.mkdir(exist_ok=True)
    for path in downloads.iterdir() if downloads else []:
        shutil.copyfile(path, cache / path.name)
    notebook.cells = [nbformat.v4.new_code_cell(OFFLINE), *notebook.cells, *map(nbformat.v4.new_code_cell, then)]
    client = NotebookClient(notebook, timeout=600, store_widget_state=False, resources={"metadata": {"path": folder}})
    return client.execute(env=os.environ | ONE_THREAD | {"CELLTRANSFER_DATA": str(cache)})
