"""Every reference on every query, whatever their tissues: are cells given another lineage's name? Needs ../shared.

python -m tests.benchmarks.bench_wrong_tissue [--held-out]

The model's terms were chosen on the `DESIGN` queries, and the rule for unlisted markers on baron_mouse as well.
"""

import argparse
import os
import re
import tempfile
import warnings

import numpy as np
import pandas as pd

import celltransfer_nb as ct
from tests.benchmarks.bench_accuracy import cases
from tests.benchmarks.ready_made_cases import read
from tests.cache import fill_cache

DESIGN = "pbmc3k baron_human lung_immune_zilionis cortex_zeisel_550 gut_crc breast_til_spectra"
HELD_OUT = "pbmc_5prime kang:STIM baron_mouse leukocytes_tm_droplet breast_wu_cid4465 cortex_snare_nuclei"
OF_CELLS = "baron_mouse cortex_zeisel_550 cortex_snare_nuclei gut_crc kang:CTRL lung_immune_zilionis segerstolpe"
FEWEST_CELLS = 20
# The first that fits. Names that fit none, such as progenitors', are not scored.
LINEAGES = {
    "myeloid": "mono|macroph|microglia|dendritic|DC|myeloid|granulo|phil|mast",
    "T or NK": r"\bT\b|NK|ILC|innate",
    "B": r"\bB\b|plasma",
    "endothelial": "endothel",
    "stromal": "fibro|stroma|stellate|mural|pericyte|smooth",
    "endocrine": "alpha|beta|gamma|delta|epsilon|endocrine",
    "epithelial": "epitheli|ductal|acinar|cancer|keratino|hepato|alveolar|ciliated|club",
    "neuron": "neuron|excitatory|inhibitory|Pvalb|Sst|Vip|Lamp5",
    "glial": "astro|oligo|OPC|glia|schwann",
    "erythroid": "eryth",
    "platelet": "platelet|megakar",
}


def lineages(names):
    def lineage(name):
        return next((one for one, pattern in LINEAGES.items() if re.search(pattern, name, re.IGNORECASE)), "")

    return pd.Series(np.asarray(names, str)).astype("category").map(lineage).to_numpy(str)


def references():
    """Each one's name, what `annotate` is given, and its types' lineages."""
    for name in ct.datasets.references().query("status != 'not downloaded'")["name"]:
        obs = ct.datasets.reference(name).obs
        yield name, name, dict(zip(obs["cell_type"], lineages(obs["lineage"]), strict=True))
    for name in OF_CELLS.split():
        reference = read(name)
        yield name, reference, dict(zip(reference.obs["cell_type"], lineages(reference.obs["cell_type"]), strict=True))


def scores(query, reference, lineage_of):
    label_key = None if isinstance(reference, str) else "cell_type"
    labelled = ct.annotate(query, reference, label_key=label_key, progress=False, copy=True)
    truth, labels = lineages(query.obs["cell_type"]), labelled.obs["celltransfer"].to_numpy(str)
    given = np.array([lineage_of.get(label, "") for label in labels])
    wrong = (given != truth) & (given != "") & (truth != "")
    by_type = pd.Series(wrong).groupby(query.obs["cell_type"].to_numpy(str)).agg(["mean", "size"])
    by_type = by_type[by_type["size"] >= FEWEST_CELLS]
    lacking = ~np.isin(truth, ["", *lineage_of.values()])
    return {
        "wrong": wrong.mean(),
        "lacking_unknown": (labels == "Unknown")[lacking].mean() if lacking.sum() >= FEWEST_CELLS else np.nan,
        "wrong_populations": (by_type["mean"] > 0.5).sum(),
        "populations": len(by_type),
    }


def runs(query_names):
    queries = {name: read(name) for name in query_names.split()}
    for name, reference, lineage_of in references():
        for query_name, query in queries.items():
            if name.partition(":")[0] != query_name.partition(":")[0]:
                yield {"reference": name, "query": query_name} | scores(query, reference, lineage_of)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--held-out", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["CELLTRANSFER_DATA"] = cache
        fill_cache(cache, cases.DATA.parent)
        table = pd.DataFrame(runs(HELD_OUT if arguments.held_out else DESIGN))
    print(table.query("wrong_populations > 0").round(3).to_string(index=False))
    print(f"\n{len(table)} pairs", table[["wrong", "lacking_unknown"]].mean().round(3).to_string(), sep="\n")
    print(table[["wrong_populations", "populations"]].sum().to_string())
