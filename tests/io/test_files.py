import gzip
import os
import subprocess
import sys

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import celltransfer_nb as ct
from celltransfer_nb.io import h5ad_zarr as stores
from celltransfer_nb.io.atomic import replacing
from celltransfer_nb.prepare.matrix.expression import select_expression
from tests.prepare.forms import annotated, assert_same, clean, human_genes, remade

# Cells, usable genes and the matrix that is chosen.
SAMPLES = {
    "10x_mtx_v2": (12, 343, "X"),
    "10x_mtx_v3": (1107, 507, "X"),
    "10x_v2.h5": (12, 343, "X"),
    "10x_v2_multi_genome.h5": (12, 686, "X"),
    "10x_v3.h5": (1107, 507, "X"),
    "10x_v3_antibody.h5": (200, 50, "X"),
    "cellxgene_7.1_feature_name.h5ad": (500, 2000, "X"),
    "cellxgene_with_raw.h5ad": (320, 135, "X"),
    "cortex.loom": (50, 9, "X"),
    "dropseq_cortex.loom": (25, 1316, "X"),
    "old_anndata_0.5_pbmc68k.h5ad": (700, 765, ".raw"),
    "old_anndata_0.7.0.h5ad": (30, 40, ".raw"),
    "seurat_export_pbmc_small.h5ad": (80, 230, ".raw"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_public_samples_open_without_a_warning_and_can_be_saved(name, shared, tmp_path, recwarn):
    cells = ct.read(shared / "formats" / name, backed=True)
    found, (n_cells, n_genes, where) = select_expression(cells, "query"), SAMPLES[name]
    assert (found.n_cells, len(found.genes), found.where) == (n_cells, n_genes, where)
    ct.write(cells, tmp_path / "saved.h5ad")
    assert (
        select_expression(ct.read(tmp_path / "saved.h5ad"), "query").genes.names.tolist() == found.genes.names.tolist()
    )
    assert not recwarn


def write_mtx(cells, folder, prefix="", genes="features", ending=""):
    folder.mkdir(exist_ok=True)
    with (folder / f"{prefix}matrix.mtx").open("wb") as file:
        mmwrite(file, cells.X.T)
    features = pd.DataFrame({"id": human_genes().values, "name": cells.var_names, "kind": "Gene Expression"})
    features.to_csv(folder / f"{prefix}{genes}.tsv{ending}", sep="\t", header=False, index=False)
    cells.obs[[]].to_csv(folder / f"{prefix}barcodes.tsv{ending}", header=False)
    return folder


def write_loom(cells, path):
    with h5py.File(path, "w") as file:
        file["matrix"] = cells.X.toarray().T
        file["layers/spliced"] = np.ones(cells.shape[::-1])
        file["row_attrs/Gene"] = cells.var_names.to_numpy("S")
        file["col_attrs/CellID"] = cells.obs_names.to_numpy(object)
        file["col_attrs/embedding"] = np.zeros((cells.n_obs, 2))
    return path


def written(cells, path):
    ct.write(cells, path)
    return path


WRITERS = {
    "zarr": lambda cells, folder: written(cells, folder / "cells.zarr"),
    "h5ad called h5": lambda cells, folder: written(cells, folder / "cells.h5ad").rename(folder / "cells.H5"),
    "STARsolo": write_mtx,
    "Cell Ranger 2, a genome down": lambda cells, folder: write_mtx(cells, folder / "hg19", genes="genes").parent,
    "GEO": lambda cells, folder: write_mtx(cells, folder, "GSM1_", ending=".gz") / "GSM1_matrix.mtx",
    "loom": lambda cells, folder: write_loom(cells, folder / "cells.loom"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_cells(name, tmp_path):
    (folder := tmp_path / "mes données").mkdir()
    query = ct.read(WRITERS[name](clean("query"), folder))
    assert query.obs_names.tolist() == clean("query").obs_names.tolist()
    assert_same(clean("reference"), query)


def test_bad_files_get_one_line_that_names_the_cause(tmp_path):
    whole = written(clean("query"), tmp_path / "whole.h5ad").read_bytes()
    (write_mtx(clean("query"), tmp_path / "no_barcodes") / "barcodes.tsv").unlink()
    (write_mtx(clean("query"), tmp_path / "short") / "barcodes.tsv").write_text("AAAC\n")
    matrix = write_mtx(clean("query"), tmp_path / "cut") / "matrix.mtx"
    matrix.write_bytes(matrix.read_bytes()[:5000])
    (write_mtx(clean("query"), tmp_path / "junk") / "matrix.mtx").write_bytes(b"junk\n" * 9000)
    (tmp_path / "empty").mkdir()
    with h5py.File(tmp_path / "weights.h5", "w") as file:
        file["weights"] = [1, 2]
    files = {
        "cut.h5ad": whole[: len(whole) // 2],
        "page.h5ad": b"<html>Not found</html>",
        "seurat.rds": b"\x1f\x8b",
        "sheet.xlsx": b"PK",
        "cut.csv.gz": gzip.compress(clean("query").to_df().to_csv().encode())[:900],
        "picture.csv": bytes(range(256)) * 4,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    causes = {
        "cut.h5ad": "cut off",
        "page.h5ad": "not in a format",
        "seurat.rds": "In R, export",
        "sheet.xlsx": "as CSV",
        "cut.csv.gz": "cut off",
        "picture.csv": "picture.csv",
        "weights.h5": "holds no cells",
        "no_barcodes": "needs barcodes.tsv",
        "short": "lists beside it",
        "cut": "cut off",
        "junk": "damaged",
        "empty": "neither a zarr",
        "absent.h5ad": "no file",
    }
    for name, cause in causes.items():
        with pytest.raises(ct.InputError, match=cause) as caught:
            ct.read(tmp_path / name)
        assert "\n" not in str(caught.value)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, sparse.csr_matrix.toarray])
@pytest.mark.parametrize(("source", "target"), [("h5ad", "h5ad"), ("h5ad", "zarr"), ("zarr", "h5ad"), ("zarr", "zarr")])
def test_matrices_on_disk_are_copied_whole(source, target, layout, tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "BLOCK_VALUES", 2000)
    cells = remade(cells := clean("query"), layout(cells.X), layers={"twice": layout(cells.X * 2)})
    cells.raw = cells
    opened = ct.read(written(cells, tmp_path / f"in.{source}"), backed=True)
    assert not select_expression(opened, "query", layer="twice").rows.in_memory
    copy = ct.read(written(opened, tmp_path / f"out.{target}"))
    for found, expected in ((copy.X, cells.X), (copy.layers["twice"], cells.X * 2), (copy.raw.X, cells.X)):
        assert type(found) is type(expected) and abs(found - expected).sum() == 0


@pytest.mark.parametrize("opener", [lambda path: ad.read_h5ad(path, backed="r"), ad.experimental.read_lazy])
def test_what_anndata_left_on_disk_can_be_saved(opener, tmp_path):
    query = annotated(opener(written(clean("query"), tmp_path / "in.h5ad")), clean("reference"))
    copy = ct.read(written(query, tmp_path / "out.h5ad"))
    assert (copy.X != clean("query").X).nnz == 0
    assert copy.obs["celltransfer"].tolist() == np.asarray(query.obs["celltransfer"]).tolist()


def test_tables_that_anndata_refuses_are_saved_and_left_as_they_were(tmp_path):
    cells = clean("query")
    cells.var["_index"] = cells.var_names
    cells.obs["mixed"] = ["a", 1, None] * 30
    copy = ct.read(written(cells, tmp_path / "cells.h5ad"))
    assert copy.obs["mixed"].tolist()[:2] == ["a", "1"] and copy.obs["mixed"].isna().sum() == 30
    assert cells.obs["mixed"].tolist()[:3] == ["a", 1, None] and "_index" in cells.var


def test_text_in_a_csv_is_never_a_formula(tmp_path):
    labels = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =x", "CD4+ T", "-1", "caf\xe9"]
    obs = pd.DataFrame({"=title": pd.Categorical(labels), "text": labels, "score": -0.5}, index=labels)
    table = pd.read_csv(written(ad.AnnData(obs=obs), tmp_path / "cells.csv"))
    safe = [f"'{label}" for label in labels[:5]] + labels[5:]
    assert table.to_dict("list") == {"cell": safe, "'=title": safe, "text": safe, "score": [-0.5] * 8}


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr", "cells.tsv"])
def test_a_file_is_replaced_only_when_asked(name, tmp_path):
    path = written(clean("query"), tmp_path / name)
    with pytest.raises(ct.InputError, match="overwrite=True"):
        ct.write(clean("reference"), path)
    ct.write(clean("reference"), path, overwrite=True)
    assert len(pd.read_csv(path, sep="\t") if name.endswith("tsv") else ct.read(path)) == 160
    assert os.listdir(tmp_path) == [name]  # noqa: PTH208


def test_a_folder_of_something_else_is_never_replaced(tmp_path):
    (tmp_path / "thesis.zarr").mkdir()
    with pytest.raises(ct.InputError, match="holds something else"):
        ct.write(clean("query"), tmp_path / "thesis.zarr", overwrite=True)


def test_a_failed_or_killed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    script = (
        "import os, sys; from celltransfer_nb.io.atomic import replacing\n"
        "with replacing(sys.argv[1]) as draft: draft.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 9
    assert path.read_text() == "old"


@pytest.mark.parametrize("backed", [False, True])
def test_text_from_zarr_is_safe_to_copy(tmp_path, backed):
    ct.write(ad.AnnData(np.ones((2, 2)), uns={"run": {"types": np.array(["a", "b"], object)}}), tmp_path / "a.zarr")
    assert ct.read(tmp_path / "a.zarr", backed=backed).uns["run"]["types"].dtype == object


def test_columns_whose_titles_cannot_be_stored_all_survive(tmp_path):
    ct.write(ad.AnnData(obs=pd.DataFrame({"a_b": [1], "a/b": [2], "_index": [3]}, ["cell"])), tmp_path / "a.h5ad")
    assert ct.read(tmp_path / "a.h5ad").obs.loc["cell"].to_dict() == {"a_b": 1, "a_b_2": 2, "index_": 3}
