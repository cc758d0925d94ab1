"""Each part of the methods does its own work."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from celltransfer_nb.methods.adaptation.neighbours import Neighbourhood, Sample
from celltransfer_nb.methods.adaptation.shift import match_types
from celltransfer_nb.methods.linear import PENALTY, _ridge
from celltransfer_nb.methods.rejection.calibration import fit_sharpness, gaps_between, probabilities
from celltransfer_nb.methods.rejection.doubt import group_doubts
from celltransfer_nb.methods.rejection.thresholds import possible_types
from celltransfer_nb.methods.training import values
from celltransfer_nb.methods.training.algebra import group_means, nearest, principal_axes, split_groups
from celltransfer_nb.methods.training.gaussian import Gaussians
from celltransfer_nb.methods.training.loop import descend, new_layers, through, train_stage, trainable
from celltransfer_nb.methods.training.run import Run
from celltransfer_nb.methods.training.splits import folds, stratified_sample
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
@pytest.mark.parametrize("contrast", [1, 0.4])
def test_the_batch_effect_is_the_planted_one_for_any_mix_of_types(shares, contrast):
    run = Run()
    means, shift = 0.03 * run.normal(4, 300), 0.02 * run.normal(300)
    known, truth = torch.arange(400) % 4, run.draw(torch.tensor(shares).float(), 300)
    model = Gaussians.fit(means[known] + 0.02 * run.normal(400, 300), known, 4, run)
    x = shift + contrast * means[truth] + 0.02 * run.normal(300, 300)
    on_their_own = Sample(None, Neighbourhood(x, torch.arange(300)[:, None], torch.ones(300, 1)), None)
    match = match_types(x, model, on_their_own)
    assert match.contrast == pytest.approx(contrast, rel=0.1)
    assert (match.shift - shift).norm() < 0.25 * shift.norm()
    assert match.sizes.tolist() == truth.bincount(minlength=4).tolist()


@given(sizes=st.lists(st.integers(0, 500), min_size=6, max_size=6).filter(any), seed=st.integers(0, 100))
def test_doubt_is_only_between_a_group_and_a_type_that_the_query_lacks(sizes, seed):
    run, sizes = Run(seed), torch.tensor(sizes).float()
    doubts = group_doubts(
        run.normal(6, 12), sizes, Gaussians(run.normal(6, 12), torch.ones(12), run.normal(12, 2), sizes)
    )
    torch.testing.assert_close(doubts.sum(1), torch.ones(6))
    assert (doubts.argmax(1) == torch.arange(6)).all()
    assert not doubts.fill_diagonal_(0)[(5 * sizes >= sizes[:, None]) & (5 * sizes[:, None] >= sizes)].any()


@given(st.integers(1, 300) | st.integers(1000, 4000), st.integers(1, 25), st.integers(0, 100))
def test_the_quick_search_finds_the_true_nearest(n_among, k, seed):
    run = Run(seed)
    points, among = run.normal(40, 5), run.normal(n_among, 5)
    distances, positions = nearest(points, among, k)
    table = torch.cdist(points, among) ** 2
    torch.testing.assert_close(distances, table.sort(1).values[:, :k], atol=1e-4, rtol=0)
    torch.testing.assert_close(distances, table.gather(1, positions), atol=1e-4, rtol=0)


@given(type_lists, st.integers(0, 9))
def test_a_part_lies_within_one_group(groups, n_parts):
    run = Run()
    parts, owners = split_groups(run.normal(len(groups), 3), groups, torch.full((5,), n_parts), run)
    assert owners[parts].equal(groups)
    assert parts.bincount(minlength=len(owners)).all()
    assert owners.bincount().max() <= max(1, n_parts)


@given(st.integers(0, 100))
def test_molecules_are_counted_again_from_log_values(seed):
    counts = np.c_[np.ones(8), np.random.default_rng(seed).poisson(3, (8, 30))]
    logs = sparse.csr_array(np.log1p(1e4 * counts / counts.sum(1, keepdims=True)).astype(np.float32))
    np.testing.assert_allclose(values.counts_of(logs).toarray(), counts, rtol=1e-3)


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


def test_the_fitted_sharpness_is_the_one_that_made_the_labels():
    run = Run()
    scores, gaps = 10 * run.normal(1000, 5), torch.full((5, 5), 20.0)
    types = torch.multinomial(probabilities(0.2 * scores, 0.2 * gaps), 1, generator=run.generator)[:, 0]
    assert fit_sharpness(scores, types, gaps, 1) == pytest.approx(0.2, rel=0.25)


@given(st.integers(0, 1000), st.integers(2, 60), st.floats(0.01, 100))
def test_probabilities_keep_the_best_guess_and_are_never_surer_than_a_softmax(seed, n_types, scale):
    run = Run(seed)
    scores, means = scale * run.normal(20, n_types), run.normal(n_types, 4)
    proba = probabilities(scores, scale * gaps_between(means @ means.T))
    torch.testing.assert_close(proba.sum(1), torch.ones(20))
    assert proba.argmax(1).equal(scores.argmax(1))
    assert possible_types(proba.numpy())[np.arange(20), scores.argmax(1)].all()
    assert (proba.amax(1) <= scores.softmax(1).amax(1) + 1e-6).all()


@given(type_lists, st.integers(1, 80))
def test_thinning_takes_only_from_the_commonest_types(types, limit):
    kept, sizes = types[stratified_sample(types, limit, Run())].bincount(minlength=5), types.bincount(minlength=5)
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


@given(type_lists, st.integers(0, 100))
def test_moments_of_some_genes_are_the_same_in_pieces(groups, seed):
    cells = sparse.random_array((len(groups), 12), density=0.8, format="csr", dtype=np.float32, random_state=seed)
    genes = torch.tensor([7, 2])
    with patch.object(values, "_PIECE_VALUES", 1):
        moments = values.Moments.of(cells, groups, 5, genes, torch.sqrt)
    dense = torch.from_numpy(cells.toarray())[:, genes]
    torch.testing.assert_close(moments.mean, group_means(dense.sqrt(), groups, 5)[0])
    torch.testing.assert_close(moments.square, group_means(dense, groups, 5)[0])


@given(st.integers(0, 40), st.integers(1, 50), st.integers(0, 100))
def test_dense_columns_are_the_same_in_pieces(n_cells, piece_values, seed):
    dense = np.random.default_rng(seed).poisson(0.5, (n_cells, 12)).astype(np.float32)
    with patch.object(values, "_PIECE_VALUES", piece_values):
        found = values.dense_columns(sparse.csr_array(dense), torch.tensor([7, 2]))
    np.testing.assert_array_equal(found, dense[:, [7, 2]])


def test_rows_too_many_to_be_dense_at_once_are_the_same(monkeypatch):
    cells = sparse.random_array((1500, 30), density=0.3, format="csr", dtype=np.float32, random_state=0)
    columns, rows = torch.tensor([2, 5, 29]), torch.tensor([7, 1400, 3])
    monkeypatch.setattr(values, "_DENSE_VALUES", 100)
    dense_rows, expected = (
        values.DenseRows(cells, columns, torch.sqrt, "cpu"),
        torch.from_numpy(cells.toarray())[:, columns].sqrt(),
    )
    torch.testing.assert_close(dense_rows[rows], expected[rows])
    torch.testing.assert_close(dense_rows.whole(), expected)
    offsets, batches = torch.rand(2, 3), torch.arange(1500) % 2
    torch.testing.assert_close(dense_rows.means(batches, 2), group_means(expected, batches, 2)[0])
    torch.testing.assert_close(dense_rows.less(offsets, batches)[rows], (expected - offsets[batches])[rows])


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
