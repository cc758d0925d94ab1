import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct
from tests.plots.drawn import svg
from tests.widgets.queries import resampled

FORMS = {
    "two columns": lambda xy, _: xy,
    "whole numbers and depth": lambda xy, _: np.c_[xy, xy[::-1, 0]].astype(int),
    "table": lambda xy, cells: pd.DataFrame({"Y": xy[:, 1], "section": "a", "X": xy[:, 0]}, cells),
}


def strip_of_tissue(n_cells):
    """Four times as wide as high. The first cell is at the image's top left, and the second at its bottom right."""
    xy = np.random.default_rng(0).integers([4000, 1000], size=(n_cells, 2)).astype(float)
    xy[:2] = [0, 0], [4000, 1000]
    return xy + 50_000


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_cells_are_drawn_where_they_lie_in_the_tissue(annotated, form):
    xy = strip_of_tissue(annotated.n_obs)
    annotated.obsm["spatial"] = form(xy, annotated.obs_names)
    chart = ct.pl.embedding(annotated, layout="spatial", cells=[0])
    dots = ElementTree.fromstring(svg(chart)).find(".//{*}g[@class='mark-symbol role-mark layer_0_marks']")
    drawn = np.array([re.findall(r"[\d.]+", dot.get("transform")) for dot in dots], float)
    width, height = np.ptp(drawn, axis=0)
    assert width / height == pytest.approx(4)
    assert drawn[-1].tolist() == drawn.min(0).tolist()  # the highlighted cell is drawn last

    panel = ct.explore(annotated).map
    panel.layout_menu.label = "Tissue (spatial)"
    assert panel.scatter.aspect == 4
    np.testing.assert_allclose(panel.scatter.xy / 65535, (xy - xy[0]) / [4000, -1000] + [0, 1], atol=1e-4)
    panel.layout_menu.value = "quick"
    assert panel.scatter.aspect == 0


def test_cells_with_no_position_are_kept_out_of_the_tissue(annotated):
    annotated.obsm["spatial"] = strip_of_tissue(annotated.n_obs)
    annotated.obsm["spatial"][5:8] = np.nan
    panel = ct.explore(annotated, layout="spatial").map
    assert np.flatnonzero(panel.scatter.xy[:, 1] == 0).tolist() == [5, 6, 7]
    assert "no position (3)" in panel.note.value and 2.5 < panel.scatter.aspect < 4
    assert np.isnan(annotated.obsm["spatial"]).sum() == 6

    annotated.obsm["spatial"][:] = np.nan
    assert "spatial" not in dict(ct.explore(annotated).map.layout_menu.options).values()
    with pytest.raises(ct.InputError, match="holds no positions"):
        ct.pl.embedding(annotated, layout="spatial")


def test_names_stand_on_their_own_cells(annotated):
    annotated.obsm["X_umap"] = np.array([[0, 0], [0, 9], [9, 0], [9, 9.0]])[
        annotated.obs["celltransfer_best"].cat.codes
    ]
    names = ct.pl.embedding(annotated, "best guess").layer[-1].data
    assert names.set_index("name").loc["beta", ["x", "y"]].tolist() == [0, 9] and len(names) == 4


def test_a_map_is_a_small_pdf(annotated, tmp_path):
    ct.pl.embedding(resampled(annotated, 3000), layout="celltransfer_pca").save(tmp_path / "map.pdf")
    assert (tmp_path / "map.pdf").stat().st_size < 200 * 3000


def test_the_matrix_keeps_its_rows_when_their_column_is_made_again(annotated):
    annotated.obs["finer"] = np.arange(annotated.n_obs) % 2
    explorer = ct.explore(annotated)
    explorer.tabs.views["Matrix"].menu.value, explorer.tabs.enlarge.value = "finer", True
    annotated.obs["finer"] = np.arange(annotated.n_obs) % 3
    explorer.refresh()
    assert sorted(explorer.tabs.views["Matrix"].groups.categories) == ["0", "1", "2"]
    assert explorer.tabs.enlarge.value
