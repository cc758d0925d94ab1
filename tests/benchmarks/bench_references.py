"""Levels, several references and the audit, on real data. Needs ../shared.

python -m tests.benchmarks.bench_references levels|lineages|several|renamed|audit [--seeds N]

levels    three levels, from one half of a study to the other
lineages  a type is left out of the reference: do its cells keep their lineage, or get a wrong one?
several   each query from all other studies of its tissue together, and from each alone
renamed   the same with every reference's names made up, so that only expression can join them
audit     a tenth of the labels are changed, to any other type or to that of a random cell
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import celltransfer_nb as ct
from tests.benchmarks.bench_accuracy import cases

SPLITS = {
    "cortex_yao_mop": ("1|2|3|4|5|6|7|8", ["cell_class", "cell_type", "published_label"]),
    "cortex_snare_nuclei": ("09A|09B|09C|09D|09E|09F", ["cell_class", "cell_type", "published_label"]),
    "hypothalamus_merfish_clusters": (None, ["cell_class", "cell_type", "label_cluster"]),
}
TISSUES = {  # the column, the sets that are queries too, and those that are only references
    "blood": ("cell_type", "pbmc3k kang:CTRL kang:STIM pbmc_5prime pbmc_10x ding_celseq2", ""),
    "pancreas": ("cell_type", "baron_human baron_mouse segerstolpe muraro_1k", ""),
    "cortex": ("cell_class", "cortex_yao_mop cortex_snare_nuclei cortex_zeisel_550 cortex_starmap_visp", ""),
    "tumour": (
        "cell_type",
        "breast_til_spectra breast_wu_cid4465 lymphoid_kleshchevnikov",
        "tumour_safetme_centroids spleen_madissoon_centroids",
    ),
    "mouse leukocytes": (
        "cell_type",
        "leukocytes_tm_droplet lung_immune_zilionis",
        "lung_mca_centroids mouse_sorted_bulk",
    ),
}
LINEAGES = {
    "T or NK": ["CD4 T", "CD8 T", "T activated", "NK"],
    "myeloid": ["CD14 Mono", "CD16 Mono", "DC"],
    "endocrine": ["alpha", "beta", "gamma", "delta", "epsilon"],
    "exocrine": ["acinar", "ductal"],
    "excitatory": ["excitatory IT", "excitatory CT", "excitatory ET", "excitatory NP"],
    "inhibitory": ["Pvalb", "Sst", "Vip", "Lamp5"],
}
PAIRS = [
    ("baron_human", "baron_mouse"), ("baron_mouse", "baron_human"), ("baron_human", "segerstolpe"),
    ("pbmc3k", "kang:CTRL"), ("kang:CTRL", "pbmc_5prime"), ("pbmc_5prime", "pbmc3k"),
    ("cortex_snare_nuclei", "cortex_yao_mop"), ("cortex_yao_mop", "cortex_snare_nuclei"),
]  # fmt: skip
AUDITED = """baron_human baron_mouse segerstolpe kang pbmc3k pbmc_10x pbmc_5prime zeisel breast_til_spectra gut_crc
breast_wu_cid4465 cortex_yao_mop cortex_snare_nuclei cortex_starmap_visp cortex_osmfish oligo_marques
hypothalamus_merfish_animal1 melanoma_t_sade_feldman leukocytes_tm_droplet worm_embryo_waterston"""


def read(name):
    return cases.read(name, [cases.DATA])


def label(query, reference, seed, **options):
    return ct.annotate(query, reference, seed=seed, progress=False, copy=True, **options).obs


def levels(seed):
    for name, (batches, columns) in SPLITS.items():
        parts = (batches, f"batch!={batches}") if batches else ("train", "test")
        reference, query = (read(f"{name}:{part}") for part in parts)
        labels = label(query, reference, seed, label_key=columns)["celltransfer"].to_numpy(str)
        right, named = labels[:, None] == query.obs[columns].to_numpy(str), labels != "Unknown"
        yield {"case": name, "named": named.mean(), "right": right.any(1)[named].mean(), "finest": right[:, -1].mean()}


def lineages(seed):
    parents = {child: parent for parent, children in LINEAGES.items() for child in children}
    for source, target in PAIRS:
        reference, query = read(source), read(target)
        sizes = query.obs["cell_type"].value_counts()
        for name in sizes.index[(sizes >= 30) & sizes.index.isin(reference.obs["cell_type"])]:
            rest = reference[reference.obs["cell_type"] != name]
            cells = label(query, rest, seed, label_key="cell_type", hierarchy=LINEAGES)[query.obs["cell_type"] == name]
            novel = cells["celltransfer"][cells["celltransfer_novelty"] > 0.5]
            kept = novel == parents.get(name)
            case = "a subtype is left out" if name in parents else "a type with no relatives is left out"
            yield {"case": case, "kept": kept.mean(), "wrong": (~kept & (novel != "Unknown")).mean()}


def several(seed, made_up=False):
    for tissue, (column, queries, more) in TISSUES.items():
        sets = {name: read(name) for name in f"{queries} {more}".split()}
        for name in queries.split():
            others = {other: cells for other, cells in sets.items() if other.split(":")[0] != name.split(":")[0]}
            truth = sets[name].obs[column].to_numpy(str)
            known = np.isin(truth, np.concatenate([cells.obs[column].to_numpy(str) for cells in others.values()]))
            alone = [label(sets[name], cells, seed, label_key=column) for cells in others.values()]
            alone = [(cells["celltransfer_best"].to_numpy(str) == truth)[known].mean() for cells in alone]
            new_names = {
                other: {old: f"{old} #{number}" for old in cells.obs[column].unique()}
                for number, (other, cells) in enumerate(others.items())
            }
            best = label(sets[name], others, seed, label_key=column, label_map=new_names if made_up else None)
            best = best["celltransfer_best"].astype(str).str.partition(" #")[0].to_numpy()
            together = (best == truth)[known].mean()
            gains = {"over_best": together - max(alone), "over_mean": together - np.mean(alone)}
            yield {"case": f"{tissue}: {name}", "together": together} | gains


def renamed(seed):
    return several(seed, made_up=True)


def audit(seed):
    for name in AUDITED.split():
        reference, rng = read(name), np.random.default_rng(seed)
        truth = reference.obs["cell_type"].to_numpy(str)
        row, swapped = {"case": name}, rng.random(len(truth)) < 0.1
        for way, pool in {"any": np.unique(truth), "cell": truth}.items():
            labels = truth.astype(object)
            labels[swapped] = [rng.choice(pool[pool != own]) for own in truth[swapped]]
            reference.obs["label"] = labels
            suspect = ct.audit(reference, label_key="label", seed=seed).cells["suspect"].to_numpy()
            row |= {f"found_{way}": suspect[swapped].mean(), f"others_{way}": suspect[~swapped].mean()}
        yield row


if __name__ == "__main__":
    studies = {study.__name__: study for study in (levels, lineages, several, renamed, audit)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = [row for seed in range(arguments.seeds) for row in studies[arguments.study](seed)]
    table = pd.DataFrame(rows).groupby("case", sort=False).mean()
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
