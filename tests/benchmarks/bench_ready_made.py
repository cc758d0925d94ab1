"""Labels with no reference of one's own, on real data. Needs ../shared, and singler for `named`.

python -m tests.benchmarks.bench_ready_made named|suggest|markers|unlisted|speed [--no-peers]

named     a ready-made reference on a set from another study, beside SingleR on the same reference
suggest   the place of the first reference of the right tissue
markers   three to five markers a type, in five draws, beside scanpy's score_genes
unlisted  a type's list is left out, or its cells are, or all other cells are
speed     from a cached name to labels on 10,000 cells
"""

import argparse
import os
import resource
import shutil
import tempfile
import time
import warnings

import anndata as ad
import numpy as np
import pandas as pd

import celltransfer_nb as ct
from tests.benchmarks.bench_accuracy import cases
from tests.benchmarks.marker_cases import chosen, marker_cases
from tests.benchmarks.ready_made_cases import TISSUES, lineages, pairings, read
from tests.cache import fill_cache


def label(query, reference):
    annotated = ct.annotate(query, reference, progress=False, copy=True)
    best, labels = (annotated.obs[column].to_numpy(str) for column in ("celltransfer_best", "celltransfer"))
    return best, labels == "Unknown", annotated.uns["celltransfer"]["types"]


def scores(truth, guesses, unknown, known):
    right = guesses == truth
    row = {"right": right[known].mean(), "unknown": unknown[known].mean(), "wrong": (~right & ~unknown)[known].mean()}
    return row | {"lacking_unknown": unknown[~known].mean() if (~known).sum() >= 20 else np.nan}


def named(with_peers):
    for name, query_name in pairings():
        reference, query = ct.datasets.reference(name), read(query_name)
        lineage_of = pd.Series(lineages(reference.obs["lineage"]), reference.obs["cell_type"].astype(str))
        lineage_of, truth = lineage_of.groupby(level=0).first(), lineages(query.obs["cell_type"])
        best, unknown, _ = label(query, name)
        known = np.isin(truth, lineage_of)
        row = {"case": f"{name} > {query_name}"} | scores(truth, lineage_of[best].to_numpy(), unknown, known)
        if with_peers:
            import peers

            species = name.partition("-")[0], query.uns["species"]
            case = cases.Case("", "", reference, query, truth, species, ("counts", query.uns["values"]))
            row["singler"] = (lineage_of[peers.singler(case)[0]].to_numpy() == truth)[known].mean()
        yield row


def suggest(_):
    for tissues, names in TISSUES.items():
        for name in names.split():
            is_right = ct.suggest(read(name))["tissue"].isin(tissues.split("|"))
            yield {"case": name, "first": is_right[:1].any(), "in_three": is_right[:3].any()}


def score_genes(query, markers):
    """It gets help: the true scale, and mouse genes as their human orthologues where the lists are human."""
    import peers
    import scanpy as sc

    are_human = all(gene.isupper() for genes in markers.values() for gene in genes)
    cells = peers.linear_human(query, are_human and query.uns["species"] == "mouse", query.uns["values"])
    sc.pp.normalize_total(cells, target_sum=1e4)
    sc.pp.log1p(cells)
    lists = {kind: cells.var_names.intersection([gene.upper() for gene in genes]) for kind, genes in markers.items()}
    lists = {kind: genes for kind, genes in lists.items() if len(genes)}
    for kind, genes in lists.items():
        sc.tl.score_genes(cells, genes, score_name=kind)
    return cells.obs[list(lists)].idxmax(axis=1).to_numpy()


def markers(with_peers):
    for name, query, truth, pool in marker_cases():
        for lists in (chosen(pool, draw) for draw in range(5)):
            best, unknown, types = label(query, lists)
            row = {"case": name} | scores(truth, best, unknown, known := np.isin(truth, types))
            yield row | ({"score_genes": (score_genes(query, lists) == truth)[known].mean()} if with_peers else {})


def unlisted(_):
    for name, query, truth, pool in marker_cases():
        lists = chosen(pool, 0)
        for kind in (kind for kind in lists if 25 <= (truth == kind).sum() < len(truth)):
            own, others = truth == kind, {other: genes for other, genes in lists.items() if other != kind}
            row = {"case": name, "unlisted_unknown": label(query, others)[1][own].mean()}
            for title, cells in {"absent_named": ~own, "alone_named": own}.items():
                best, unknown, _ = label(query[cells].copy(), lists)
                row[title] = ((best == kind) & ~unknown).mean() if cells.sum() >= 200 else np.nan
            yield row


def speed(_):
    query = ad.concat([read("pbmc_5prime")] * 11, index_unique="-")[:10_000].copy()
    query.X.data = np.random.default_rng(0).poisson(query.X.data).astype(np.float32)  # so that no two cells are equal
    _, _, _, pool = next(marker_cases(["blood"]))
    references = {name: name for name in ("human-blood", "human-immune-census", "human-pancreas")}
    annotate = ct.annotate  # imports it
    for name, reference in [*references.items(), ("markers", chosen(pool, 0))] * 3:
        start = time.perf_counter()
        annotate(query, reference, progress=False)
        print(f"{name}: {time.perf_counter() - start:.2f} s")
    start = time.perf_counter()
    n_references = len(ct.suggest(query))
    yield {"case": f"suggest, among {n_references}", "seconds": time.perf_counter() - start}
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (named, suggest, markers, unlisted, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["CELLTRANSFER_DATA"] = cache = tempfile.mkdtemp()
    fill_cache(cache, cases.DATA.parent)
    ct.datasets.fetch_references(ct.datasets.references().query("status == 'downloaded'")["name"])
    table = pd.DataFrame(studies[arguments.study](arguments.peers)).groupby("case", sort=False).mean()
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
    shutil.rmtree(cache)
