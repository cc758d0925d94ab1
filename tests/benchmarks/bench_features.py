"""Seconds for each function, chart and action of the explorer, on blood cells that are resampled to each size.

python -m tests.benchmarks.bench_features [--cells 3000 10000 100000] [--match TEXT]

Imports are not timed. A chart's time runs until it is a PNG. The explorer's times are the kernel's; `bench_widgets`
has the browser's. The data is a download of a few MB.
"""

import argparse
import io
import tempfile
import time
import warnings
from contextlib import chdir

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

import celltransfer_nb as ct

MARKERS = {"B": ["MS4A1", "CD79A"], "T": ["CD3D", "CD3E"], "NK": ["GNLY", "CD3E-"], "Mono": ["LYZ", "FTL"]}
LABELS = {"label_key": "cell_type"}
QUIET = {"progress": False}


def resampled(cells, n_cells):
    """Each keeps a random 70% of its counts, so that no two are equal."""
    rng = np.random.default_rng(0)
    rows = rng.integers(cells.n_obs, size=n_cells)
    counts = sparse.csr_matrix(cells.X, dtype=np.float32)[rows]
    counts.data[:] = rng.binomial(counts.data.astype(int), 0.7)
    counts.eliminate_zeros()
    donors = rng.integers(6, size=n_cells)
    columns = {"cell_type": cells.obs["cell_type"].array[rows], "donor": pd.Categorical(donors.astype(str))}
    columns["condition"] = pd.Categorical(np.where(donors % 2, "treated", "control"))
    return ad.AnnData(counts, pd.DataFrame(columns).rename(index=str), cells.var[[]])


def labelling(query, reference, model):
    yield "check", lambda: ct.check(query, reference, **LABELS)
    yield "suggest", lambda: ct.suggest(query)
    yield "audit", lambda: ct.audit(query, **LABELS)
    yield "match_types", lambda: ct.match_types([query, reference], **LABELS)
    for method in ("linear", "jind", "tripletcell", "consensus"):
        yield f"train, {method}", lambda method=method: ct.train(query, method=method, **LABELS, **QUIET)
        yield (
            f"annotate, {method}",
            lambda method=method: ct.annotate(query, reference, method=method, **LABELS, **QUIET),
        )
    yield "annotate, markers", lambda: ct.annotate(query, MARKERS, **QUIET)
    yield "annotate, batches", lambda: ct.annotate(query, model, batch_key="donor", **QUIET)
    yield "annotate, model", lambda: ct.annotate(query, model, **QUIET)


def reviewing(query, reference):
    named = np.flatnonzero(query.obs["cell_type"] == "B")[:20]
    yield "set_threshold", lambda: ct.set_threshold(query, min_confidence=0.7)
    yield "relabel", lambda: ct.relabel(query, named, "B")
    yield "spread", lambda: ct.spread(query)
    yield "train, corrections", lambda: ct.train(reference, corrections=query, **LABELS, **QUIET)
    yield "replay", lambda: ct.replay(query, ct.corrections(query))
    yield "undo", lambda: ct.undo(query)


def analysis(query, model):
    yield "evaluate", lambda: ct.evaluate(query, "cell_type")
    yield "markers", lambda: ct.markers(query, model)
    yield "differential", lambda: ct.differential(query, "CD4 T")
    yield "differential, samples", lambda: ct.differential(query, "CD4 T", sample_key="donor")
    yield "discover", lambda: ct.discover(query)
    yield "compare_composition", lambda: ct.compare_composition(query, "donor", "condition")
    yield "cluster_labels", lambda: ct.cluster_labels(query, "cell_type")
    yield "sample_fit", lambda: ct.sample_fit(query, "donor")
    yield "mistaken_cells", lambda: ct.mistaken_cells(query, "cell_type", actual="CD8 T", called="CD4 T")
    yield "embedding_against_pca", lambda: ct.embedding_against_pca(query, "cell_type", batch_key="donor")


def files(query):
    for ending in ("csv", "h5ad", "zarr"):
        yield f"write, {ending}", lambda ending=ending: ct.write(query, f"cells.{ending}", overwrite=True)
    for ending in ("h5ad", "zarr"):
        yield f"read, {ending}", lambda ending=ending: ct.read(f"cells.{ending}")
    yield "report", lambda: ct.report(query, truth_key="cell_type", sample_key="donor")


def charts(query):
    plain = "embedding", "alignment", "labels", "confidence", "novelty", "rejection", "marker_heatmap", "dot_plot"
    arguments = dict.fromkeys(plain, ()) | {"confusion": ["cell_type"], "alluvial": ["cell_type"]}
    arguments |= {"composition": ["donor"], "sample_fit": ["donor"], "differential_heatmap": ["CD4 T"]}
    arguments["selection"] = [query.obs["cell_type"] == "NK"]
    for name, given in arguments.items():
        yield f"pl.{name}", lambda name=name, given=given: getattr(ct.pl, name)(query, *given).save(io.BytesIO(), "png")


def exploring(query):
    opened = []
    yield "explore", lambda: opened.append(ct.explore(query, truth_key="cell_type", sample_key="donor"))
    explorer = opened[0] if opened else ct.explore(query, truth_key="cell_type", sample_key="donor")
    yield "explorer, slider", lambda: explorer.set_threshold(min_confidence=0.8)
    yield "explorer, gene", lambda: explorer.color_by("NKG7")
    yield "explorer, select", lambda: explorer.select(query.obs["cell_type"] == "NK")
    for title in explorer.tabs.views:
        yield f"explorer, {title}", lambda title=title: setattr(explorer.tabs.switch, "value", title)
    yield "explorer, relabel", lambda: explorer.relabel("mine")
    yield "explorer, undo", explorer.undo
    explorer.close()


def timed(n_cells, match):
    blood = ct.datasets.kang()
    reference, query = blood["control"], resampled(blood["stimulated"], n_cells)
    reference = reference[reference.obs["cell_type"] != "B"].copy()
    model = ct.annotate(query, reference, return_model=True, **LABELS, **QUIET)
    groups = labelling(query, reference, model), reviewing(query, reference), analysis(query, model), files(query)
    for group in (*groups, charts(query), exploring(query)):
        for name, job in group:
            if match in name:
                start = time.perf_counter()
                job()
                yield name, time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cells", type=int, nargs="+", default=[3000, 10_000, 100_000])
    parser.add_argument("--match", default="", help="only jobs whose name holds this text")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        list(timed(2500, given.match))  # for the imports
        times = {f"{size:,} cells": dict(timed(size, given.match)) for size in given.cells}
    print(pd.DataFrame(times).round(2).to_string())
