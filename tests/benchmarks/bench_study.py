"""A study of many samples beside CellTypist, file to file. Each job is a fresh process, timed from start to exit.

python -m tests.benchmarks.bench_study FOLDER [--peers FOLDER] [--samples 3 24] [--jobs JOB ...]

FOLDER keeps the generated inputs: Cell Ranger h5 files of 5,000 cells, thinned from the bundled pancreas.
The peer's jobs need celltypist 1.7.1 and scikit-learn 1.7, which `pip install --target` can put in --peers.
`labels` and `celltypist` train on the reference and write one CSV; the jobs that end in `_model` start from a model.
`together` adapts once to all samples. `h5ad` and `report` write those as well as the CSV.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

SAMPLE_CELLS = 5000
JOBS = ("labels", "celltypist", "labels_model", "celltypist_model", "together", "h5ad", "report")


def generate(folder, sizes):
    import numpy as np
    import pandas as pd
    from scipy import sparse

    import celltransfer_nb as ct

    source = ct.datasets.demo()[0]
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "reference.h5ad").exists():
        ct.write(source, folder / "reference.h5ad")
    for number in range(max(sizes)):
        if not (truth := folder / f"S{number}.types").exists():
            rng = np.random.default_rng(number)
            rows = rng.integers(source.n_obs, size=SAMPLE_CELLS)
            counts = sparse.csr_matrix(source.X)[rows]
            counts.data = rng.binomial(counts.data.astype(int), 0.5)
            counts.eliminate_zeros()
            write_10x(folder / f"S{number}.h5", counts, source.var_names)
            truth.write_text("\n".join(source.obs["cell_type"].iloc[rows]))
    for size in sizes:
        paths = [f"S{number}.h5" for number in range(size)]
        sheet = pd.DataFrame({"path": paths, "condition": np.resize(["control", "treated"], size)})
        sheet.to_csv(folder / f"{size}.csv", index=False)


def write_10x(path, counts, genes):
    import h5py
    import numpy as np

    genes = np.array(genes, "S")
    parts = {"data": counts.data.astype(np.int32), "indices": counts.indices, "indptr": counts.indptr}
    parts |= {"shape": counts.shape[::-1], "barcodes": np.array([f"c{n}-1" for n in range(counts.shape[0])], "S")}
    parts |= {"features/id": genes, "features/name": genes, "features/genome": np.full(len(genes), b"GRCh38")}
    parts["features/feature_type"] = np.full(len(genes), b"Gene Expression")
    with h5py.File(path, "w") as file:
        for name, values in parts.items():
            file.create_dataset(f"matrix/{name}", data=values, compression="gzip", compression_opts=1, shuffle=True)


def celltypist(sheet, source):
    """Its manual's loop, a sample at a time, with feature selection as in its own models."""
    import celltypist as tool
    import pandas as pd
    import scanpy as sc

    def logged(cells):
        sc.pp.normalize_total(cells, target_sum=1e4)
        sc.pp.log1p(cells)
        return cells

    if source.endswith(".h5ad"):
        model = tool.train(logged(sc.read_h5ad(source)), "cell_type", feature_selection=True, n_jobs=-1)
        model.write("celltypist.pkl")
    else:
        model = tool.Model.load(f"./{source}")
    labels = [tool.annotate(logged(sc.read_10x_h5(path)), model).predicted_labels for path in pd.read_csv(sheet).path]
    pd.concat(labels).to_csv("out.csv")


def command(job, sheet):
    if job.startswith("celltypist"):
        source = "celltypist.pkl" if job.endswith("_model") else "reference.h5ad"
        return ["-c", f"from tests.benchmarks.bench_study import celltypist; celltypist({sheet!r}, {source!r})"]
    source = ["ours.model"] if job.endswith("_model") else ["reference.h5ad", "-l", "cell_type"]
    more = {"labels": ["--save-model", "ours.model"], "h5ad": ["-o", "out.h5ad"], "report": ["--report", "out.html"]}
    more["together"] = ["--batch-key", "sample"]
    outputs = ["--save-labels", "out.csv", *more.get(job, []), "--overwrite", "--quiet"]
    return ["-m", "celltransfer_nb", "annotate", sheet, *source, *outputs]


def measure(job, size, folder, peers):
    paths = [Path(__file__).parents[2], *([peers.resolve()] if peers and job.startswith("celltypist") else [])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    environment["CELLTYPIST_FOLDER"] = str(folder.resolve() / "celltypist")
    start = time.perf_counter()
    with (folder / "log.txt").open("w") as log:
        arguments = [sys.executable, *command(job, f"{size}.csv")]
        process = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, peak = time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    if status:
        return f"{job}, {size} samples: failed\n{(folder / 'log.txt').read_text()[-600:]}"
    labels = [line.split(",")[1] for line in (folder / "out.csv").read_text().splitlines()[1:]]
    truth = [name for number in range(size) for name in (folder / f"S{number}.types").read_text().splitlines()]
    right = sum(ours == known for ours, known in zip(labels, truth, strict=True)) / len(truth)
    cpu = usage.ru_utime + usage.ru_stime
    return f"{job}, {size} samples: {seconds:.1f} s ({cpu:.1f} s of CPU), peak {peak:.2f} GB, right {right:.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--samples", type=int, nargs="+", default=[3, 24])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    given = parser.parse_args()
    # In a process of its own, since a job's peak memory starts from its parent's.
    maker = multiprocessing.get_context("spawn").Process(target=generate, args=(given.folder, given.samples))
    maker.start()
    maker.join()
    if maker.exitcode:
        sys.exit(maker.exitcode)
    for size in given.samples:
        for job in given.jobs:
            print(measure(job, size, given.folder, given.peers), flush=True)
