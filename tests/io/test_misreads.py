"""Files that could be read as something else without a word."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.io import delimited

GENES = ["CD14", "LYZ", "MS4A1", "NKG7"]


def barcodes(count, seed=0):
    return ["".join(row) for row in np.random.default_rng(seed).choice(list("ACGT"), (count, 16))]


def labelled(folder, cells, table, **obs):
    ad.AnnData(np.ones((len(cells), 2)), pd.DataFrame(obs, cells)).write_h5ad(folder / "cells.h5ad")
    (folder / "labels.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    return ct.read(folder / "cells.h5ad", labels=folder / "labels.csv").obs


def keyed(names, labels):
    return pd.DataFrame({"label": labels}, names).to_csv()


@given(st.text(st.characters(min_codepoint=0xA1, categories=["L"]), min_size=1, max_size=3).map("M{}".format))
def test_valid_utf8_is_utf8(tmp_path, label):
    for name in (label, "Mφ"):
        assert labelled(tmp_path, ["a", "b"], keyed(["a", "b"], [name, "B"]))["label"].tolist() == [name, "B"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("head", [20, 21, 4000])
def test_an_encoding_is_told_from_the_start_of_a_long_file(encoding, head, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", head)
    table = keyed(list("abcdef"), ["naïve"] * 6).encode(encoding)
    assert set(labelled(tmp_path, list("abcdef"), table)["label"]) == {"naïve"}


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "cells",
    [["a", "b", "tumor_sample", "d_total", "pct_5", "T cluster"], ["tumor_sample", "normal_sample", "blood_sample"]],
)
def test_cells_may_be_named_like_annotations(cells, turned, tmp_path):
    table = pd.DataFrame(np.arange(4 * len(cells)).reshape(-1, 4), cells, GENES).assign(seurat_clusters=1)
    table.loc["Total"] = table.sum()
    (table.T if turned else table).to_csv(tmp_path / "cells.csv")
    found = ct.read(tmp_path / "cells.csv")
    assert found.obs_names.tolist() == cells and found.var_names.tolist() == GENES
    assert set(found.obs["seurat_clusters"]) == {"1"}


@pytest.mark.parametrize("header", ["", "label\n", "cell type\n"])
@pytest.mark.parametrize(
    "labels",
    [
        ["CD8 T", "CD4 T", "B cell", "CD8 T"],
        ["NK", "CD8 T", "naive CD4 T", "CD8 T"],
        ["T, naive", "T, naive", "B", "T, memory"],
        ["B", "", "T", "B"],
    ],
)
def test_a_list_of_labels_is_one_column(labels, header, tmp_path):
    obs = labelled(tmp_path, list("wxyz"), header + "\n".join(labels) + "\n")
    assert obs.fillna("").to_dict("list") == {header.strip() or "label": labels}


@pytest.mark.parametrize("table", ["Run 3\n\nlabel\nB\nCD8 T\nB\n", "label,\nB,\nCD8 T,\nB,\n"])
def test_a_list_of_labels_as_a_spreadsheet_saves_it(table, tmp_path):
    assert labelled(tmp_path, list("xyz"), table).to_dict("list") == {"label": ["B", "CD8 T", "B"]}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("label\nB\nT\nB\n", "names the matrix's 4 cells"),
        ("cell label\nw CD8 T\nx B\ny B\nz B\n", "inside its labels"),
        ("cell label\nw CD8 T\nx CD4 T\ny CD4 T\nz B cell\n", "inside its labels"),
    ],
)
def test_labels_that_would_shift_or_be_cut_are_refused(table, cause, tmp_path):
    with pytest.raises(ct.InputError, match=cause):
        labelled(tmp_path, list("wxyz"), table)


def test_a_table_of_another_sample_is_refused(tmp_path):
    cells = barcodes(500)
    with pytest.raises(ct.InputError, match="only 4 of the matrix's 500"):
        labelled(tmp_path, cells, keyed(cells[:4] + barcodes(496, seed=1), "T"))


def test_a_few_rows_do_not_blank_a_full_column(tmp_path):
    cells = barcodes(500)
    with pytest.raises(ct.InputError, match="would blank 496"):
        labelled(tmp_path, cells, keyed(cells[:4], "T"), label="B")
    assert labelled(tmp_path, cells, keyed(cells[:4], "T"), other="B")["label"].count() == 4


@pytest.mark.parametrize("spelling", ["S{n}_{}-1", "{}-1_{n}", "{}_{n}", "pbmc_day_{n}_{}", "{}-{n}"])
def test_a_sample_is_found_among_the_prefixes_and_suffixes_of_a_study(spelling, tmp_path):
    second = barcodes(40)
    first = second[:2] + barcodes(38, seed=1)
    names = [spelling.format(cell, n=n) for n, sample in ((1, first), (2, second)) for cell in sample]
    plain, labels = [f"{cell}-1" for cell in second], [f"type {n}" for n in range(80)]
    assert labelled(tmp_path, plain, keyed(names, labels))["label"].tolist() == labels[40:]
    merged = labelled(tmp_path, names, keyed(plain, labels[40:]))["label"]
    assert merged[40:].tolist() == labels[40:] and merged[:40].isna().all()


@pytest.mark.parametrize("spelling", ["S1_{}", "{}_1"])
def test_names_that_are_not_barcodes_may_have_a_sample_too(spelling, tmp_path):
    cells = ["cell_1", "cell_2", "cell_3"]
    table = keyed([spelling.format(cell) for cell in cells[::-1]], list("TBB"))
    assert labelled(tmp_path, cells, table)["label"].tolist() == list("BBT")


@pytest.mark.parametrize(("ours", "theirs"), [("", ["S1_", "S2_"]), ("S1_", ["S2_"])])
def test_the_same_barcodes_in_another_sample_are_not_matched(ours, theirs, tmp_path):
    cells = barcodes(20)
    with pytest.raises(ct.InputError, match="which sample"):
        labelled(tmp_path, [ours + cell for cell in cells], keyed([p + cell for p in theirs for cell in cells], "T"))


def test_old_loom_spells_letters_as_entities(tmp_path):
    with h5py.File(tmp_path / "cells.loom", "w") as file:
        file["matrix"] = np.ones((4, 2))
        file["row_attrs/Gene"] = np.array(GENES, "S")
        file["col_attrs/kind"] = np.array(["&#946; cell", "B&notT"], "S")
    assert ct.read(tmp_path / "cells.loom").obs["kind"].tolist() == ["β cell", "B&notT"]


def store(path, matrix):
    """With the matrix in several chunks."""
    ct.write(ad.AnnData(matrix, pd.DataFrame(index=barcodes(matrix.shape[0]))), path)
    root = zarr.open_group(path, mode="r+", use_consolidated=False)
    for name in ("X/data", "X/indices", "X/indptr") if sparse.issparse(matrix) else ("X",):
        values, attributes = root[name][:], dict(root[name].attrs)
        root.create_array(name, data=values, chunks=(20,) * values.ndim, overwrite=True).attrs.update(attributes)
    zarr.consolidate_metadata(path)
    return root


def lose(root, path, name, position):
    (path / name / root[name].metadata.encode_chunk_key(position)).unlink()


COUNTS = np.random.default_rng(0).poisson(0.5, (60, 40)).astype("f4")


@pytest.mark.parametrize("backed", [False, True])
@pytest.mark.parametrize(
    ("name", "chunk"), [("X/data", 3), ("X/indices", 3), ("X/indptr", 0), ("X/indptr", 1), ("obs/_index", 0)]
)
def test_a_zarr_store_that_lost_a_chunk_is_refused(name, chunk, backed, tmp_path):
    path = tmp_path / "cells.zarr"
    lose(store(path, sparse.csr_matrix(COUNTS)), path, name, (chunk,))
    with pytest.raises(ct.InputError, match=f"lacks its file {name}"):
        ct.read(path, backed=backed)


@pytest.mark.parametrize("backed", [False, True])
def test_a_hole_in_a_dense_zarr_matrix_is_refused(backed, tmp_path):
    path = tmp_path / "cells.zarr"
    lose(store(path, COUNTS), path, "X", (1, 1))
    with pytest.raises(ct.InputError, match=r"hole in the matrix\. Copy the whole store"):
        ct.read(path, backed=backed)


def test_a_silent_gene_with_a_chunk_to_itself_is_read(tmp_path):
    counts = np.c_[COUNTS, np.zeros(60, "f4")]
    store(tmp_path / "cells.zarr", counts)
    with pytest.warns(ct.InputWarning, match="read as zeros"):
        np.testing.assert_array_equal(ct.read(tmp_path / "cells.zarr").X, counts)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_chunks_of_true_zeros_may_be_left_out(layout, tmp_path, recwarn):
    counts = COUNTS * (np.arange(60) >= 25)[:, None]
    root = store(tmp_path / "cells.zarr", layout(counts))
    array = root["X" if layout is np.asarray else "X/indptr"]
    assert array.nchunks_initialized < array.nchunks
    recwarn.clear()
    np.testing.assert_array_equal(ct.read(tmp_path / "cells.zarr").to_df(), counts)
    assert not recwarn
