"""Time and file size of many large corrections: python -m tests.benchmarks.bench_corrections"""

import tempfile
import time
from pathlib import Path

import numpy as np

import celltransfer_nb as ct
from tests.widgets.queries import resampled


def file_size(query):
    with tempfile.TemporaryDirectory() as folder:
        ct.write(query, path := Path(folder) / "query.h5ad")
        return path.stat().st_size


if __name__ == "__main__":
    reference, demo = ct.datasets.demo()
    ct.annotate(demo, reference, label_key="cell_type", progress=False)
    for n_corrections in (200, 2000):
        query, rng = resampled(demo, 100_000), np.random.default_rng(0)
        before, started = file_size(query), time.perf_counter()
        for number in range(n_corrections):
            ct.relabel(query, rng.choice(query.n_obs, 10_000, replace=False), f"type {number % 7}")
        seconds = time.perf_counter() - started
        print(f"{n_corrections:,} corrections: {seconds:.1f} s, {(file_size(query) - before) / 1e6:.1f} MB more")
