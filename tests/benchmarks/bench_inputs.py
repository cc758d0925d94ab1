"""Time the input path and the file readers: `python tests/benchmarks/bench_inputs.py [--cells 100000]`."""

import argparse
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import psutil

import celltransfer_nb as ct
from celltransfer_nb.prepare.matrix.expression import select_expression
from celltransfer_nb.prepare.pairing import prepare


@contextmanager
def measured(name):
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        yield
    finally:
        done.set()
    print(f"{name:<44}{time.perf_counter() - start:8.2f} s{(max(sizes) - sizes[0]) / 1e6:7.0f} MB more", flush=True)


def stream(name, reference, query):
    with measured(f"{name}: choose and match"):
        _, cells, _ = prepare(select_expression(reference, "reference"), select_expression(query, "query"))
    with measured(f"{name}: 5,000 scattered cells"):
        cells.read(np.sort(np.random.default_rng(0).choice(query.n_obs, min(5000, query.n_obs), replace=False)))
    with measured(f"{name}: all cells"):
        for rows in cells.blocks():
            cells.read(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000)
    n_cells = parser.parse_args().cells
    reference, _ = ct.datasets.demo()
    rows = np.random.default_rng(0).integers(reference.n_obs, size=n_cells)
    query = ad.AnnData(reference.X[rows], obs=pd.DataFrame(index=np.arange(n_cells).astype(str)), var=reference.var)
    print(f"{query.n_obs:,} cells by {query.n_vars:,} genes, {query.X.nnz:,} values")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stream("CSR in memory", reference, query)
        ct.write(query, folder / "csr.h5ad")
        ct.write(query, folder / "csr.zarr")
        query.X = query.X.tocsc()
        stream("CSC in memory", reference, query)
        ct.write(query, folder / "csc.h5ad")
        del query
        for file in ("csr.h5ad", "csr.zarr", "csc.h5ad"):
            stream(f"{file} on disk", reference, ct.read(folder / file, backed=True))
        stream("csr.h5ad through Dask", reference, ad.experimental.read_lazy(folder / "csr.h5ad"))
        with measured("copy h5ad to h5ad"):
            ct.write(ct.read(folder / "csr.h5ad", backed=True), folder / "copy.h5ad")
        table = reference[:1000].to_df().astype(int)
        for genes_in, turned in (("columns", table), ("rows", table.T)):
            turned.to_csv(folder / "table.csv")
            with measured(f"CSV of 1,000 cells, genes in {genes_in}"):
                ct.read(folder / "table.csv")


if __name__ == "__main__":
    main()
