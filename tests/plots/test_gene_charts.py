from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct
from tests.plots.drawn import svg


def words(chart):
    """The text that is drawn."""
    return ["".join(node.itertext()) for node in ElementTree.fromstring(svg(chart)).findall(".//{*}text")]


def test_the_marker_heatmap_peaks_under_each_genes_own_type(annotated):
    chart, table = ct.pl.marker_heatmap(annotated), ct.markers(annotated)
    peaks = chart.data.query("level == 1").set_index("gene")["label"]
    assert (peaks[table["gene"]].to_numpy() == table["type"]).mean() >= 0.8
    assert set(table["gene"]) | {"Gamma/PP"} <= set(words(chart))


def test_the_marker_heatmap_of_a_query_with_no_labels_is_empty(annotated):
    ct.relabel(annotated, np.arange(annotated.n_obs), "Unknown")
    assert not [word for word in words(ct.pl.marker_heatmap(annotated)) if word.startswith("GENE")]


def test_the_differential_heatmap_clusters_the_top_25_genes_and_the_cells(annotated):
    chart = ct.pl.differential_heatmap(annotated, "alpha", "beta", groupby="cell_type", names=["<b>a</b>", "b"])
    drawn = words(chart)
    genes = [word.removesuffix(" *") for word in drawn if word.startswith("GENE")]
    assert set(genes) == set(ct.differential(annotated, "alpha", "beta", groupby="cell_type")["gene"][:25])
    assert np.count_nonzero(np.diff([int(gene[4:]) < 20 for gene in genes])) == 1
    assert any(word.startswith("<b>a</b> (") for word in drawn)


def test_scores_and_random_splits(annotated):
    table = ct.differential(annotated, "alpha", n_splits=4)
    assert [word for word in words(ct.pl.gene_scores(table, n_genes=3)) if "GENE" in word] == table["gene"][:3].tolist()
    assert ct.pl.random_splits(table).data["genes"].tolist() == [
        table["significant"].sum(),
        *table.attrs["random_splits"],
    ]
    with pytest.raises(ct.InputError, match="n_splits"):
        ct.pl.random_splits(ct.differential(annotated, "alpha", n_splits=0))


def test_composition_bars_add_up_and_keep_the_labels_colours(annotated):
    chart = ct.pl.composition(annotated, "donor")
    np.testing.assert_allclose(chart.data.groupby("sample")["share"].sum(), 1)
    assert f'fill="{annotated.uns["celltransfer_colors"][0]}"' in svg(chart)


@pytest.mark.parametrize("n_pairs", [2, 6])
def test_a_benchmark_chart_names_a_few_pairs_and_pools_many(n_pairs):
    runs = pd.DataFrame({"pair": [f"pair {n}" for n in range(n_pairs)] * 2, "method": np.repeat(["a", "b"], n_pairs)})
    drawn = words(ct.pl.benchmark(runs.assign(raw=np.linspace(0.5, 1, len(runs))), "raw"))
    assert {"raw", "a", "b"} <= set(drawn)
    assert ("pair 1" in drawn) == (n_pairs == 2)


def test_the_dot_plot_shows_the_share_of_cells_with_each_gene_and_names_absent_genes(annotated):
    chart = ct.pl.dot_plot(annotated, ["gene25", "GENE0", "<b>none</b>"])
    dots = chart.data.set_index(["label", "gene"])
    assert chart.data["gene"].unique().tolist() == ["GENE25", "GENE0"] and dots.loc[("beta", "GENE25"), "level"] == 1
    alpha = annotated[annotated.obs["celltransfer"] == "alpha", "GENE25"].X.toarray()
    assert dots.loc[("alpha", "GENE25"), "share"] == pytest.approx((alpha > 0).mean())
    assert "Not in the query: '<b>none</b>'" in words(chart)
    assert set(ct.pl.dot_plot(annotated).data["gene"]) == set(ct.markers(annotated, n_genes=3)["gene"])
