"""Trees of types, from columns and from mappings."""

import anndata as ad
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.palette import tree_colors
from celltransfer_nb.prepare.labels import read_labels
from celltransfer_nb.prepare.types.hierarchy import parents_in
from celltransfer_nb.prepare.types.spelling import gist
from celltransfer_nb.prepare.types.tree import Tree, adopt, ancestry

# Each name's parent has a lower number, so there is no circle.
forests = st.lists(st.integers(-3, 30), min_size=2, max_size=14).map(
    lambda picks: {f"n{at + 1}": f"n{pick % (at + 1)}" for at, pick in enumerate(picks) if pick >= 0}
)


def labels_of(*rows):
    table = pd.DataFrame(list(rows), columns=list("abc")[: len(rows[0])]).rename(index=str)
    return read_labels(ad.AnnData(obs=table), list(table))


def tree_of(*rows):
    labels = labels_of(*rows)
    return Tree.grown(labels.types, labels.parents, labels.levels, labels.places)


def grown(parents):
    names = dict.fromkeys(["n0", "other", *parents])
    return Tree.grown([name for name in names if name not in parents.values()], parents, [], {})


@given(forests)
def test_a_tree_keeps_every_parent_and_lists_it_before_its_children(parents):
    tree = grown(parents)
    assert tree.parents == parents
    assert all(tree.order.index(parent) < tree.order.index(child) for child, parent in parents.items())
    for level in range(len(tree.levels)):
        assert all(tree.name_at(name, level) in ancestry(name, parents) for name in tree.names)
    assert tree_colors(tree.paths).keys() == set(tree.names)


@given(forests)
def test_a_tree_written_as_columns_is_read_back(parents):
    tree = grown(parents)
    table = pd.DataFrame(list(tree.paths), columns=list(tree.levels)).rename(index=str)
    labels = read_labels(ad.AnnData(obs=table), list(table))
    assert set(Tree.grown(labels.types, labels.parents, labels.levels, labels.places).paths) == set(tree.paths)


@given(forests, st.integers(0, 16), st.sets(st.integers(0, 16)))
def test_adopting_makes_no_circle_and_takes_no_ancestor_away(parents, parent, children):
    after = dict(parents)
    adopt(after, f"n{parent}", [f"n{child}" for child in children])
    assert all(set(ancestry(name, parents)) <= set(ancestry(name, after)) for name in after)


def test_names_stay_at_the_level_of_their_column():
    rows = [("glia", "glia", "Astro 1"), ("neuron", "Sst", "Sst"), ("neuron", "Vip", "Vip 1")]
    assert set(tree_of(*rows).paths) == set(rows)


def test_a_missing_finer_name_is_the_coarser_one_unless_that_has_subtypes():
    labels = labels_of(("T", "CD4"), ("T", "CD8"), ("T", None), ("B", "None"), (None, "CD4"))
    assert [labels.types[code] if code >= 0 else None for code in labels.codes] == ["CD4", "CD8", None, "B", "CD4"]


def test_numbered_clusters_of_two_columns_are_kept_apart():
    assert set(tree_of((0, 0), (0, 1), (1, 2)).paths) == {("a 0", "0"), ("a 0", "1"), ("a 1", "2")}


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([("T", "cycling"), ("B", "cycling"), ("T", "CD4")], "'cycling' in 'b' has two parents in 'a', 'T' and 'B'"),
        ([("CD4", "T"), ("CD8", "T"), ("B", "B")], r"from coarse to fine: \['b', 'a'\]"),
    ],
)
def test_columns_that_do_not_nest_are_refused(rows, words):
    with pytest.raises(ct.InputError, match=words):
        labels_of(*rows)


def test_a_mapping_may_be_nested():
    flat = {"lymphoid": ["T", "B"], "T": ("CD4", "CD8")}
    assert parents_in({"lymphoid": {"T": ["CD4", "CD8"], "B": None}}, []) == parents_in(flat, [])


@pytest.mark.parametrize(
    ("hierarchy", "words"), [({"T": ["NKT"], "NK": ["NKT"]}, "'NKT' has two parents"), ({"a": "b", "b": "a"}, "circle")]
)
def test_a_mapping_that_is_no_tree_is_refused(hierarchy, words):
    with pytest.raises(ct.InputError, match=words):
        parents_in(hierarchy, [])


def test_spellings_of_one_name_are_alike_and_opposites_are_not():
    assert len({gist(name) for name in ["CD4+ T cells", "T_cell.CD4", "cd4 t", "CD4-positive T-cell"]}) == 1
    others = ["CD4- T", "CD4+ T", "CD14 high CD16 low", "CD14 low CD16 high", "c 1.2", "c 2.1"]
    assert len(set(map(gist, others))) == len(others)


@pytest.mark.parametrize(
    ("positive", "negative", "in_words"),
    [
        ("Ly6c+ monocyte", "Ly6c- monocyte", "Ly6c-negative monocytes"),
        ("IgD+ B", "IgD\u2212 B", "B_IgD_neg"),
        ("CD4(+) T", "CD4(-) T", "CD4- T"),
        ("CD14+CD16+", "CD14-CD16+", "CD14- CD16+"),
        ("CD4+CD8-", "CD4-CD8-", "CD4-negative, CD8-negative"),
        ("HLA-DR+ T", "HLA-DR- T", "HLA DR neg T"),
    ],
)
def test_a_minus_after_any_marker_makes_another_name(positive, negative, in_words):
    assert gist(positive) != gist(negative) == gist(in_words)


def test_siblings_are_closer_in_colour_than_other_types():
    parents = {f"{parent}{child}": parent for parent in "abcd" for child in range(3)}
    colors = tree_colors([(parent, child) for child, parent in parents.items()])

    def distance(first, second):
        return sum(
            abs(x - y) for x, y in zip(*(bytes.fromhex(colors[name][1:]) for name in (first, second)), strict=True)
        )

    assert all(min("abcd", key=lambda other: distance(child, other)) == parent for child, parent in parents.items())


@pytest.mark.parametrize(
    "name", ["Doublet", "T/B doublets", "Low quality", "low_quality_cells", "unknown_2", "unclassified"]
)
def test_junk_is_not_a_type(name):
    assert labels_of(("T",), ("DoubleNeg",), (name,)).types == ["DoubleNeg", "T"]
