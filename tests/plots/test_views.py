from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct
from celltransfer_nb.palette import UNKNOWN_COLOR, type_colors
from tests.plots.drawn import svg
from tests.widgets.queries import MARKUP, forty_types, resampled

VIEWS = {
    "embedding": lambda query: ct.pl.embedding(query, cells=range(50)),
    "alignment": ct.pl.alignment,
    "confusion": lambda query: ct.pl.confusion(query, "cell_type"),
    "clusters": ct.pl.confusion,
    "alluvial": lambda query: ct.pl.alluvial(query, "cell_type"),
    "labels": ct.pl.labels,
    "selection": lambda query: ct.pl.selection(query, query.obs["cell_type"].isin(MARKUP)),
}


@pytest.fixture(scope="module")
def forty():
    return forty_types()


def words(chart):
    return [node.text for node in ElementTree.fromstring(svg(chart)).iter() if node.text]


def rows(chart, field):
    tables = [pd.DataFrame(table) for table in chart.to_dict()["datasets"].values()]
    return max((table for table in tables if field in table), key=len)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_labels_with_markup_stay_text(forty, view):
    assert any(word.startswith("<b>bold</") for word in words(view(forty)))


def test_the_matrix_counts_the_labels_as_they_stand(annotated):
    ct.set_threshold(annotated, novelty=annotated.obs["celltransfer_novelty"].median())
    ct.relabel(annotated, range(7), "mine")
    drawn = rows(ct.pl.confusion(annotated, "donor"), "share").set_index(["group", "label"])["cells"].to_dict()
    assert drawn == annotated.obs.groupby(["donor", "celltransfer"], observed=True).size().to_dict()
    assert {"Unknown", "mine"} <= {label for _, label in drawn}


def test_a_type_has_one_colour_in_every_column_and_subset(annotated):
    colors = dict(zip(annotated.obs["celltransfer"].cat.categories, annotated.uns["celltransfer_colors"], strict=True))
    subset = annotated[annotated.obs["cell_type"] != "alpha"].copy()
    for color in ("label", "cell_type"):
        scale = ct.pl.embedding(subset, color).to_dict()["encoding"]["color"]["condition"]["scale"]
        assert scale["range"] == [colors[name] for name in scale["domain"]]


def test_charts_side_by_side_keep_their_own_colours(annotated):
    ct.relabel(annotated, [0], "Unknown")
    assert UNKNOWN_COLOR in svg(ct.pl.embedding(annotated, "donor") | ct.pl.embedding(annotated, "label"))


def test_a_gene_is_drawn_as_its_log_expression(annotated):
    drawn = np.sort(rows(ct.pl.embedding(annotated, "gene3"), "value")["value"])
    counts = annotated.X.toarray()
    np.testing.assert_allclose(drawn, np.sort(np.log1p(1e4 * counts[:, 3] / counts.sum(1))), atol=1e-3)
    with pytest.raises(ct.InputError, match="not a gene or an obs column"):
        ct.pl.embedding(annotated, "nothing")


def test_histograms_and_curves(annotated):
    ct.set_threshold(annotated, novelty=annotated.obs["celltransfer_novelty"].median())
    bins = rows(ct.pl.confidence(annotated), "unknown")
    assert (bins["cells"].sum(), bins["unknown"].sum()) == (300, (annotated.obs["celltransfer"] == "Unknown").sum())
    assert (
        rows(ct.pl.confidence(annotated, "beta"), "unknown")["cells"].sum()
        == (annotated.obs["celltransfer_best"] == "beta").sum()
    )
    together = ct.pl.novelty(annotated) | ct.pl.rejection(annotated) | ct.pl.rejection(annotated, "cell_type")
    assert {"Novelty", "Outlier fraction", "Effective"} <= set(words(together))


def test_a_large_chart_shows_offline_and_changes_no_global_setting(annotated, tmp_path):
    chart = ct.pl.embedding(resampled(annotated, 5100), layout="celltransfer_pca")
    assert len(rows(chart, "x")) == 5100
    assert chart._repr_mimebundle_()[0]["image/png"].startswith(b"\x89PNG")
    with pytest.raises(alt.MaxRowsError):
        alt.Chart(chart.data).mark_point().to_dict()
    ct.pl.labels(annotated).save(tmp_path / "labels.svg")
    assert "Gamma/PP" in (tmp_path / "labels.svg").read_text()


def test_the_palette_never_repeats_and_only_grows():
    colors = type_colors(500)
    assert len({*colors, UNKNOWN_COLOR}) == 501
    assert type_colors(40) == colors[:40]
