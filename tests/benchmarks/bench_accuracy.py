"""Accuracy beyond what the yardstick's own command measures. Needs ../shared.

python -m tests.benchmarks.bench_accuracy published|harder|subsets|batches|small|missing [--match TEXT]

published  JIND and TripletCell with their papers' settings, on the `plain` cases
harder     the held-out pairs with thinned counts, dropped genes and small references
subsets    the held-out pairs with the query cut down to each type of 30 cells or more, as if sorted
batches    sides made of several batches, with and without `batch_key`
small      studies of 50 to 200 cells a sample, with the samples labelled together and apart
missing    a model of all the reference's genes, against one trained on the genes that the query has
"""

import argparse
import importlib
import itertools
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.transfer import by_sample

YARDSTICK = Path(__file__).resolve().parents[3] / "shared" / "yardstick"
HELD_OUT = Path(__file__).with_name("held_out_cases.toml")
sys.path.insert(0, str(YARDSTICK))
cases, yardstick = importlib.import_module("cases"), importlib.import_module("run")


def plain(match, table=YARDSTICK / "cases.toml"):
    return list(cases.load(table, ["plain"], [cases.DATA], match))


def scored(method, case, **options):
    with patch.object(ct, "annotate", partial(ct.annotate, **options)):
        return yardstick.score(case, yardstick.answer(method, case, 0))


def published(match):
    for case in plain(match):
        for method in ("jind", "tripletcell"):
            yield {"case": case.name, "variant": method} | scored(method, case, as_published=True)


def thinned(data, rng):
    data, values = data.copy(), sparse.csr_matrix(data.X, dtype=np.float32, copy=True)
    if (values.data % 1).any():
        return None
    values.data[:] = rng.binomial(values.data.astype(int), 0.25)
    data.X = values
    return data


def harder(match):
    for case in plain(match, HELD_OUT):
        rng, reference, query = np.random.default_rng(0), case.reference, case.query
        few = reference[reference.obs.groupby("cell_type", observed=True).cumcount().to_numpy() < 10].copy()
        variants = {
            "a quarter of the query's counts": replace(case, query=thinned(query, rng)),
            "half of the query's genes": replace(case, query=query[:, rng.random(query.n_vars) < 0.5].copy()),
            "10 reference cells a type": replace(case, reference=few),
        }
        for name, variant in variants.items():
            if variant.query is not None and variant.query.n_vars >= 200:
                for method in ("default", "svm"):
                    yield {"case": case.name, "variant": f"{name}: {method}"} | scored(method, variant)


def subsets(match):
    for case in plain(match, HELD_OUT):
        for name in np.intersect1d(case.truth, case.reference.obs["cell_type"].to_numpy(str)):
            if (kept := case.truth == name).sum() >= 30:
                alone = replace(case, query=case.query[kept].copy(), truth=case.truth[kept])
                for method in ("default", "svm"):
                    row = scored(method, alone)
                    row["wrong_label"] = (1 - row.get("rejected", 0)) * (1 - row.get("effective", row["accuracy"]))
                    yield {"case": f"{case.name} {name}", "variant": method} | row


def batches(match):
    pairs = [
        ("pbmc3k", "kang"), ("pbmc_5prime", "kang"), ("pbmc3k", "pbmc_10x"), ("kang", "pbmc_10x"),
        ("pbmc_10x", "kang"), ("kang", "pbmc3k"), ("pbmc_10x", "pbmc3k"), ("baron_human", "segerstolpe"),
        ("baron_human", "baron_mouse"), ("baron_mouse", "baron_human"), ("segerstolpe", "baron_human"),
    ]  # fmt: skip
    for source, target in pairs:
        reference, query = (cases.read(name, [cases.DATA]) for name in (source, target))
        truth = query.obs.pop("cell_type").to_numpy(str)
        case = cases.Case("plain", f"{source} > {target}", reference, query, truth, ("", ""))
        for key in (None, "batch") if match in case.name else ():
            yield {"case": case.name, "variant": f"batch_key={key}"} | scored("default", case, batch_key=key)


def small(match):
    pairs = [
        ("baron_mouse", "baron_human"), ("baron_human", "baron_mouse"), ("baron_human", "segerstolpe"),
        ("pbmc3k", "kang"), ("pbmc3k", "pbmc_10x"), ("pbmc_5prime", "kang"), ("cortex_snare_nuclei", "cortex_yao_mop"),
    ]  # fmt: skip
    for (source, target), size in itertools.product(pairs, (50, 200)):
        reference, cells = (cases.read(name, [cases.DATA]) for name in (source, target))
        cells = cells[np.random.default_rng(0).permutation(cells.n_obs)]
        query = ct.read({name: cells[cells.obs["batch"] == name][:size] for name in cells.obs["batch"].unique()})
        truth = query.obs.pop("cell_type").to_numpy(str)
        case = cases.Case("plain", f"{source} > {target}, {size}", reference, query, truth, ("", ""))
        for variant, limit in {"together": by_sample.SMALL_SAMPLE, "apart": 0}.items() if match in case.name else ():
            with patch.object(by_sample, "SMALL_SAMPLE", limit):
                yield {"case": case.name, "variant": variant} | scored("default", case)


def missing(match):
    for case in plain(match):
        known = np.isin(case.truth, case.reference.obs["cell_type"].to_numpy(str))
        for method in ("consensus", "linear", "jind", "tripletcell"):
            model = ct.train(case.reference, label_key="cell_type", method=method, progress=False)
            try:
                best = ct.annotate(case.query, model, progress=False, copy=True).obs["celltransfer_best"]
            except ct.InputError:
                continue
            lost = scored(method, case)["accuracy"] - (best.to_numpy(str) == case.truth)[known].mean()
            yield {"case": case.name, "variant": method, "accuracy_lost": lost}


if __name__ == "__main__":
    studies = {study.__name__: study for study in (published, harder, subsets, batches, small, missing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--match", default="", help="only cases whose name holds this text")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    table = pd.DataFrame(studies[arguments.study](arguments.match))
    print(table.pivot(index="case", columns="variant", values=table.columns[2]).round(3).to_string())
    print(table.groupby("variant").mean(numeric_only=True).round(3).to_string())
