"""What users do with our results in other tools."""

import anndata as ad
import h5py
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from matplotlib import pyplot

import celltransfer_nb as ct
from tests.simulate import simulate

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("column", ["celltransfer", "celltransfer_best"])
def test_scanpy_plots_and_tests_the_labels_of_a_query_that_lacks_a_type(column):
    matplotlib.use("agg")
    query, genes = simulate(150, shares=[0, 0.4, 0.3, 0.3], seed=2), ["GENE21", "GENE41"]
    ct.annotate(query, simulate(300, seed=1), label_key="cell_type", progress=False)
    record = query.uns["celltransfer"]
    colors = dict(zip(record["types"], record["colors"], strict=True))
    sc.pp.log1p(query)
    sc.tl.rank_genes_groups(query, column)
    sc.tl.dendrogram(query, column, use_rep="celltransfer_pca")
    sc.pl.rank_genes_groups_dotplot(query, n_genes=2, show=False)
    for plot in (sc.pl.dotplot, sc.pl.matrixplot, sc.pl.heatmap):
        plot(query, genes, column, show=False)
    sc.pl.embedding(query, "X_celltransfer", color=[column, "celltransfer_reason"], show=False)
    pyplot.close("all")
    assert sc.get.aggregate(query, column, "mean").n_obs == 3
    assert 20 <= int(query.uns["rank_genes_groups"]["names"]["beta"][0].removeprefix("GENE")) < 40
    assert list(query.uns["celltransfer_colors"]) == [colors[name] for name in query.obs["celltransfer"].cat.categories]


@pytest.mark.parametrize("allowed", [False, True])
def test_text_is_written_as_r_can_read_it_unless_anndata_is_told_otherwise(annotated, tmp_path, allowed):
    annotated.obs_names = annotated.obs_names.astype("string")
    annotated.obs["text"] = pd.array(annotated.obs_names, "string")
    annotated.obs["gaps"] = pd.array(["a", None] * 150, "string")
    annotated.obs["groups"] = annotated.obs["gaps"].astype("category")
    annotated.uns["table"] = annotated.obs[["text"]]
    with ad.settings.override(allow_write_nullable_strings=allowed):
        ct.write(annotated, tmp_path / "query.h5ad")
    encodings = set()
    with h5py.File(tmp_path / "query.h5ad") as file:
        file.visititems(lambda _, element: encodings.add(element.attrs.get("encoding-type")))
    assert ("nullable-string-array" in encodings) == allowed
    obs = ct.read(tmp_path / "query.h5ad").obs
    assert list(obs["text"]) == list(obs.index) == list(annotated.obs_names)
    assert np.array_equal(obs["gaps"].isna(), annotated.obs["gaps"].isna())
