"""Each part of the methods does its own work."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from celltransfer_nb.methods.adaptation.shift import Match
from celltransfer_nb.methods.linear import PENALTY, _ridge
from celltransfer_nb.methods.rejection.calibration import fit_temperature, possible_types, probabilities
from celltransfer_nb.methods.rejection.doubt import group_doubts
from celltransfer_nb.methods.training import values
from celltransfer_nb.methods.training.algebra import group_means, principal_axes
from celltransfer_nb.methods.training.gaussian import Gaussians
from celltransfer_nb.methods.training.loop import descend, new_layers, through, train_stage, trainable
from celltransfer_nb.methods.training.run import Run
from celltransfer_nb.methods.training.splits import at_most, folds
from celltransfer_nb.methods.tripletcell import triplet_loss

type_lists = st.lists(st.integers(0, 4), min_size=1, max_size=80).map(torch.tensor)


def test_the_triplet_term_alone_pulls_types_apart():
    run, types = Run(), torch.arange(150) % 3
    x = run.normal(150, 30) + 3 * F.one_hot(types, 30) + 2
    weights = trainable(new_layers("net", [30, 32, 8], run))

    def gap():
        unit = F.normalize(through(weights, "net", x)).detach()
        distances, same = 1 - unit @ unit.T, types[:, None] == types
        return [
            float(distances[~same & (types == kind)].mean() - distances[same & (types == kind)].mean())
            for kind in range(3)
        ]

    before, optimiser = gap(), torch.optim.Adam(weights.values(), 1e-2)
    for _ in range(60):
        descend(optimiser, triplet_loss(through(weights, "net", x), types, run))
    assert max(before) < 0.1
    assert min(gap()) > 0.5  # every type, the last included


@pytest.mark.parametrize("shares", [(1, 1, 1, 1), (20, 1, 1, 0), (0, 0, 1, 1)])
def test_the_matched_shift_is_the_planted_one_for_any_mix_of_types(shares):
    run = Run()
    means, planted = 0.03 * run.normal(4, 300), 0.03 * run.normal(300)
    known, truth = torch.arange(400) % 4, run.draw(torch.tensor(shares).float(), 300)
    model = Gaussians.fit(means[known] + 0.02 * run.normal(400, 300), known, 4, run)
    match = model.match(means[truth] + planted + 0.02 * run.normal(300, 300), lambda scores: scores)
    assert (match.shift - planted).norm() < 0.15 * planted.norm()
    assert match.sizes.tolist() == truth.bincount(minlength=4).tolist()


@given(guesses=type_lists, seed=st.integers(0, 100))
def test_a_group_is_doubted_only_in_favour_of_types_that_the_query_lacks(guesses, seed):
    run = Run(seed)
    match = Match.of(run.normal(len(guesses), 12), guesses, run.normal(6, 12))
    doubts = group_doubts(match, lambda rows: rows)
    torch.testing.assert_close(doubts.sum(1), torch.ones(6))
    assert not doubts.fill_diagonal_(0)[match.sizes >= match.sizes[:, None]].any()


def test_precision_inverts_the_covariance():
    run = Run()
    model = Gaussians(run.normal(3, 20), 0.5 + run.uniform(20), run.normal(20, 4), torch.ones(3))
    covariance = model.noise.diag() + model.factors @ model.factors.T
    torch.testing.assert_close(model.precision(model.means) @ covariance, model.means, atol=1e-4, rtol=0)


@pytest.mark.parametrize("shape", [(40, 10), (10, 40)])
def test_ridge_leverage_gives_what_leaving_a_row_out_does(shape):
    run = Run()
    rows, targets = 0.02 * run.normal(*shape), run.normal(shape[0], 2)
    weight, leverage = _ridge(rows, targets, torch.tensor([0]))
    without = torch.linalg.solve(rows[1:].T @ rows[1:] + PENALTY * torch.eye(shape[1]), rows[1:].T @ targets[1:])
    shortcut = targets[0] - (targets[0] - rows[0] @ weight) / (1 - leverage)
    torch.testing.assert_close(shortcut, rows[0] @ without, atol=1e-3, rtol=1e-3)


def test_principal_axes_find_the_planted_direction():
    run = Run()
    direction = F.normalize(run.normal(50), dim=0)
    axes, variances = principal_axes(5 * run.normal(500, 1) * direction + run.normal(500, 50), 3, run)
    assert abs(axes[:, 0] @ direction) > 0.98
    assert variances[0] == pytest.approx(26, rel=0.2)


def test_the_fitted_temperature_is_the_one_that_made_the_labels():
    run = Run()
    scores = 10 * run.normal(4000, 5)
    types = torch.multinomial(probabilities(scores, torch.tensor(2.0)), 1, generator=run.generator)[:, 0]
    assert fit_temperature(scores, types) == pytest.approx(2, rel=0.2)


@given(st.integers(0, 1000), st.integers(2, 60), st.floats(0.01, 100))
def test_probabilities_keep_the_order_and_sets_hold_the_best(seed, n_types, temperature):
    scores = Run(seed).normal(20, n_types)
    proba = probabilities(scores, torch.tensor(temperature))
    torch.testing.assert_close(proba.sum(1), torch.ones(20))
    assert possible_types(proba.numpy())[np.arange(20), scores.argmax(1)].all()
    assert (proba.gather(1, scores.argsort(1)).diff() >= 0).all()


@given(type_lists, st.integers(1, 80))
def test_thinning_takes_only_from_the_commonest_types(types, limit):
    kept, sizes = types[at_most(types, limit, Run())].bincount(minlength=5), types.bincount(minlength=5)
    assert kept.sum() == min(limit, len(types))
    assert (kept >= sizes.clamp(max=kept.max() - 1)).all()


@given(type_lists)
def test_every_fold_leaves_every_type_to_train_on(types):
    fold = folds(types, 3, Run())
    assert all(types[fold != index].unique().equal(types.unique()) for index in range(3))


@given(type_lists, st.integers(0, 100))
def test_moments_agree_with_the_dense_matrix(groups, seed):
    cells = sparse.random_array((len(groups), 12), density=0.4, format="csr", dtype=np.float32, random_state=seed)
    moments, dense = values.Moments.of(cells, groups, 5), torch.from_numpy(cells.toarray())
    torch.testing.assert_close(moments.mean, group_means(dense, groups, 5)[0])
    torch.testing.assert_close(moments.square, group_means(dense**2, groups, 5)[0])


def test_a_feeder_too_large_to_be_dense_gives_the_same_rows(monkeypatch):
    cells = sparse.random_array((1500, 30), density=0.3, format="csr", dtype=np.float32, random_state=0)
    columns, rows = torch.tensor([2, 5, 29]), torch.tensor([7, 1400, 3])
    monkeypatch.setattr(values, "_DENSE_VALUES", 100)
    feeder, expected = (
        values.Feeder(cells, columns, torch.sqrt, "cpu"),
        torch.from_numpy(cells.toarray())[:, columns].sqrt(),
    )
    torch.testing.assert_close(feeder[rows], expected[rows])
    torch.testing.assert_close(feeder.whole(), expected)


@pytest.mark.parametrize(("merits", "kept"), [([0, 3, 1, 2], 1), ([5, 1, 2, 3], 0), ([0, 1, 2, None], 2)])
def test_a_stage_keeps_its_best_state_also_when_interrupted(merits, kept):
    run, weights = Run(), {"epochs": torch.zeros(())}

    def epoch():
        if merits[int(weights["epochs"].add_(1))] is None:
            raise KeyboardInterrupt
        return {}

    state = train_stage(
        "Training", weights, run, epochs=3, epoch=epoch, judge=lambda: (merits[int(weights["epochs"])], {})
    )
    assert (state["epochs"], run.stopped) == (kept, None in merits)
