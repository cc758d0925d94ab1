"""Spreading a person's labels, on real data. Needs ../shared.

python -m tests.benchmarks.bench_spread new|close|known|next|speed [--seeds N] [--held-out | --further]

new    each type is left out of the reference in turn, and 20 random cells of it are named
close  as `new`, but the 20 cells lie close together
known  20 random cells that the model missed are given their type, which the reference has
next   as `new`, and then the reference and the corrections train a model for another sample
speed  seconds for more and more cells

The published labels stand in for the person, and score the result. The defaults were chosen on `DESIGN`, and
`EXAMPLE_WEIGHT` on `FURTHER` as well.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

import celltransfer_nb as ct
from tests.benchmarks.bench_references import read

N_NAMED, FEWEST_CELLS = 20, 50
DESIGN = [
    ("pancreas", "baron_human", "baron_mouse"),
    ("pancreas", "baron_human", "segerstolpe"),
    ("blood", "pbmc3k", "kang:CTRL"),
    ("blood", "pbmc_5prime", "pbmc3k"),
    ("brain", "cortex_snare_nuclei", "cortex_yao_mop"),
    ("brain", "cortex_yao_mop", "cortex_snare_nuclei"),
]
FURTHER = [
    ("immune", "pbmc3k", "pbmc_10x:3pv2"),
    ("immune", "pbmc3k", "leukocytes_tm_droplet"),
    ("immune", "pbmc3k", "lung_immune_zilionis"),
    ("immune", "pbmc3k", "breast_til_spectra"),
    ("immune", "villani:train", "villani:test"),
    ("brain", "hypothalamus_merfish_clusters", "hypothalamus_merfish_animal1"),
    ("brain", "cortex_zeisel_550", "cortex_osmfish"),
    ("brain", "cortex_yao_mop", "cortex_starmap_visp"),
    ("brain", "cortex_snare_nuclei:train", "cortex_snare_nuclei:test"),
    ("other", "gut_crc", "breast_wu_cid4465"),
    ("other", "breast_wu_cid4465", "gut_crc"),
    ("other", "worm_embryo_murray", "worm_embryo_waterston"),
    ("other", "worm_embryo_waterston", "worm_embryo_murray"),
    ("states", "oligo_marques:region!=SN-VTA", "oligo_marques:region=SN-VTA"),
    ("states", "pbmc3k", "melanoma_t_sade_feldman"),
]
HELD_OUT = [
    ("pancreas", "baron_mouse", "baron_human"),
    ("pancreas", "baron_human", "xin"),
    ("blood", "pbmc3k", "pbmc_5prime"),
    ("blood", "pbmc3k", "kang:STIM"),
    ("blood", "pbmc_10x:3pv2", "pbmc_10x:5p"),
    ("brain", "cortex_yao_mop", "cortex_zeisel_550"),
    ("brain", "hypothalamus_merfish_animal1", "hypothalamus_merfish_animal7"),
]
NEXT = [
    ("pancreas", "baron_mouse", "baron_human:human1", "baron_human:human3"),
    ("blood", "pbmc3k", "kang:CTRL", "kang:STIM"),
    ("brain", "cortex_snare_nuclei", "cortex_yao_mop:1|2|3|4", "cortex_yao_mop:batch!=1|2|3|4"),
]


def annotated(query, reference):
    return ct.annotate(query, reference, label_key="cell_type", progress=False, copy=True)


def left_out(source, target):
    """Each sizeable type, the reference without it, and the query as that labels it."""
    reference, query = read(source), read(target)
    sizes = query.obs["cell_type"].value_counts()
    for name in sizes.index[sizes >= FEWEST_CELLS]:
        rest = reference[reference.obs["cell_type"] != name].copy()
        yield name, rest, annotated(query, rest)


def name_and_spread(query, wanted, name, seed):
    """Which cells were named, and which took the label from them."""
    named = np.random.default_rng(seed).choice(np.flatnonzero(wanted), N_NAMED, replace=False)
    ct.relabel(query, named, name)
    return (np.isin(np.arange(query.n_obs), rows) for rows in (named, ct.spread(query)))


def patch(query, wanted, seed):
    """The wanted cells that are nearest to a random one of them."""
    rows = np.flatnonzero(wanted)
    cells = normalize(query.obsm["celltransfer_pca"][rows])
    nearest = np.argsort(-cells @ np.random.default_rng(seed).choice(cells))[:N_NAMED]
    return np.isin(np.arange(query.n_obs), rows[nearest])


def new(pairs, seeds, close=False):
    for tissue, source, target in pairs:
        for name, _, query in left_out(source, target):
            is_type = (query.obs["cell_type"] == name).to_numpy()
            for seed in seeds:
                wanted = patch(query, is_type, seed) if close else is_type
                named, taken = name_and_spread(query.copy(), wanted, name, seed)
                follow, others = taken[is_type & ~named].mean(), taken[~is_type].mean()
                figures = {"follow": follow, "others": others, "met": follow >= 0.8 and others < 0.02}
                yield {"tissue": tissue, "case": f"{target}: {name}"} | figures


def known(pairs, seeds):
    for tissue, source, target in pairs:
        query = annotated(read(target), read(source))
        truth, labels = (query.obs[column].to_numpy(str) for column in ("cell_type", "celltransfer"))
        for name in query.uns["celltransfer"]["types"]:
            missed = (truth == name) & (labels != name)
            for seed in seeds if missed.sum() >= 1.5 * N_NAMED else []:
                named, taken = name_and_spread(query.copy(), missed, name, seed)
                counts = {"missed": missed & ~named, "mended": taken & missed, "spoilt": taken & (labels == truth)}
                figures = {title: cells.sum() for title, cells in counts.items()}
                yield {"tissue": tissue, "case": f"{target}: {name}", "others": taken[truth != name].mean()} | figures


def next_sample(_, seeds):
    for tissue, source, target, following in NEXT:
        sample = read(following)
        truth = sample.obs["cell_type"].to_numpy(str)
        for name, reference, query in left_out(source, target):
            is_type, is_known = truth == name, np.isin(truth, reference.obs["cell_type"])
            before = annotated(sample, reference).obs["celltransfer"].to_numpy(str)
            for seed in seeds:
                name_and_spread(corrected := query.copy(), query.obs["cell_type"] == name, name, seed)
                model = ct.train(reference, label_key="cell_type", corrections=corrected, progress=False)
                labels = ct.annotate(sample, model, progress=False, copy=True).obs["celltransfer"].to_numpy(str)
                yield {
                    "tissue": tissue,
                    "case": f"{following}: {name}",
                    "found": (labels == name)[is_type].mean(),
                    "others": (labels == name)[~is_type].mean(),
                    "known_right_before": (before == truth)[is_known].mean(),
                    "known_right": (labels == truth)[is_known].mean(),
                }


def speed(_, seeds):
    name, _, small = next(left_out("baron_human", "baron_mouse"))
    for n_cells in (10_000, 100_000, 1_000_000):
        for seed in seeds:
            rng = np.random.default_rng(seed)
            query = small[rng.integers(small.n_obs, size=n_cells), :1].copy()
            components = query.obsm["celltransfer_pca"]
            components += rng.normal(0, components.std(0).min(), components.shape)
            start = time.perf_counter()
            name_and_spread(query, query.obs["cell_type"] == name, name, seed)
            yield {"tissue": "pancreas", "case": f"{n_cells:,} cells", "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    studies = {"new": new, "close": partial(new, close=True), "known": known, "next": next_sample, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--held-out", dest="pairs", action="store_const", const=HELD_OUT, default=DESIGN)
    parser.add_argument("--further", dest="pairs", action="store_const", const=FURTHER)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    runs = pd.DataFrame(studies[arguments.study](arguments.pairs, range(arguments.seeds)))
    table = runs.groupby(["tissue", "case"], sort=False).mean()
    print(table.round(3).to_string(), table.groupby("tissue", sort=False).mean().round(3).to_string(), sep="\n\n")
