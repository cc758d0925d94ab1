"""The public surface, and the manual's examples."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import celltransfer_nb as ct

ROOT = Path(__file__).parents[1]
FUNCTIONS = [name for name in ct.__all__ if inspect.isfunction(getattr(ct, name))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if EXAMPLE.search(page.read_text("utf-8"))
]


def test_importing_loads_no_heavy_library():
    code = "import sys, celltransfer_nb; print(*{'numpy', 'torch', 'anndata', 'altair'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_public_functions_are_alike_and_in_the_manual(name):
    function = getattr(ct, name)
    parameters = inspect.signature(function).parameters.values()
    assert sum(parameter.kind is parameter.POSITIONAL_OR_KEYWORD for parameter in parameters) <= 3
    assert function.__doc__
    assert re.search(rf"^::: celltransfer_nb\S*\.{name}$", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)


@pytest.mark.filterwarnings("error::celltransfer_nb.InputWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    if "human-blood" in "".join(EXAMPLE.findall(page.read_text("utf-8"))):
        request.getfixturevalue("downloaded")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLE.findall(page.read_text("utf-8"))), page.name, "exec"), {})


def test_only_the_results_package_touches_the_record():
    package = ROOT / "celltransfer_nb"
    use = re.compile(r"\.uns(\[|\.get\()[\w.]*key\b|\.entries\b")
    users = {path.parent for path in package.rglob("*.py") if use.search(path.read_text("utf-8"))}
    assert users == {package / "results"}


def test_every_chart_is_in_the_manual():
    listed = re.findall(
        r"^::: celltransfer_nb\.plots\.views\.\w+\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M
    )
    assert sorted(listed) == [name for name in dir(ct.pl) if not name.startswith("_")]
