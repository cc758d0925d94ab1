"""The groups of the differential heatmap wear their own type's colour, and never another's."""

import numpy as np
import pytest

import celltransfer_nb as ct
from celltransfer_nb.plots.views.differential_heatmap import differential_heatmap
from celltransfer_nb.results.fields import Fields
from tests.simulate import simulate


def colors(cells, *groups, **options):
    return differential_heatmap(cells, *groups, **options)["vconcat"][0]["encoding"]["color"]["scale"]["range"]


@pytest.mark.parametrize("groupby", [None, "cell_type"])
def test_types_have_the_colours_of_the_map(annotated, groupby):
    on_map = Fields(annotated).colors
    for pair in (["alpha", "beta"], ["beta", "alpha"], ["Gamma/PP", "beta"]):
        assert colors(annotated, *pair, groupby=groupby) == [on_map[name] for name in pair]


@pytest.mark.parametrize("own", [False, True])
def test_a_reference_has_the_colours_that_its_query_gets(own):
    reference, query = simulate(300, seed=1), simulate(100, seed=2)
    if own:
        reference.uns["cell_type_colors"] = [f"#00000{n}" for n in range(reference.obs["cell_type"].nunique())]
    ct.annotate(query, reference, label_key="cell_type", progress=False)
    on_map = Fields(query).colors
    assert colors(reference, "Gamma/PP", "beta", groupby="cell_type") == [on_map["Gamma/PP"], on_map["beta"]]


def test_other_groups_have_no_type_s_colour(annotated):
    on_map, beta = Fields(annotated).colors, np.flatnonzero(annotated.obs["celltransfer"] == "beta")
    for part, rest in (colors(annotated, beta[:10], beta[10:])[::-1], colors(annotated, "beta")):
        assert part == on_map["beta"]
        assert rest not in on_map.values()


def test_cells_with_no_types_get_two_colours():
    assert len(set(colors(simulate(60), np.arange(20)))) == 2
