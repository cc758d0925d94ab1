"""Whether each term of the default method earns its place, and whether its numbers carry over. Needs ../shared.

python -m tests.benchmarks.bench_terms off|tune [--match TEXT] [--csv FILE]

off   takes each term out in turn, and counts the cases of each tissue that this hurts or helps by 0.02 or more
tune  leaves each tissue out in turn, chooses each number on the others, and scores the choice on that tissue

Both run on the design cases. A known cell scores 1 if right, 0.5 if Unknown and 0 if wrong. Any other scores 1 if
Unknown. Where a case is about such cells, the two kinds count equally.
"""

import argparse
import re
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from celltransfer_nb.methods import constants
from tests.benchmarks.bench_accuracy import YARDSTICK, cases, yardstick

TABLES = [YARDSTICK / "cases.toml", YARDSTICK / "wide.toml", Path(__file__).with_name("more_cases.toml")]
N_WORKERS = 2
TISSUES = {
    "pancreas": "baron|segerstolpe|muraro|xin",
    "blood": "pbmc|kang|ding|villani",
    "brain": "cortex|zeisel|oligo|hypothalamus",
    "tumour": "breast|gut|lymphoid|melanoma",
    "other": "",
}
OFF = {
    "BETWEEN_TYPES": 0,
    "MEAN_SHRINKAGE": 0,
    "BLEND_SHARE": 0,
    "NEIGHBOUR_SHARE": 0,
    "QUERY_FLOOR": 1e9,  # silences the query's own discriminant
    "CONTRAST_RANGE": (1, 1),
    "CONTRAST_PRIOR": 1e-4,
    "SHIFT_SHRINKAGE": 0,
    "POPULATION_NOISE": 0,
    "SHARPNESS_PRIOR": 1e9,
    "ABSENT_SHARE": 0,
    "MAX_SUBTYPES": 1,
    "PATCH_TOLERANCE": 1e9,
    "TYPE_TOLERANCE": 1e9,
    "OWN_ANCHORS": 0,
    "GAINED_WEIGHT": 0,
    "PATTERN_WEIGHT": 0,
    "NO_PATTERN": 0,
    "SHARED_DISCOUNT": 0,
    "SIMILARITY_ERROR": 0,
    "SIMILARITY_LINE": 0,
    "DROPLET_SHARE": 0,
    "DROPLET_MARGIN": 0,
}
TUNED = "NOISE_FLOOR BLEND_SHARE NEIGHBOUR_SHARE SIZE_POWER CONTRAST_PRIOR POPULATION_NOISE GAINED_WEIGHT OWN_ANCHORS"
TUNED += " PATTERN_LINE SHARED_DISCOUNT NOVELTY_LINE SIMILARITY_LINE"


def score(case, cells):
    known, unknown = np.isin(case.truth, case.reference.obs["cell_type"].to_numpy(str)), cells["unknown"].to_numpy()
    parts = [] if case.group == "foreign" else [np.where(unknown, 0.5, cells["best"] == case.truth)[known].mean()]
    if case.group in ("novel", "foreign") or yardstick.EMPTY in case.truth:
        parts.append(unknown[~known].mean())
    return np.mean(parts)


def with_a_panel(case):
    """The case and, for a pair of whole tissues, the same on 100 random genes."""
    yield case
    genes = np.intersect1d(case.query.var_names, case.reference.var_names)
    if case.group in ("plain", "tissues") and len(genes) > 800:
        panel = np.random.default_rng(0).choice(genes, 100, replace=False)
        yield replace(case, name=f"{case.name} on 100 genes", query=case.query[:, panel].copy())


def scores(variants, match, worker):
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    every = (
        variant
        for table in TABLES
        for case in cases.load(table, None, [cases.DATA], match)
        for variant in with_a_panel(case)
    )
    rows = []
    for case in islice(every, worker, None, N_WORKERS):
        query = case.name.split(" > ")[1].split()[0]
        row = {"tissue": next(name for name, sets in TISSUES.items() if re.search(sets, query)), "case": case.name}
        for label, (name, value) in variants.items():
            with patch.object(constants, name, value):
                row[label] = score(case, yardstick.answer("default", case, 0))
        rows.append(row)
    return pd.DataFrame(rows)


def gains(variants, match, csv):
    """Each variant's score less that of the method as it is, for each case."""
    variants = {"as it is": ("ROUNDS", constants.ROUNDS)} | variants
    with ProcessPoolExecutor(N_WORKERS, get_context("spawn")) as pool:
        table = pd.concat(pool.map(partial(scores, variants, match), range(N_WORKERS))).set_index(["tissue", "case"])
    if csv:
        table.round(4).to_csv(csv)
    return table.sub(table.pop("as it is"), axis=0)


def off(match, csv):
    table = gains({name: (name, value) for name, value in OFF.items()}, match, csv)
    hurt, helped = ((sign * table >= 0.02).groupby("tissue").sum().T for sign in (-1, 1))
    return (hurt.astype(str) + " / " + helped.astype(str)).assign(mean=table.mean().round(4))


def tune(match, csv):
    variants = {
        f"{name} x{factor}": (name, factor * getattr(constants, name))
        for name in TUNED.split()
        for factor in (0.8, 1.25)
    }
    by_tissue, rows = gains(variants, match, csv).groupby("tissue").mean(), {}
    for name in TUNED.split():
        choices = by_tissue.filter(regex=f"^{name} ").assign(**{f"{name} x1": 0.0})
        best = {tissue: choices.drop(tissue).mean().idxmax() for tissue in choices.index}
        rows[name] = {tissue: f"{choice.split()[1]} {choices[choice][tissue]:+.3f}" for tissue, choice in best.items()}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=["off", "tune"])
    parser.add_argument("--match", default="", help="only cases whose name holds this text")
    parser.add_argument("--csv", type=Path, help="also write every case's scores here")
    arguments = parser.parse_args()
    print({"off": off, "tune": tune}[arguments.study](arguments.match, arguments.csv).to_string())
