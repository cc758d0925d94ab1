import subprocess
import sys

import pytest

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
            assert error.errno == errno.EFBIG
        gc.collect()
        time.sleep(0.1)  # for any write that is still under way
        assert not list(target.parent.iterdir())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size to stand in for a full disk")
@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr"])
def test_a_full_disk_is_an_error_and_leaves_nothing(name, tmp_path):
    done = subprocess.run([sys.executable, "-c", FULL_DISK, name], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
