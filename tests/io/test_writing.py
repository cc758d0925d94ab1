import os
import subprocess
import sys
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct
from celltransfer_nb.io import output

FULL_DISK = """
import errno, gc, resource, sys, time
from pathlib import Path
import anndata as ad, numpy as np
from scipy import sparse
import celltransfer_nb as ct

values = np.random.default_rng(0).random((1500, 1000), np.float32)
cells = ad.AnnData(sparse.csr_matrix(values * (values > 0.99)), layers={"dense": values})
ct.write(cells, "cells.h5ad")
target = Path("out", sys.argv[1])
target.parent.mkdir()
for source in (cells, ct.read("cells.h5ad", backed=True)):
    for limit in (0, 3000, 30_000, 100_000, 170_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        try:
            ct.write(source, target)
        except OSError as error:
            assert (error.errno, error.filename) == (errno.EFBIG, str(target))
        gc.collect()
        time.sleep(0.1)  # for any write that is still under way
        assert not list(target.parent.iterdir())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size to stand in for a full disk")
@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr"])
def test_a_full_disk_is_an_error_and_leaves_nothing(name, tmp_path):
    done = subprocess.run([sys.executable, "-c", FULL_DISK, name], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def cells(n_cells):
    return ad.AnnData(np.ones((n_cells, 2)))


def count(path):
    return len(pd.read_csv(path) if path.suffix == ".csv" else ct.read(path))


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("suffix", [".h5ad", ".zarr", ".csv"])
def test_of_two_writers_the_slower_is_told_and_both_results_are_kept(suffix, overwrite, tmp_path, monkeypatch):
    path, flush = tmp_path / f"cells{suffix}", output.flush
    if overwrite:
        ct.write(cells(1), path)
        os.utime(path, (0, 0))

    def overtake(_):
        monkeypatch.setattr(output, "flush", flush)
        ct.write(cells(2), path, overwrite=overwrite)

    monkeypatch.setattr(output, "flush", overtake)
    with pytest.raises(ct.InputError, match=f"this result is in .*cells_2{suffix}"):
        ct.write(cells(3), path, overwrite=overwrite)
    assert {file.stem: count(file) for file in tmp_path.iterdir()} == {"cells": 2, "cells_2": 3}


def test_a_name_is_given_up_if_the_file_cannot_be_moved_there(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ct.write(cells(1), tmp_path / "cells.csv")
    assert not list(tmp_path.iterdir())


def test_the_label_is_a_table_s_second_column_and_no_column_is_lost(annotated, tmp_path):
    ct.write(annotated, tmp_path / "cells.csv")
    titles = pd.read_csv(tmp_path / "cells.csv").columns.tolist()
    assert titles == ["cell", "celltransfer", *annotated.obs.columns.drop("celltransfer")]


def test_the_short_table_has_barcodes_and_final_labels_in_plain_utf_8(annotated, tmp_path):
    for row, label in enumerate(["Mφ, resident", "=1+1"]):
        ct.relabel(annotated, [row], label)
    ct.write(annotated, tmp_path / "labels.csv", labels_only=True)
    lines, names = (tmp_path / "labels.csv").read_text("utf-8").splitlines(), annotated.obs_names
    assert lines[:3] == ["Barcode,celltransfer", f'{names[0]},"Mφ, resident"', f"{names[1]},'=1+1"]
    assert len(lines) == 1 + annotated.n_obs


def test_the_short_table_needs_labels_and_warns_of_repeated_barcodes(annotated, tmp_path):
    with pytest.raises(ct.InputError, match="no labels"):
        ct.write(cells(2), tmp_path / "labels.csv", labels_only=True)
    with pytest.raises(ct.InputError, match="no column 'mine'"):
        ct.write(annotated, tmp_path / "labels.csv", labels_only=True, key="mine")
    annotated.obs.index = ["AAAC-1", *annotated.obs_names[2:], "AAAC-1"]
    with pytest.warns(ct.InputWarning, match="'AAAC-1' repeat"):
        ct.write(annotated, tmp_path / "labels.csv", labels_only=True)
