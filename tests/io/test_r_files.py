import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.io import r_data
from celltransfer_nb.prepare.matrix.expression import select_expression
from tests.io.tables import table_of

MADE = Path(__file__).with_name("r_samples")  # by the scripts there
COUNTS = pd.DataFrame(
    np.arange(24, dtype="f4").reshape(6, 4), [f"c{n}" for n in range(1, 7)], ["CD14", "LYZ", "MS4A1", "NKG7"]
)
# The shape, the scale, a column of the cell table, and a layout.
PUBLIC = {
    "clustifyr_s_small.rda": ((80, 230), "counts", "ident", "X_tsne"),
    "clustifyr_s_small3.rda": ((80, 230), "counts", "groups", "X_tsne"),
    "seuratobject_pbmc_small.rda": ((80, 230), "counts", "letter.idents", "X_tsne"),
    "scpubr_seurat.rds": ((180, 152), "log", "seurat_clusters", "X_umap"),
    "scconvert_citeseq.rds": ((500, 2000), "counts", "ident", "X_umap"),
    "scconvert_spatial.rds": ((400, 1500), "counts", "ident", "X_umap"),
    "clustifyr_sce_small.rda": ((200, 200), "counts", "cell_type1", None),
    "rds2py_simple_sce.rds": ((100, 100), "counts", "NREADS", None),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_objects_open_and_can_be_saved(name, shared, tmp_path, recwarn):
    shape, scale, column, layout = PUBLIC[name]
    ct.write(ct.read(shared / "formats" / "r" / name), tmp_path / "cells.h5ad")
    cells = ct.read(tmp_path / "cells.h5ad")
    assert cells.shape == shape and select_expression(cells, "query").scale.kind == scale
    assert cells.obs[column].nunique() > 1 and (layout is None or cells.obsm[layout].shape[1] == 2)
    assert not recwarn


def test_the_counts_agree_with_seurats_own_totals(shared):
    cells = ct.read(shared / "formats" / "r" / "seuratobject_pbmc_small.rda")
    np.testing.assert_array_equal(table_of(cells).sum(axis=1), cells.obs["nCount_RNA"])


def test_split_layers_of_the_measured_assay_are_joined_in_the_cells_order():
    cells = ct.read(MADE / "split.rds")
    pd.testing.assert_frame_equal(table_of(cells), COUNTS)
    np.testing.assert_array_equal(cells.obsm["X_umap"].T.ravel(), np.arange(1, 13) + 0.5)
    for title in ("label", "kind"):
        assert cells.obs[title].astype(object).fillna("-").tolist() == ["Mφ", "-", "T", "B", "T", "B"]
    assert set(cells.obs["latin"]) == {"naïve"}


def test_an_experiment_gives_its_counts_tables_and_layouts():
    cells = ct.read(MADE / "experiment.rds")
    pd.testing.assert_frame_equal(table_of(cells), COUNTS)
    assert cells.obs["label"].astype(object).fillna("-").tolist() == list("BB-TTT")
    assert cells.var["ID"].tolist() == ["id1", "id2", "id3", "id4"]
    np.testing.assert_array_equal(cells.obsm["X_umap"].T.ravel(), np.arange(1, 13) + 0.5)
    pd.testing.assert_frame_equal(table_of(ct.read(MADE / "profiles.rds")), COUNTS)


def test_merged_samples_may_have_different_genes():
    expected = COUNTS.copy()
    expected.iloc[:3, 0] = 0
    pd.testing.assert_frame_equal(table_of(ct.read(MADE / "merged.rds")), expected, check_like=True)


def test_a_bare_matrix_or_data_frame_in_either_orientation(tmp_path):
    pd.testing.assert_frame_equal(table_of(ct.read(MADE / "matrix.RData")), COUNTS)
    by_gene = COUNTS.T.astype(float).set_axis(COUNTS.columns.astype(object))  # rdata cannot write pandas 3's text
    rdata.write_rds(tmp_path / "counts.rds", by_gene)
    (tmp_path / "counts.rds.gz").write_bytes(gzip.compress((tmp_path / "counts.rds").read_bytes()))
    pd.testing.assert_frame_equal(table_of(ct.read(tmp_path / "counts.rds.gz")), COUNTS)


def test_what_is_not_one_set_of_cells_is_refused(tmp_path, monkeypatch):
    with pytest.raises(ct.InputError, match=r"several .*'first', 'second'"):
        ct.read(MADE / "samples.rds")
    rdata.write_rds(tmp_path / "labels.rds", pd.DataFrame({"label": ["B", "T"]}))
    with pytest.raises(ct.InputError, match="holds no Seurat object"):
        ct.read(tmp_path / "labels.rds")
    monkeypatch.setattr(r_data, "MAX_R_BYTES", 100)
    with pytest.raises(ct.InputError, match="over the limit"):
        ct.read(MADE / "merged.rds")


@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_off_file_is_never_read(tmp_path, share, packed):
    whole = (MADE / "merged.rds").read_bytes()
    whole = whole if packed else gzip.decompress(whole)
    (tmp_path / "cut.rds").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ct.InputError, match="cut off"):
        ct.read(tmp_path / "cut.rds")
