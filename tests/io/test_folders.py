"""Matrix folders as pipelines and GEO deliver them, and archives of them."""

import gzip
import io
import os
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import mmwrite

import celltransfer_nb as ct
from celltransfer_nb.io import archives
from celltransfer_nb.io.reading import is_readable
from tests.io.tables import table_of

GENES = ["CD14", "LYZ", "MS4A1", "NKG7"]
IDS = [f"ENSG{n:011}" for n in range(4)]
CELLS = ["AAACCTGAGAAACCAT", "CCTACACAGTTAACGA", "TTTGTCATCTTTAGTC"]
COUNTS = pd.DataFrame(np.arange(12, dtype="f4").reshape(3, 4), CELLS, GENES)


def market(values):
    mmwrite(file := io.BytesIO(), sparse.coo_matrix(np.asarray(values)))
    return file.getvalue()


def lines(*columns, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True)).encode()


def trio(folder, counts=COUNTS, pattern="{}"):
    return {
        f"{folder}{pattern.format('matrix')}.mtx.gz": market(counts.T),
        f"{folder}{pattern.format('features')}.tsv.gz": lines(IDS, GENES, ["Gene Expression"] * 4),
        f"{folder}{pattern.format('barcodes')}.tsv.gz": lines(counts.index),
    }


def old_h5(group, counts=COUNTS):
    values = sparse.csr_matrix(counts)
    with h5py.File(content := io.BytesIO(), "w") as file:
        parts = {"data": values.data, "indices": values.indices, "indptr": values.indptr, "shape": counts.shape[::-1]}
        parts |= {"barcodes": np.array(CELLS, "S"), "gene_names": np.array(GENES, "S"), "genes": np.arange(4)}
        file.create_group(group).update(parts)
        file["training_elbo_per_epoch"] = [1.0]
    return content.getvalue()


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder


OTHER = COUNTS + 1
LAYOUTS = {
    "Cell Ranger": trio("outs/filtered_feature_bc_matrix/")
    | trio("outs/raw_feature_bc_matrix/", OTHER)
    | {"outs/molecule_info.h5": b"", "outs/analysis/clusters.csv": lines(CELLS), "outs/mine.h5ad": b""},
    "Cell Ranger multi": trio("outs/per_sample_outs/S1/count/sample_filtered_feature_bc_matrix/")
    | trio("outs/multi/count/raw_feature_bc_matrix/", OTHER),
    "only the filtered h5": trio("raw_feature_bc_matrix/", OTHER) | {"filtered_feature_bc_matrix.h5": old_h5("hg19")},
    "STARsolo": trio("S1_Solo.out/Gene/filtered/")
    | trio("S1_Solo.out/Gene/raw/", OTHER)
    | trio("S1_Solo.out/GeneFull/filtered/", OTHER)
    | {"S1_Solo.out/Velocyto/filtered/spliced.mtx": market(OTHER.T), "S1_Solo.out/SJ/raw/matrix.mtx": b""},
    "kallisto": {
        "counts_unfiltered/cells_x_genes.total.mtx": market(COUNTS),
        "counts_unfiltered/cells_x_genes.mature.mtx": market(OTHER),
        "counts_unfiltered/cells_x_genes.barcodes.txt": lines(CELLS),
        "counts_unfiltered/cells_x_genes.genes.txt": lines(IDS),
        "counts_unfiltered/cells_x_genes.genes.names.txt": lines(GENES),
    },
    "Parse": {
        "DGE_filtered/count_matrix.mtx": market(COUNTS),
        "DGE_filtered/all_genes.csv": b"gene_id,gene_name,genome\n" + lines(IDS, GENES, ["hg38"] * 4, separator=","),
        "DGE_filtered/cell_metadata.csv": b"bc_wells,sample\n" + lines(CELLS, "aab", separator=","),
        "DGE_unfiltered/count_matrix.mtx": market(OTHER),
    },
    "GEO": trio("", pattern="GSM1_{}_s1") | {"GSM1_metadata_s1.csv": b"cell\n" + lines(CELLS[::-1])},
    "names that say nothing": {"m.txt": market(COUNTS), "a.txt": lines(CELLS), "b.txt": lines(GENES), "c.txt": b"Hi"},
    "as R writes": {
        "counts.mtx": market(COUNTS.T),
        "rownames.txt": b'"x"\n' + lines([f'"{n}" "{gene}"' for n, gene in enumerate(GENES, 1)]),
        "colnames.csv": b'"","x"\n' + lines("123", CELLS, separator=","),
    },
    "CellBender": {"out.h5": old_h5("matrix", OTHER), "out_filtered.h5": old_h5("matrix")},
    "CellBender's first": {"out.h5": old_h5("background_removed")},
    "a table": {"counts.csv": COUNTS.to_csv().encode(), "README.txt": b"Hello"},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_folder_as_it_was_delivered(name, tmp_path):
    pd.testing.assert_frame_equal(table_of(ct.read(saved(tmp_path, LAYOUTS[name]))), COUNTS)


def test_what_the_lists_say_besides_names_is_kept(tmp_path):
    cells = ct.read(saved(tmp_path / "parse", LAYOUTS["Parse"]))
    assert cells.obs["sample"].tolist() == list("aab") and cells.var["gene_id"].tolist() == IDS
    assert ct.read(saved(tmp_path / "kb", LAYOUTS["kallisto"])).var["gene_ids"].tolist() == IDS
    assert is_readable(tmp_path / "kb") and not is_readable(tmp_path)


@given(st.integers(1, 7), st.integers(1, 7), st.booleans(), st.booleans())
def test_either_orientation_of_any_shape_reads_back(n_cells, n_genes, turned, header):
    counts = pd.DataFrame(np.arange(n_cells * n_genes, dtype="f4").reshape(n_cells, -1) + 1).rename("c{}".format)
    counts = counts.rename(columns="g{}".format)
    files = {
        "values.mtx": market(counts if turned else counts.T),
        "cells.txt": b"cell\n" * header + lines(counts.index),
        "genes.txt": b"gene\n" * header + lines(counts.columns),
    }
    with tempfile.TemporaryDirectory() as name:
        folder, genes_in = saved(Path(name), files), None
        if n_cells == n_genes:
            with pytest.raises(ct.InputError, match="genes_in="):
                ct.read(folder)
            genes_in = "columns" if turned else "rows"
        pd.testing.assert_frame_equal(table_of(ct.read(folder, genes_in=genes_in)), counts)


STUDY = trio("", pattern="GSM1_{}_s1") | trio("", OTHER.iloc[::-1], "GSM2_{}_s2")


def test_a_matrix_never_takes_the_cells_of_its_neighbour(tmp_path):
    saved(tmp_path, STUDY)
    pd.testing.assert_frame_equal(table_of(ct.read(tmp_path / "GSM2_matrix_s2.mtx.gz")), OTHER.iloc[::-1])
    (tmp_path / "GSM2_barcodes_s2.tsv.gz").unlink()
    with pytest.raises(ct.InputError, match="another list of its cells"):
        ct.read(tmp_path / "GSM2_matrix_s2.mtx.gz")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (trio("", pattern="GSM1_{}") | {"GSM2_counts.csv": b""}, "Sample 'GSM2': GSM2_counts.csv holds no table"),
        (trio("A/") | {"B.h5": old_h5("hg19")}, "'B': It has the same cells as 'A'"),
        ({"raw.rds": b"", "raw.loom": b""}, "several matrices that may be of one sample"),
        (trio("") | {"barcodes.tsv.gz": lines([*CELLS, "A" * 16, "C" * 16])}, "barcodes.tsv.gz has 5"),
        (trio("") | {"barcodes.tsv.gz": lines(["barcode", *CELLS[1:]])}, "barcodes.tsv.gz has 2"),
        (LAYOUTS["names that say nothing"] | {"d.txt": lines(CELLS[::-1])}, "Several files could list the cells"),
    ],
)
def test_a_folder_that_is_ambiguous_or_does_not_fit_is_refused(files, cause, tmp_path):
    with pytest.raises(ct.InputError, match=cause):
        ct.read(saved(tmp_path, files))


def test_samples_are_named_without_the_pipelines_words_and_none_is_skipped_silently(tmp_path):
    files = trio("A/outs/filtered_feature_bc_matrix/") | trio("A/outs/raw_feature_bc_matrix/") | {"A/result.rds": b""}
    files |= trio("B/raw_feature_bc_matrix/", COUNTS[::-1]) | {"C.rds": b""}
    with pytest.warns(ct.InputWarning, match="^'C.rds' in .* did not count"):
        assert ct.read(saved(tmp_path, files)).obs_names[[0, 3]].tolist() == [f"A_{CELLS[0]}", f"B_{CELLS[2]}"]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder, which must be left empty."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


def packed(folder, files, kind):
    return shutil.make_archive(str(folder / "cells"), kind, saved(folder / "source", files))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_gives_its_sample(kind, tmp_path, scratch):
    files = LAYOUTS["Cell Ranger"] | {"__MACOSX/outs/matrix.mtx": b"", "outs/._matrix.mtx": b""}
    pd.testing.assert_frame_equal(table_of(ct.read(packed(tmp_path, files, kind))), COUNTS)


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr"])
def test_what_an_archive_held_outlasts_the_unpacked_copy(name, tmp_path, scratch):
    (tmp_path / "source").mkdir()
    ct.write(ad.AnnData(COUNTS), tmp_path / "source" / name)
    np.testing.assert_array_equal(ct.read(packed(tmp_path, {}, "zip"), backed=True).X, COUNTS)


def test_archives_nest_only_so_far(tmp_path, scratch):
    inner = packed(tmp_path / "0", trio(""), "gztar")
    outer = packed(tmp_path / "1", {"GSM1.tgz": Path(inner).read_bytes()}, "tar")
    pd.testing.assert_frame_equal(table_of(ct.read(outer)), COUNTS)
    with pytest.raises(ct.InputError, match="other archives"):
        ct.read(packed(tmp_path / "2", {"GSE1.tar": Path(outer).read_bytes()}, "zip"))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_several_samples_is_read_within_the_limits(kind, tmp_path, scratch, monkeypatch):
    path = packed(tmp_path, STUDY, kind)
    assert ct.read(path).obs["sample"].cat.categories.tolist() == ["GSM1_s1", "GSM2_s2"]
    for limit in ("MAX_BYTES", "MAX_FILES"):
        with monkeypatch.context() as patch, pytest.raises(ct.InputError, match="more than the limit"):
            patch.setattr(archives, limit, 3)
            ct.read(path)


def test_a_tar_cut_between_two_samples_is_not_one_sample(tmp_path, scratch):
    path = packed(tmp_path, STUDY, "tar")
    with tarfile.open(path) as archive:
        end = min(member.offset for member in archive if "GSM2" in member.name)
    os.truncate(path, end)
    with pytest.raises(ct.InputError, match="cut off"):
        ct.read(path)


@pytest.mark.parametrize("name", ["../escaped.csv", "a\\..\\..\\escaped.csv", "{folder}/escaped.csv"])
def test_nothing_is_written_outside_the_temporary_folder(name, tmp_path, scratch):
    with zipfile.ZipFile(tmp_path / "cells.zip", "w") as archive:
        archive.writestr(name.format(folder=scratch), COUNTS.to_csv())
    with pytest.raises(ct.InputError, match="outside its folder"):
        ct.read(tmp_path / "cells.zip")


def test_links_in_an_archive_are_not_followed(tmp_path, scratch):
    COUNTS.to_csv(tmp_path / "private.csv")
    link = tarfile.TarInfo("counts.csv")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "private.csv")
    with tarfile.open(tmp_path / "cells.tar", "w") as archive:
        archive.addfile(link)
    with pytest.raises(ct.InputError, match="nor holds a matrix"):
        ct.read(tmp_path / "cells.tar")
