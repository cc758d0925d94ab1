import base64
import re
from html import escape
from xml.etree import ElementTree

import pytest

import celltransfer_nb as ct
from tests.simulate import simulate

MARKUP = "<script>alert(1)</script> & 'x'"


def test_a_report_holds_everything_as_text_and_needs_nothing_else(tmp_path):
    types = (MARKUP, "beta", "Gamma/PP")
    query = simulate(150, types=types, seed=2)
    ct.annotate(query, simulate(200, types=types, seed=1), label_key="cell_type", seed=7, progress=False)
    ct.relabel(query, [0, 1, 2], "<i>mine</i>")
    ct.write(query, tmp_path / "query.h5ad")
    options = {"truth_key": "cell_type", "sample_key": "donor", "title": MARKUP}
    page = ct.report(ct.read(tmp_path / "query.h5ad"), tmp_path / "page.html", **options).read_text(encoding="utf-8")

    assert "<script" not in page and "<i>mine" not in page and escape("<i>mine</i>") in page
    assert not re.search(r"https?:|href=|url\(", page) and query.obs_names[0] not in page
    for words in ("A person corrected <b>3</b>", "Read as counts", "<td>seed</td><td>7</td>", "Effective"):
        assert words in page
    assert query.uns["celltransfer"]["genes"][1][0] in page
    pictures = [base64.b64decode(text) for text in re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)]
    assert page.count('src="data:image/') == page.count("src=") >= 6
    assert any(MARKUP[:12] in "".join(ElementTree.fromstring(picture).itertext()) for picture in pictures)


@pytest.mark.parametrize("kind", ["one cell", "no matrix", "all unknown"])
def test_a_report_on_little(kind, annotated, tmp_path):
    if kind == "one cell":
        annotated = annotated[:1].copy()
    elif kind == "no matrix":
        annotated.X = None
    else:
        ct.relabel(annotated, range(annotated.n_obs), "Unknown")
    page = ct.report(annotated, tmp_path / "page.html").read_text(encoding="utf-8")
    assert f"Of <b>{annotated.n_obs}</b> cells" in page
    assert ("Expression is not shown" in page) == (kind == "no matrix")


def test_a_report_never_replaces_data(annotated, tmp_path):
    with pytest.raises(ct.InputError, match=r"must end in \.html"):
        ct.report(annotated, tmp_path / "query.h5ad")


def test_a_report_replaces_a_report_but_another_page_only_when_asked(annotated, tmp_path):
    path, annotated = tmp_path / "web_summary.html", annotated[:1].copy()
    path.write_text("<h1>Cell Ranger</h1>")
    with pytest.raises(ct.InputError, match="overwrite=True"):
        ct.report(annotated, path)
    assert path.read_text() == "<h1>Cell Ranger</h1>"
    ct.report(annotated, path, overwrite=True)
    assert "<h1>Again</h1>" in ct.report(annotated, path, title="Again").read_text(encoding="utf-8")
