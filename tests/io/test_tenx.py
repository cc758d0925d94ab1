"""Cell Ranger's HDF5 files give what scanpy's reader does."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

from celltransfer_nb.io.tenx import read_10x_h5


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
@pytest.mark.parametrize("of_probes", [False, True])
@pytest.mark.parametrize("name", ["10x_v3.h5", "10x_v3_antibody.h5"])
def test_the_same_as_scanpy(shared, tmp_path, name, of_probes):
    path = shutil.copyfile(shared / "formats" / name, tmp_path / name)
    if of_probes:
        with h5py.File(path, "a") as file:
            file["matrix/features/gene_id"] = file["matrix/features/id"][()][::-1]
            file["matrix/features/filtered_probes"] = np.arange(len(file["matrix/features/id"])) % 2 == 0
            file["matrix/filtered_barcodes"] = np.arange(len(file["matrix/barcodes"])) % 3 == 0
    with h5py.File(path) as file:
        ours, theirs = read_10x_h5(file), sc.read_10x_h5(path, gex_only=False)
    assert (ours.X != theirs.X).nnz == 0 and ours.X.dtype == theirs.X.dtype
    pd.testing.assert_frame_equal(ours.obs, theirs.obs, check_column_type=False)
    pd.testing.assert_frame_equal(ours.var, theirs.var, check_like=True)
