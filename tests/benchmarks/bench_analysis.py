"""Seconds for each analysis, on the demo and on larger inputs that are resampled from it.

python -m tests.benchmarks.bench_analysis
"""

import time

import numpy as np
import pandas as pd

import celltransfer_nb as ct


def main():
    human, mouse = ct.datasets.demo()
    model = ct.annotate(
        mouse, human[human.obs["cell_type"] != "ductal"], label_key="cell_type", progress=False, return_model=True
    )
    large = mouse[np.random.default_rng(0).integers(mouse.n_obs, size=50_000)].copy()
    by_column, deep = large.copy(), mouse.copy()
    by_column.X = large.X.tocsc()
    deep.X = deep.X.toarray() * 50 + np.random.default_rng(0).poisson(0.6, deep.shape).astype("f4")
    jobs = {
        "differential, a click": lambda query: ct.differential(query, "alpha", n_splits=0, max_cells=1000),
        "differential": lambda query: ct.differential(query, "alpha"),
        "differential by sample": lambda query: ct.differential(query, "beta", sample_key="donor"),
        "markers": lambda query: ct.markers(query, model),
        "discover": ct.discover,
        "composition": lambda query: ct.composition(query, "donor"),
    }
    for job in jobs.values():  # imports are not timed
        job(mouse)
    times = {}
    for size, query in {"demo": mouse, "50,000 cells": large, "as CSC": by_column, "deep, dense": deep}.items():
        for name, job in jobs.items():
            start = time.perf_counter()
            job(query)
            times.setdefault(size, {})[name] = time.perf_counter() - start
    print(pd.DataFrame(times).round(2).to_string())


if __name__ == "__main__":
    main()
