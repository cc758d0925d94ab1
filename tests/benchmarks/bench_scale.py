"""Atlas-sized jobs beside CellTypist. Each runs in a fresh process, so that its peak memory is its own.

python -m tests.benchmarks.bench_scale FOLDER [JOB ...]

FOLDER keeps the generated inputs, about 14 GB. The peer's jobs need celltypist 1.7.1 and scikit-learn 1.7.
Seconds leave out imports, and reading a file into memory; both tools label from counts.
`celltypist_annotate` leaves out that tool's normalising too.
Peak memory is the whole process's, input included.
"""

import argparse
import importlib
import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import anndata as ad

import celltransfer_nb as ct
from tests.benchmarks import inflate


def cells(folder, n_cells):
    if not (path := folder / f"{n_cells}.h5ad").exists():
        inflate.write(draft := path.with_suffix(".partial"), n_cells, seed=n_cells)
        draft.rename(path)
    return path


def trained():
    reference = ct.datasets.demo()[0]
    model = ct.train(reference, label_key="cell_type", progress=False)
    ct.annotate(reference, model, progress=False)
    return model


def labelling(query):
    model = trained()

    def job():
        ct.annotate(query, model, progress=False)
        return query.obs["celltransfer_best"].to_numpy(str), query

    return job


def logged(adata):
    import scanpy as sc

    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    return adata


def label(path):
    return labelling(ad.read_h5ad(path))


def backed(path):
    return labelling(ad.read_h5ad(path, backed="r"))


def zarr(path):
    if not (store := path.with_suffix(".zarr")).exists():
        raise SystemExit(f"Run the job 'convert' first, to make {store}.")
    return labelling(ct.read(store, backed=True))


def convert(path):
    return lambda: ct.write(ct.read(path, backed=True), path.with_suffix(".zarr"), overwrite=True)


def train(path, backed=None):
    reference, _ = ad.read_h5ad(path, backed=backed), trained()
    return lambda: ct.train(reference, label_key="cell_type", progress=False) and None


def celltypist_label(path, prepared=False):
    """With feature selection, as its own models are made. It densifies every gene that its model reads."""
    celltypist = importlib.import_module("celltypist")
    model = celltypist.train(logged(ct.datasets.demo()[0]), "cell_type", feature_selection=True, n_jobs=-1)
    query = logged(ad.read_h5ad(path)) if prepared else ad.read_h5ad(path)

    def job():
        found = celltypist.annotate(query if prepared else logged(query), model)
        return found.predicted_labels.iloc[:, 0].to_numpy(str), query

    return job


def celltypist_train(path):
    """With `with_mean=False`, which keeps the matrix sparse: dense, it would be 40 GB."""
    celltypist, reference = importlib.import_module("celltypist"), logged(ad.read_h5ad(path))
    return lambda: (
        celltypist.train(reference, "cell_type", use_SGD=True, mini_batch=True, with_mean=False, n_jobs=-1) and None
    )


JOBS = {
    "label": (label, 100_000),
    "celltypist_label": (celltypist_label, 100_000),
    "celltypist_annotate": (partial(celltypist_label, prepared=True), 100_000),
    "train": (train, 250_000),
    "train_backed": (partial(train, backed="r"), 250_000),
    "celltypist_train": (celltypist_train, 250_000),
    "backed_100k": (backed, 100_000),
    "backed_1m": (backed, 1_000_000),
    "convert": (convert, 1_000_000),
    "zarr_1m": (zarr, 1_000_000),
}


def measure(name, path):
    warnings.simplefilter("ignore")
    job = JOBS[name][0](path)
    start = time.perf_counter()
    answer = job()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    for worker in multiprocessing.active_children():  # joblib's would keep this process for five minutes
        worker.terminate()
    accuracy = f", accuracy {(answer[0] == answer[1].obs['cell_type'].to_numpy(str)).mean():.3f}" if answer else ""
    return f"{name}: {seconds:.1f} s, peak {peak:.2f} GB{accuracy}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    arguments = parser.parse_args()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name in arguments.jobs:
            path = fresh.submit(cells, arguments.folder, JOBS[name][1]).result()
            print(fresh.submit(measure, name, path).result(), flush=True)
