"""Queries with many types, or with names as long and alike as the Cell Ontology's."""

import pandas as pd

import celltransfer_nb as ct
from celltransfer_nb.datasets.bundled import DATA
from tests.simulate import MARKERS_PER_TYPE, simulate

TERMS = pd.read_csv(DATA / "ontology.csv.gz")["term"]
SIXTY_NAMES = sorted(TERMS[TERMS.str.contains(r"alpha-beta|gamma-delta")], key=len)[-60:]


def query_of(types, cells_per_type=20):
    options = {"n_genes": MARKERS_PER_TYPE * len(types), "types": types, "fold": 30, "depth": 3000}
    reference, query = (simulate(cells_per_type * len(types), seed=seed, **options) for seed in (1, 2))
    ct.annotate(query, reference, label_key="cell_type", method="linear", progress=False)
    return query
