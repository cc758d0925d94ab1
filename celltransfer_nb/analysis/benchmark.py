"""The papers' comparison tables, on any pairs of data sets."""

import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError, InputWarning
from ..methods.registry import METHODS
from ..prepare.labels import read_labels
from ..results.fields import Fields
from ..results.names import DEFAULT_KEY
from ..transfer.annotate import annotate
from .groups import shuffled_places
from .metrics import Truth, overall
from .papers.svm import svm_with_rejection

FIGURES = ["raw", "rejected", "effective", "weighted_f1", "mean_f1", "median_f1"]
TEST_SHARE = 0.3
Pair: TypeAlias = AnnData | tuple[AnnData, AnnData]


class Calls(NamedTuple):
    """Each query cell's best guess, with and without adaptation, as a position in the reference's types."""

    best: np.ndarray
    unadapted: np.ndarray
    rejected: np.ndarray


def benchmark(
    pairs: Pair | Iterable[Pair] | Mapping[str, Pair],
    methods: str | Iterable[str] | Mapping[str, str | Mapping[str, Any]] = ("consensus", "svm"),
    *,
    label_key: str = "cell_type",
    truth_key: str | None = None,
    label_map: Mapping | None = None,
    seeds: int | Iterable[int] = 1,
    folds: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run methods on pairs of labelled data sets, and score them as the papers do. The data is not changed.

    Every query cell is annotated, and those of a type that the reference has are scored.

    Parameters
    ----------
    pairs
        `(reference, query)` pairs, as a list or as a mapping from their names. A single data set in place of a pair
        is split 7:3 within each type, anew for each seed.
    methods
        Names of methods, or a mapping from your own names to arguments for `annotate`, such as
        `{"JIND+": {"method": "jind", "as_published": True}}`. "svm" is the papers' baseline: a linear SVM that
        rejects cells below a calibrated probability of 0.7.
    label_key, truth_key
        The `obs` columns with the reference's labels and the query's. By default they have the same name.
    label_map
        New names for labels on either side, so that both use one vocabulary.
    seeds
        The seeds to run, or how many.
    folds
        Cross-validate single data sets in this many folds, instead of splitting them 7:3.
    progress
        Show a progress bar.

    Returns
    -------
    A row for each run: `pair`, `method`, `seed`, `fold`, `n_cells` scored, the figures of `evaluate` (`raw`,
    `rejected`, `effective`, `weighted_f1`, `mean_f1`, `median_f1`), the raw accuracy before adaptation (`unadapted`)
    and `seconds`. `summarise` makes the papers' table of it, and `pl.benchmark` their chart.
    """
    from tqdm.auto import tqdm

    named_pairs, variants = _named_pairs(pairs), _variants(methods)
    seeds = list(range(seeds) if isinstance(seeds, int) else seeds)
    if not (named_pairs and variants and seeds) or (folds is not None and folds < 2):
        raise InputError("A benchmark needs at least one pair, one method and one seed, and folds must be 2 or more.")
    n_splits = sum(folds or 1 if isinstance(pair, AnnData) else 1 for pair in named_pairs.values())
    rows = []
    with tqdm(total=n_splits * len(seeds) * len(variants), unit="run", disable=not progress, leave=False) as bar:
        for (name, pair), seed in product(named_pairs.items(), seeds):
            single = isinstance(pair, AnnData)
            for fold, (reference, query) in enumerate(_splits(pair, label_key, folds, seed) if single else [pair]):
                types = read_labels(reference, label_key).types
                truth = Truth.of(query, label_key if single else truth_key or label_key, types, label_map)
                truth = replace(truth, actual=np.where(np.isin(truth.actual, truth.of_type), truth.actual, -1))
                for method, options in variants.items():
                    bar.set_description(f"{name}: {method}")
                    start = time.perf_counter()
                    calls = _run(reference, query, {"label_key": label_key, "seed": seed} | options)
                    tally = truth.guessing(calls.best).tally(calls.rejected)
                    run = {"pair": name, "method": method, "seed": seed, "fold": fold, "n_cells": tally.sum()}
                    run |= overall(tally)
                    run["unadapted"] = overall(truth.guessing(calls.unadapted).tally(calls.rejected))["raw"]
                    rows.append(run | {"seconds": time.perf_counter() - start})
                    bar.update()
    return pd.DataFrame(rows)


def summarise(*tables: pd.DataFrame) -> pd.DataFrame:
    """The papers' table: for each pair and method, the mean of each figure over the runs.

    Parameters
    ----------
    tables
        Results of `benchmark`, and any other tables with `pair`, `method` and figures, such as `datasets.published`.
    """
    runs = pd.concat(tables, ignore_index=True)
    table = runs.groupby(["pair", "method"], sort=False)[[name for name in FIGURES if name in runs]].mean()
    return table.loc[list(runs["pair"].unique())]


def _named_pairs(pairs: Any) -> dict[str, Any]:
    if isinstance(pairs, AnnData) or (isinstance(pairs, tuple) and _is_pair(pairs)):
        pairs = [pairs]
    named = dict(pairs) if isinstance(pairs, Mapping) else {f"pair {n}": pair for n, pair in enumerate(pairs, 1)}
    for name, pair in named.items():
        if not (isinstance(pair, AnnData) or _is_pair(pair)):
            raise InputError(f"{name!r} must be (reference, query) or one data set to split, each an AnnData.")
    return named


def _is_pair(pair: Any) -> bool:
    return isinstance(pair, tuple | list) and len(pair) == 2 and all(isinstance(side, AnnData) for side in pair)


def _variants(methods: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(methods, Mapping):
        methods = {name: name for name in ([methods] if isinstance(methods, str) else methods)}
    variants = {name: {"method": how} if isinstance(how, str) else dict(how) for name, how in methods.items()}
    for options in variants.values():
        if "method" in options and options["method"] not in (known := [*METHODS, "svm"]):
            raise InputError(f"There is no method {options['method']!r}. Choose from {', '.join(known)}.")
    return variants


def _splits(data: AnnData, label_key: str, folds: int | None, seed: int) -> Iterator[tuple[AnnData, AnnData]]:
    """Splits within each type. scikit-learn's would refuse a type of one cell, which here stays in the reference."""
    codes = read_labels(data, label_key).codes + 1
    place, size = shuffled_places(codes, seed), np.bincount(codes)[codes]
    for fold in range(folds or 1):
        held_out = (place % folds == fold) & (size > 1) if folds else place < np.round(TEST_SHARE * size)
        yield data[~held_out].to_memory(copy=True), data[held_out].to_memory(copy=True)


def _run(reference: AnnData, query: AnnData, options: dict[str, Any]) -> Calls:
    if options.get("method") == "svm":
        best, rejected = svm_with_rejection(reference, query, **{k: v for k, v in options.items() if k != "method"})
        return Calls(best, best, rejected)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)  # it would repeat for each run, and the figures say more
        annotated = annotate(query, reference, progress=False, copy=True, **options)
    fields = Fields(annotated, options.get("key_added", DEFAULT_KEY))
    return Calls(fields.best, fields.unadapted, fields.rejections() >= 0)
