"""Annotated queries that are hard on the widgets."""

import numpy as np
import pandas as pd

import celltransfer_nb as ct
from tests.simulate import TYPES, simulate

MARKUP = ['<img src="http://127.0.0.1:9/x" onerror="console.error(1)">', "<b>bold</b> & $x_1$", 'it\'s "quoted"\\']
FORTY_TYPES = [*MARKUP, *(f"CD4-positive, alpha-beta effector memory T cell, subset {number}" for number in range(37))]


def doubtful_query():
    """Weak markers, so that thresholds matter, and a fifth type that the reference lacks."""
    reference = simulate(500, fold=2.0, depth=1000, seed=1)
    query = simulate(600, types=(*TYPES, "hidden"), fold=2.0, depth=1000, batch=0.2, seed=2)
    hidden = np.flatnonzero(query.obs["cell_type"] == "hidden")
    counts = query.X.toarray()
    counts[np.ix_(hidden, range(100, 140))] += 15
    query.X = type(query.X)(counts)
    ct.annotate(query, reference, label_key="cell_type", progress=False)
    return query, reference


def forty_types():
    reference, query = (simulate(2000, n_genes=900, types=FORTY_TYPES, fold=4.0, seed=seed) for seed in (1, 2))
    ct.annotate(query, reference, label_key="cell_type", method="linear", progress=False)
    return query


def resampled(query, n_cells, n_genes=100):
    """That many cells like those of an annotated query, without labelling them anew."""
    rng = np.random.default_rng(0)
    small = query[:, :n_genes].copy()
    rows = rng.integers(query.n_obs, size=n_cells)
    names = pd.Index([f"cell{number}" for number in range(n_cells)])
    large = type(query)(small.X[rows], obs=small.obs.iloc[rows].set_axis(names), var=small.var, uns=small.uns)
    large.obs["celltransfer_id"] = names
    for name, values in small.obsm.items():
        large.obsm[name] = values[rows]
        if name.startswith("X_") or name.endswith("_pca"):
            large.obsm[name] += rng.standard_normal(large.obsm[name].shape, np.float32) * 0.15 * values.std()
    return large


def labelled_study():
    study = ct.read([simulate(200, seed=seed) for seed in range(2, 6)])
    ct.annotate(study, simulate(300, seed=1), label_key="cell_type", method="linear", progress=False)
    return study
