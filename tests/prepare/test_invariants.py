"""A trained model's unadapted labels depend on the cells, not on how they are written down."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import celltransfer_nb as ct
from tests.prepare.forms import logged, per_total, remade
from tests.simulate import simulate

LAYOUTS = [np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array, sparse.csc_array]
TOTALS = st.sampled_from([1, 100, 1e4, 1e6])
VALUES = st.one_of(
    st.sampled_from(["u2", "i4", "u8", "f4", "f8"]).map(lambda kind: lambda cells: cells.X.toarray().astype(kind)),
    TOTALS.map(lambda total: functools.partial(per_total, total=total)),
    st.builds(
        lambda total, base: functools.partial(logged, total=total, base=base), TOTALS, st.sampled_from([np.e, 2, 10])
    ),
)


def weak(n_cells, seed):
    """Types so alike that many cells lie near a border, where a small change in the values would show."""
    return simulate(n_cells, n_genes=200, fold=1.6, depth=400, seed=seed)


def unadapted(query, model):
    ct.annotate(query, model, adapt=False, progress=False)
    return query.obs["celltransfer_unadapted"].to_numpy(str), query.obsm["celltransfer_proba"]


@pytest.mark.filterwarnings("ignore::celltransfer_nb.errors.InputWarning")
@pytest.mark.parametrize("method", ["consensus", "jind", "tripletcell", "linear"])
def test_gene_order_cell_order_storage_and_scale_change_no_label(method):
    model = ct.train(weak(240, 1), label_key="cell_type", method=method, progress=False)
    query = weak(80, 2)
    labels, _ = unadapted(query.copy(), model)
    assert 0.4 < (labels == query.obs["cell_type"]).mean() < 1

    @settings(max_examples=25)
    @given(st.integers(0, 2**32), st.sampled_from(LAYOUTS), VALUES)
    def holds(seed, layout, values):
        rng = np.random.default_rng(seed)
        cells, genes = rng.permutation(query.n_obs), rng.permutation(query.n_vars)
        shuffled = query[cells, :][:, genes]
        assert unadapted(remade(shuffled, layout(values(shuffled))), model)[0].tolist() == labels[cells].tolist()

    holds()
