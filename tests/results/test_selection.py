"""Every way to say which cells."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.results.selection import group_positions, positions

NAMES = pd.Index(list("abcdefgh"))
CELLS = ad.AnnData(obs=pd.DataFrame({"cluster": [0, 0, 1, 1, 2, 2, 3, 3]}, NAMES))


@given(chosen=st.lists(st.booleans(), min_size=8, max_size=8), order=st.permutations(range(8)))
def test_all_forms_agree_in_any_order(chosen, order):
    mask, rows = pd.Series(chosen, NAMES), np.flatnonzero(chosen)
    shuffled = mask.iloc[order]
    masks = [chosen, mask.reset_index(drop=True), shuffled, shuffled.astype(object), shuffled[shuffled]]
    masks += [shuffled.astype("boolean").replace(False, pd.NA), pd.concat([shuffled, pd.Series([True], ["z"])])]
    for form in [*masks, rows[::-1], set(rows.tolist()), NAMES[rows], pd.Series(NAMES[rows], dtype="category")]:
        assert positions(CELLS, form).tolist() == rows.tolist()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([0, 1, 1, 0, 0, 0, 0, 0], "could be a mask or positions"),
        ([0, 1, 1, 0], "could be a mask or positions"),
        (CELLS.obs["cluster"], "could be a mask or positions"),
        (np.array([0.0, 1.0] * 4), "do not say which cells"),
        ([True, False], "has 2 values"),
        (pd.Series(True, NAMES + "-1"), "index is not these cells' barcodes"),
        (pd.Series(True, np.arange(8)[::-1]), "index is not these cells' barcodes"),
        (CELLS.obs, "A table"),
        ([-1], "between 0 and 7"),
        ("z", "No cell is named 'z'"),
    ],
)
def test_what_has_two_meanings_or_none_is_refused(cells, cause):
    with pytest.raises(ct.InputError, match=cause):
        positions(CELLS, cells)


@pytest.mark.filterwarnings("ignore:Observation names")
def test_a_repeated_barcode_is_refused_but_a_mask_of_the_same_table_is_not():
    twins = ad.AnnData(obs=pd.DataFrame({"first": [True, False, False]}, ["a", "a", "b"]))
    assert positions(twins, twins.obs["first"]).tolist() == [0]
    for cells in ("a", twins.obs["first"][::-1]):
        with pytest.raises(ct.InputError, match=r"Several cells are named|Barcodes repeat"):
            positions(twins, cells)


@pytest.mark.parametrize(
    ("group", "rows"),
    [(1, [2, 3]), ([0, 2], [0, 1, 4, 5]), (["0", "1", "3"], [0, 1, 2, 3, 6, 7]), ([0, 1, 7], [0, 1, 7]), ("a", [0])],
)
def test_a_group_is_names_or_cells(group, rows):
    assert group_positions(CELLS, group, "cluster", fewest_cells=3).tolist() == rows


def test_numbers_that_could_be_clusters_or_positions_are_refused():
    with pytest.raises(ct.InputError, match="could be cells, or names"):
        group_positions(CELLS, [0, 1, 2], "cluster", fewest_cells=3)


def test_relabel_and_differential_use_it(annotated):
    is_alpha = annotated.obs["cell_type"] == "alpha"
    annotated.obs["cluster"] = annotated.obs["cell_type"].cat.codes
    by_position = ct.differential(annotated, np.flatnonzero(is_alpha), groupby="cluster", n_splits=0)
    assert by_position.equals(ct.differential(annotated, 0, groupby="cluster", n_splits=0))
    ct.relabel(annotated, is_alpha.sort_values(), "mine")
    assert (annotated.obs["celltransfer"] == "mine").equals(is_alpha)
