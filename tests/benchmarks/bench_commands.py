"""Time each command, from a cold start: `python tests/benchmarks/bench_commands.py [--cells 100000]`.

`compare` downloads its data unless the cache has it. bench_form times `app`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import psutil

import celltransfer_nb as ct


def measure(line, folder):
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "celltransfer_nb", *line.split()]
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0, line
    print(f"{time.perf_counter() - start:7.2f} s{peak / 1e6:7.0f} MB  celltransfer {line}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000)
    n_cells = parser.parse_args().cells
    human, mouse = ct.datasets.demo()
    rows = np.random.default_rng(0).integers(human.n_obs, size=n_cells)
    with tempfile.TemporaryDirectory() as folder:
        large = ad.AnnData(human.X[rows], obs=pd.DataFrame(index=np.arange(n_cells).astype(str)), var=human.var)
        for name, cells in (("human", human), ("mouse", mouse), ("large", large)):
            ct.write(cells, Path(folder) / f"{name}.h5ad")
        for line in (
            "--help",
            "demo",
            "check mouse.h5ad human.h5ad -l cell_type",
            "train human.h5ad -l cell_type -o human.model",
            "annotate mouse.h5ad human.h5ad -l cell_type",
            "report mouse_labelled.h5ad",
            "annotate large.h5ad human.model",
            "report large_labelled.h5ad",
            "references",
            "suggest mouse.h5ad",
            "suggest large.h5ad",
            "audit human.h5ad -l cell_type",
            "match human.h5ad mouse.h5ad -l cell_type",
            "tutorials notebooks",
            "compare",
        ):
            measure(line, folder)


if __name__ == "__main__":
    main()
