import base64
import re
from html import escape, unescape
from xml.etree import ElementTree

import pytest

import celltransfer_nb as ct
from tests.simulate import TYPES, simulate

MARKUP = "<script>alert(1)</script> & 'x'"


def test_a_report_holds_everything_as_text_and_needs_nothing_else(tmp_path):
    types = (MARKUP, "beta", "Gamma/PP")
    query = simulate(150, types=types, seed=2)
    ct.annotate(query, simulate(200, types=types, seed=1), label_key="cell_type", seed=7, progress=False)
    ct.relabel(query, [0, 1, 2], "<i>mine</i>")
    ct.write(query, tmp_path / "query.h5ad")
    options = {
        "truth_key": "cell_type",
        "sample_key": "donor",
        "title": MARKUP,
        "query_name": MARKUP,
        "reference_name": MARKUP,
    }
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


def methods_of(query, tmp_path, **options):
    page = ct.report(query, tmp_path / "page.html", **options).read_text(encoding="utf-8")
    return unescape(page.partition("<h2>Methods</h2>")[2].partition("<h2>")[0])


def test_the_methods_paragraph_tells_of_this_run_as_it_now_stands(pair, tmp_path):
    reference, query = pair
    ct.annotate(query, reference, label_key="cell_type", method="jind", adapt=False, seed=3, progress=False)
    ct.set_threshold(query, min_confidence=0.75, novelty=1)
    ct.relabel(query, [0, 1], "mine")
    text = methods_of(query, tmp_path, query_name="islets", reference_name="atlas")
    for words in ("300 cells of islets", "(atlas)", "seed 3", "not corrected", "below 0.75,", "labels of 2 cells"):
        assert words in text
    assert "(Goyal et al. 2022)" in text and "btac140" in text
    assert "Liu" not in text and "novelty" not in text


def test_the_methods_paragraph_names_and_cites_ready_made_references(tmp_path, nothing_downloaded):
    query = ct.datasets.demo()[1][::10].copy()
    ct.annotate(query, "human-pancreas", progress=False)
    text = methods_of(query, tmp_path)
    assert "(human-pancreas)" in text and "Baron et al. 2016, Cell Systems 3:346" in text and "orthologues" in text


def test_the_methods_paragraph_does_not_call_marker_lists_labelled_cells(tmp_path):
    query = ct.datasets.demo()[1][::10].copy()
    ct.annotate(query, {"beta": ["INS", "IAPP"], "alpha": ["GCG", "TTR"]}, progress=False)
    assert "marker lists for 2 types" in methods_of(query, tmp_path)


def test_the_methods_paragraph_names_each_of_several_references(pair, tmp_path):
    reference, query = pair
    ct.annotate(query, {"one": reference, "two": simulate(200, seed=5)}, label_key="cell_type", progress=False)
    assert "2 references (one; two)" in methods_of(query, tmp_path)


def test_spread_labels_are_told_from_a_persons(tmp_path):
    query = simulate(400, types=(*TYPES, "new"), fold=15, seed=2)
    ct.annotate(query, simulate(400, fold=15, seed=1), label_key="cell_type", progress=False)
    ct.relabel(query, (query.obs["cell_type"] == "new").to_numpy().nonzero()[0][:20], "new")
    ct.spread(query)
    n_spread = (query.obs["celltransfer"] == "new").sum() - 20
    page = ct.report(query, tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"A person corrected <b>20</b>.\n<b>{n_spread}</b> took a label that was spread" in page
    assert f"spread automatically to {n_spread} similar cells" in page and "<td>spread</td>" in page
