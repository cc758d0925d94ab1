"""Clean data with real gene names, and the ways to compare another form of it with the clean one."""

import functools
import warnings

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.prepare.genes.symbols import TABLES, ensembl
from celltransfer_nb.prepare.matrix.expression import select_expression
from celltransfer_nb.prepare.pairing import prepare
from tests.simulate import simulate

N_GENES = 240


@functools.cache
def human_genes():
    """Ids by symbol, for genes whose mouse orthologue is the only one and has the same name."""
    ids = ensembl("human").drop_duplicates(keep=False).rename_axis("id").reset_index().set_index("symbol")["id"]
    table = pd.read_csv(TABLES / "symbols.csv.gz", index_col="symbol", keep_default_na=False)
    plain = table.query("human == mouse and human >= 0")
    plain = plain[~plain["human"].isin([*table.query("human != mouse")[["human", "mouse"]].to_numpy().ravel()])]
    names = [name for name in plain.drop_duplicates("human", keep=False).index if name in ids.index and name.isalnum()]
    return ids[names[::50][:N_GENES]].rename_axis(None)


@functools.cache
def _clean(side):
    cells = simulate(160 if side == "reference" else 90, n_genes=N_GENES, depth=400, seed=len(side))
    cells.var_names = human_genes().index
    return cells


def clean(side):
    return _clean(side).copy()


def sides(side, change):
    """The reference and the query, one of them changed."""
    pair = {name: clean(name) for name in ("reference", "query")}
    with warnings.catch_warnings(action="ignore"):
        pair[side] = change(pair[side])
    return pair["reference"], pair["query"]


def remade(cells, X=None, var=None, **parts):
    with warnings.catch_warnings(action="ignore"):
        X, var = cells.X if X is None else X, cells.var if var is None else var
        return ad.AnnData(X, obs=cells.obs, var=var if hasattr(var, "columns") else pd.DataFrame(index=var), **parts)


def with_features(cells, names, values, *, first=False, **columns):
    """More features; `columns` gives the value that the genes, and the new features, have in a column of var."""
    parts = [cells.X, sparse.csr_matrix(np.broadcast_to(values, (cells.n_obs, len(names))).astype(np.float32))]
    tables = [
        pd.DataFrame({k: v[i] for k, v in columns.items()}, index=n) for i, n in enumerate([cells.var_names, names])
    ]
    step = -1 if first else 1
    return remade(cells, sparse.hstack(parts[::step], format="csr"), pd.concat(tables[::step]))


def per_total(cells, total=1e4):
    counts = cells.X.toarray().astype(float)
    return counts / counts.sum(1, keepdims=True) * total


def logged(cells, total=1e4, base=np.e):
    return np.log1p(per_total(cells, total)) / np.log(base)


def like_tpm(cells):
    """Values that never were whole."""
    cells.X.data *= np.random.default_rng(0).uniform(0.3, 3, cells.X.nnz).astype(np.float32)
    return cells


def scaled(cells):
    values = logged(cells)
    return (values - values.mean(0)) / values.std(0)


def prepared(reference, query, **options):
    """Both sides' values, and the report as one text."""
    *both, notes = prepare(select_expression(reference, "reference"), select_expression(query, "query", **options))
    blocks = [sparse.vstack([cells.read(rows) for rows in cells.blocks()]) for cells in both]
    assert all(block.dtype == np.float32 and block.data.all() for block in blocks)
    return *(block.toarray() for block in blocks), " ".join(note.message for note in notes)


def annotated(query, reference, **options):
    options = {"label_key": "cell_type"} | options if isinstance(reference, ad.AnnData) else options
    ct.annotate(query, reference, method="linear", progress=False, **options)
    return query


@functools.cache
def clean_labels():
    return annotated(clean("query"), clean("reference")).obs["celltransfer_best"].tolist()


def assert_same(reference, query, tolerance=2e-3):
    """The methods see the clean counts, normalised here by hand. Returns the report."""
    *values, report = prepared(reference, query)
    order = np.argsort(human_genes().index)
    for found, side in zip(values, ("reference", "query"), strict=True):
        np.testing.assert_allclose(found, logged(clean(side))[:, order], atol=tolerance)
    return report
