import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from scipy.spatial import KDTree

import celltransfer_nb as ct
from celltransfer_nb.analysis.layouts.layout import aligned, layout, representatives
from celltransfer_nb.analysis.layouts.quick_layout import quick_layout
from celltransfer_nb.analysis.selection import inside
from celltransfer_nb.results.fields import Fields
from tests.widgets.queries import doubtful_query


def alike(xy, groups):
    """For each point, the share of its five nearest that are of its group."""
    return (groups[KDTree(xy).query(xy, 6)[1][:, 1:]] == groups[:, None]).mean(1)


def test_a_novel_type_has_a_place_of_its_own():
    query = doubtful_query()[0]
    hidden = (query.obs["cell_type"] == "hidden").to_numpy()
    assert alike(layout(Fields(query)), hidden)[hidden].mean() > 0.98


def test_a_rare_group_survives_among_many_cells():
    rng = np.random.default_rng(0)
    groups = np.r_[rng.integers(1, 12, 20_000), np.zeros(20, int)]
    points = rng.normal(size=(12, 20))[groups] * 2 + rng.normal(size=(len(groups), 20))
    shares = alike(quick_layout(points, representatives(groups, 1000)), groups)
    assert shares.mean() > 0.98
    assert shares[groups == 0].mean() > 0.9


@given(n=st.integers(1, 15), width=st.integers(1, 3), spread=st.sampled_from([0, 1e-6, 1, 1e6]))
def test_tiny_and_flat_inputs_get_finite_places(n, width, spread):
    points = np.random.default_rng(0).normal(size=(n, width)) * spread
    xy = quick_layout(points, np.arange(n))
    assert xy.shape == (n, 2)
    assert np.isfinite(xy).all()


def test_the_query_s_own_layout_comes_first(annotated):
    annotated.obsm["X_tsne"], annotated.obsm["X_umap"] = np.random.default_rng(0).random((2, 300, 2), np.float32)
    assert np.array_equal(layout(Fields(annotated)), annotated.obsm["X_umap"])
    with pytest.raises(ct.InputError, match="X_umap, X_tsne, quick"):
        layout(Fields(annotated), "X_nothing")


def test_tsne_keeps_the_types_apart(annotated):
    few = annotated[:100].copy()
    assert alike(layout(Fields(few), "tsne"), few.obs["cell_type"].cat.codes.to_numpy()).mean() > 0.95


def test_aligned_cells_lie_on_their_own_type_of_the_reference(annotated):
    fields = Fields(annotated)
    reference, before, after = aligned(fields)
    assert before.shape == after.shape == (300, 2)
    assert (fields.record.reference.type[KDTree(reference).query(after)[1]] == fields.best).mean() > 0.95


@given(seed=st.integers(0, 1000), corners=st.integers(3, 12))
def test_the_lasso_agrees_with_matplotlib(seed, corners):
    rng = np.random.default_rng(seed)
    xy, outline = rng.integers(0, 65536, (500, 2)).astype(np.uint16), rng.uniform(-5000, 70000, (corners, 2))
    assert inside(xy, outline).tolist() == np.flatnonzero(Path(outline).contains_points(xy)).tolist()
