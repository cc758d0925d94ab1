import anndata as ad
import numpy as np
import pytest
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.analysis import discovery
from celltransfer_nb.results.fields import Fields
from tests.simulate import TYPES, simulate

WITH_NEW = (*TYPES, "new", "newer")


def discovered(query, odd, **options):
    """The groups among the cells `odd`, which are marked as novel so that these tests do not rest on that score."""
    reference = simulate(300, types=WITH_NEW, shares=[0.25] * 4 + [0, 0], seed=1)
    ct.annotate(query, reference, label_key="cell_type", progress=False)
    query.obs[Fields(query).name("novelty")] = np.asarray(odd, float)
    ct.set_threshold(query)
    return ct.discover(query, **options)


@pytest.fixture
def query():
    return simulate(400, types=WITH_NEW, shares=[0.2] * 4 + [0.13, 0.07], seed=2)


@pytest.mark.parametrize("tree_cells", [2000, 50])
def test_two_new_types_come_apart_with_their_markers(query, monkeypatch, tree_cells):
    monkeypatch.setattr(discovery, "TREE_CELLS", tree_cells)
    groups = discovered(query, query.obs["cell_type"].isin(["new", "newer"]), sample_key="donor")
    assert len(groups) == 2
    for group, name in zip(groups.itertuples(), ["new", "newer"], strict=True):
        assert set(query.obs["cell_type"].iloc[group.cells]) == {name}
        assert group.size > 0.85 * (query.obs["cell_type"] == name).sum()  # a few outlying cells join no group
        assert {int(gene[4:]) // 20 for gene in group.markers} == {WITH_NEW.index(name)}
        assert (group.size, group.note) == (len(group.cells), "")
    ct.relabel(query, groups.loc[0, "cells"], "named")
    (left,) = ct.discover(query)["cells"]
    assert set(query.obs["cell_type"].iloc[left]) == {"newer"}


def test_no_novel_cells_give_an_empty_table(query):
    groups = discovered(query, np.arange(400) < 3)
    assert groups.empty
    assert {"size", "nearest_type", "markers", "note", "cells"} <= set(groups)


def test_a_group_from_one_sample_says_so(query):
    new = query.obs["cell_type"] == "new"
    query.obs.loc[new, "donor"] = "b"
    assert discovered(query, new, sample_key="donor")["note"].tolist() == [
        "comes from one sample: 100% of its cells are from b"
    ]
    query.obs["donor"] = "b"
    assert ct.discover(query, sample_key="donor")["note"].tolist() == [""]


def with_extra(values):
    cells = simulate(300, types=WITH_NEW, shares=[0.25] * 4 + [0, 0], seed=3)
    return ad.AnnData(sparse.vstack([cells.X, values]), var=cells.var), np.arange(300 + values.shape[0]) >= 300


def pure(code, **options):
    return simulate(30, types=WITH_NEW, shares=np.eye(6)[code], seed=10 + code, **options).X


def test_doublets_are_named_by_their_two_types():
    (note,) = discovered(*with_extra(pure(0) + pure(3)))["note"]
    assert note in ("may be doublets of alpha and ductal", "may be doublets of ductal and alpha")


def test_shallow_cells_are_called_poor():
    group = discovered(*with_extra(pure(1, depth=150))).iloc[0]
    assert group["note"].startswith("may be poor cells")
    assert group["nearest_type"] == "beta"


def test_cells_full_of_mitochondrial_genes_are_called_poor():
    dying = pure(1).toarray()
    dying[:, -3:] = 800
    query, odd = with_extra(sparse.csr_matrix(dying))
    query.var_names = [*query.var_names[:-3], "MT-CO1", "MT-CO2", "MT-ND1"]
    assert "mitochondrial" in discovered(query, odd).loc[0, "note"]


def test_mouse_delta_cells_are_found_when_the_human_reference_lacks_them():
    human, mouse = ct.datasets.demo()
    ct.annotate(mouse, human[human.obs["cell_type"] != "delta"], label_key="cell_type", progress=False)
    (group,) = [group for group in ct.discover(mouse).itertuples() if group.markers[0] == "Sst"]
    assert (mouse.obs["cell_type"].iloc[group.cells] == "delta").mean() > 0.8
    assert group.note == ""
