"""Labelling a query, and reading off how it went."""

import celltransfer_nb as ct


def label(query, reference, **options):
    key = {} if isinstance(reference, ct.Model) else {"label_key": "cell_type"}
    return ct.annotate(query, reference, progress=False, copy=True, **key | options)


def accuracy(query, field="celltransfer_best"):
    return (query.obs[field].to_numpy(str) == query.obs["cell_type"].to_numpy(str)).mean()


def unknown(query):
    return (query.obs["celltransfer"] == "Unknown").to_numpy()


def of_type(query, *types):
    return query[query.obs["cell_type"].isin(types)]


def notes(query, topic):
    report = query.uns["celltransfer"]["report"]
    return report["message"][report["topic"] == topic].tolist()
