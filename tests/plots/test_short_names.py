from xml.etree import ElementTree

import pytest

import celltransfer_nb as ct
from celltransfer_nb.plots.short_names import short_names
from tests.plots.drawn import svg
from tests.widgets.long_names import SIXTY_NAMES, TERMS, query_of

AWKWARD = [
    *(f"{'x' * 30}{number}{'y' * 30}" for number in range(12)),
    *("CD4-positive, alpha-beta T cell", "CD4-positive alpha-beta T cell", "CD4+ αβ T cell"),
    *("Memory_B_cell_of_the_spleen_zone", "memory B cell of the spleen zone", " " * 30, "cell " * 9, ""),
]


@pytest.fixture(scope="module")
def sixty():
    return query_of(SIXTY_NAMES)


@pytest.mark.parametrize("names", [SIXTY_NAMES, TERMS[::4].tolist(), AWKWARD], ids=["sixty", "ontology", "awkward"])
@pytest.mark.parametrize("letters", [16, 24, 40])
def test_names_fit_and_differ_by_more_than_a_gap(names, letters):
    short = short_names(names, letters)
    assert max(map(len, short.values())) <= letters
    assert len({text.replace("…", "") for text in short.values()}) == len(names)
    assert all(short[name] == name for name in names if len(name) <= letters)


def test_what_tells_names_apart_is_kept():
    names = [f"effector memory CD{n}-positive, alpha-beta T cell, terminally differentiated" for n in (4, 8)]
    short = short_names([*names, *SIXTY_NAMES], 24)
    assert "CD4+" in short[names[0]] and "CD8+" in short[names[1]]
    assert not any("#" in text for text in short.values())


@pytest.mark.parametrize(
    "view",
    [
        ct.pl.embedding,
        lambda query: ct.pl.confusion(query, "cell_type"),
        lambda query: ct.pl.alluvial(query, "cell_type"),
        lambda query: ct.pl.composition(query, "donor"),
        lambda query: ct.pl.marker_heatmap(query, n_genes=1),
        lambda query: ct.pl.dot_plot(query, "GENE0"),
    ],
    ids=["embedding", "confusion", "alluvial", "composition", "marker_heatmap", "dot_plot"],
)
def test_a_chart_writes_each_of_sixty_names_its_own_way(sixty, view):
    assert set(SIXTY_NAMES) <= set(sixty.obs["celltransfer"])
    written = {node.text for node in ElementTree.fromstring(svg(view(sixty))).findall(".//{*}text")}
    assert set(short_names(SIXTY_NAMES).values()) <= written
