"""Random sequences of what users do to an AnnData, under which every correction must stay on its cell."""

import itertools
import tempfile
import warnings
from collections import defaultdict
from functools import cache
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import celltransfer_nb as ct
from tests.simulate import TYPES, simulate

pytestmark = pytest.mark.filterwarnings("ignore")
SEEDS, MODELS = st.integers(0, 99), st.sampled_from([3, 4])
LABELS = st.sampled_from(["beta", "a | b", 'é "x"', "Unknown", None])


@cache
def model(n_types):
    reference = simulate(120, n_genes=100, types=TYPES[:n_types], fold=2, seed=1)
    return ct.train(reference, label_key="cell_type", progress=False)


@cache
def sample(seed, n_types):
    """Every sample has the same barcodes."""
    cells = simulate(24, n_genes=100, fold=2, seed=seed)
    cells.obs_names = [f"barcode{number}" for number in range(24)]
    with warnings.catch_warnings(action="ignore"):
        return ct.annotate(cells, model(n_types), progress=False, copy=True)


class Session(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.numbers = itertools.count()
        self.steps = defaultdict(list)  # each tagged cell's corrections, oldest first
        self.typed = {}  # the column that each cell was typed into since the labels were last written
        self.query = self.tagged(sample(0, 4))

    def tagged(self, cells):
        cells = cells.copy()
        cells.obs["tag"] = [next(self.numbers) for _ in range(cells.n_obs)]
        return cells

    def some_rows(self, seed, most=6):
        return np.random.default_rng(seed).permutation(self.query.n_obs)[: 1 + seed % most]

    def note(self, query, rows, label):
        for tag in query.obs["tag"].iloc[rows]:
            self.steps[tag].append(label)

    @rule(n_types=MODELS)
    def annotate(self, n_types):
        ct.annotate(self.query, model(n_types), progress=False)
        self.typed = {}

    @rule(seed=SEEDS, label=LABELS)
    def relabel(self, seed, label):
        rows = self.some_rows(seed)
        ct.relabel(self.query, rows, label)
        self.note(self.query, rows, label)
        self.typed = {}

    @rule(seed=SEEDS, column=st.sampled_from(["celltransfer", "celltransfer_manual"]))
    def type_into(self, seed, column):
        obs, label = self.query.obs, f"typed {next(self.numbers)}"
        rows = [row for row in self.some_rows(seed) if obs["tag"].iloc[row] not in self.typed]
        values = obs[column].to_numpy(object, copy=True)
        values[rows] = label
        obs[column] = pd.Categorical(values)
        self.note(self.query, rows, label)
        self.typed |= dict.fromkeys(obs["tag"].iloc[rows], column)

    @rule()
    def undo(self):
        undone = ct.undo(self.query)
        assert (undone is None) == (not any(self.steps[tag] for tag in self.query.obs["tag"]))
        if undone is not None:
            label, rows = undone
            assert {self.steps[tag].pop() for tag in self.query.obs["tag"].iloc[rows]} == {label}
        self.typed = {}

    @rule(line=st.sampled_from([0, 0.9, 1]))
    def threshold(self, line):
        before = self.query.obs.copy()
        try:
            ct.set_threshold(self.query, min_confidence=line)
        except ct.InputError:  # joined from two models, or without the record
            pd.testing.assert_frame_equal(self.query.obs, before)
        else:
            self.typed = {}

    @precondition(lambda self: self.query.n_obs > 16)
    @rule(seed=SEEDS)
    def subset(self, seed):
        self.query = self.query[np.delete(np.arange(self.query.n_obs), self.some_rows(seed))].copy()

    @rule(seed=SEEDS)
    def sort(self, seed):
        self.query = self.query[np.random.default_rng(seed).permutation(self.query.n_obs)].copy()

    @rule(
        seed=st.integers(0, 2),
        n_types=MODELS,
        label=LABELS,
        first=st.booleans(),
        options=st.fixed_dictionaries(
            {
                "uns_merge": st.sampled_from([None, "same", "unique", "first", "only"]),
                "index_unique": st.sampled_from([None, "-"]),
                "join": st.sampled_from(["inner", "outer"]),
            }
        ),
    )
    def concat(self, seed, n_types, label, first, options):
        other = self.tagged(sample(seed, n_types))
        if label is not None:
            ct.relabel(other, [1, 2, 3], label)
            self.note(other, [1, 2, 3], label)
        self.query = ad.concat([other, self.query] if first else [self.query, other], **options)

    @rule(form=st.sampled_from(["h5ad", "zarr", "anndata's own"]))
    def write_and_read(self, form):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / ("query.zarr" if form == "zarr" else "query.h5ad")
            padded = any(array.dtype == object for array in self.query.obsm.values())  # anndata cannot write these
            if form == "anndata's own" and not padded:
                self.query.write_h5ad(path)
            else:
                ct.write(self.query, path)
            self.query = ct.read(path)

    @invariant()
    def every_correction_is_on_its_cell_and_no_other(self):
        obs = self.query.obs
        columns = [obs["tag"], *(obs[f"celltransfer{name}"].astype(object) for name in ("", "_manual", "_best"))]
        for tag, label, manual, best in zip(*columns, strict=True):
            correction = self.steps[tag][-1] if self.steps[tag] else None
            if tag in self.typed:
                assert (label if self.typed[tag] == "celltransfer" else manual) == correction
            elif correction is None:
                assert pd.isna(manual) and label in (best, "Unknown")
            else:
                assert label == manual == correction


TestSession = Session.TestCase
TestSession.settings = settings(settings.default, max_examples=15, stateful_step_count=20)
