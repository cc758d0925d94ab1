import json
import runpy
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BADGE = runpy.run_path(str(ROOT / "binder" / "badge.py"))


def test_the_launch_link_follows_the_address():
    index = "?urlpath=lab/tree/tutorials/index.ipynb"
    assert BADGE["launch_link"]("https://github.com/a/b.git") == f"https://mybinder.org/v2/gh/a/b/HEAD{index}"
    elsewhere = BADGE["launch_link"]("https://example.org/a/b", "v1")
    assert elsewhere == f"https://mybinder.org/v2/git/https%3A%2F%2Fexample.org%2Fa%2Fb/v1{index}"


def test_a_new_badge_replaces_the_old_one():
    readme, add = "# Title\n\nText.\n", BADGE["with_badge"]
    assert add(add(readme, "old"), "new") == add(readme, "new") == f"# Title\n\n{BADGE['BADGE']}(new)\n\nText.\n"


def test_the_workspace_opens_a_notebook_that_exists():
    layout = json.loads((ROOT / "binder" / "workspace.json").read_text())["data"]["layout-restorer:data"]
    assert (ROOT / layout["main"]["current"].removeprefix("notebook:")).is_file()
