"""Labels at several levels: what is written, and how thresholds, corrections and tables follow a level."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from tests.methods.outcomes import accuracy, label, notes, of_type
from tests.simulate import LINEAGES, SUBTYPES, simulate_lineages

LEVELS = ["family", "cell_type"]
PARENT = {child: parent for parent, children in LINEAGES.items() for child in children}


@pytest.fixture(scope="module")
def reference():
    return simulate_lineages(seed=1)


@pytest.fixture(scope="module")
def cells():
    return simulate_lineages(between=[("CD4 T", "CD8 T")], batch=0.2, seed=2)


@pytest.fixture(scope="module")
def annotated(reference, cells):
    return label(cells, reference, label_key=LEVELS)


@pytest.fixture
def query(annotated):
    return annotated.copy()


def column(query, name=""):
    return query.obs[f"celltransfer{name}"].astype(str)


def assert_consistent(query):
    labels, coarse, fine = (column(query, name) for name in ("", "_family", "_cell_type"))
    assert (labels == fine.where(fine != "Unknown", coarse)).all()
    assert (coarse == fine.replace(PARENT))[fine != "Unknown"].all()


@pytest.mark.parametrize("method", METHODS)
def test_a_cell_between_two_subtypes_gets_their_parent_also_from_a_saved_model(reference, cells, method, tmp_path):
    ct.train(reference, label_key=LEVELS, method=method, progress=False).save(tmp_path / "model")
    query, flat = label(cells, ct.load(tmp_path / "model")), label(cells, reference, method=method)
    between = column(of_type(query, "between"))
    assert set(between) <= {"T", "CD4 T", "CD8 T"}
    assert (between == "T").any() or method == "tripletcell"  # whose neighbours all vote alike
    assert accuracy(of_type(query, *SUBTYPES), "celltransfer") > 0.9
    assert column(query, "_best").equals(column(flat, "_best"))
    assert sorted(query.uns["celltransfer"]["types"]) == sorted(SUBTYPES)
    assert_consistent(query)


@pytest.mark.parametrize("method", ["jind", "tripletcell"])
def test_the_published_forms_take_levels_too(reference, cells, method):
    assert_consistent(label(cells, reference, label_key=LEVELS, method=method, as_published=True))


def test_a_mapping_gives_the_labels_that_columns_do(reference, cells, annotated):
    query = label(cells, reference, hierarchy=LINEAGES)
    assert column(query).equals(column(annotated))
    assert column(query, "_level_1").equals(column(annotated, "_family"))


def test_the_ontology_gives_parents_and_ids_and_lists_what_it_lacks(reference, cells):
    with pytest.warns(ct.InputWarning, match="not in the Cell Ontology.*'mine'"):
        query = label(cells, reference, hierarchy="ontology", label_map={"B": "mine"})
    ids = query.obs.groupby("celltransfer", observed=True)["celltransfer_ontology_id"].first()
    assert (ids["T cell"], ids["CD4 T"], pd.isna(ids["mine"])) == ("CL:0000084", "CL:0000624", True)


def test_a_reference_s_own_ids_win_over_its_names(reference, cells):
    own = reference.copy()
    own.obs["cell_type_ontology_term_id"] = own.obs["cell_type"].map(
        lambda name: {"B": "CL:0000787"}.get(name, "unknown")
    )
    for hierarchy in (None, LINEAGES):
        query = label(cells, own, hierarchy=hierarchy)
        assert set(column(query, "_ontology_id")[column(query) == "B"]) == {"CL:0000787"}


def test_a_novel_subtype_keeps_its_lineage_and_a_novel_lineage_gets_none(reference, cells):
    query = label(cells, reference[~reference.obs["cell_type"].isin(["Treg", "B"])], hierarchy=LINEAGES)
    for name, expected in [("Treg", "T"), ("B", "Unknown")]:
        assert (column(of_type(query, name)) == expected).mean() > 0.9
        assert (column(of_type(query, name), "_reason") == "unlike the reference").mean() > 0.9
    assert ct.discover(query)["size"].sum() > 0.9 * of_type(query, "Treg", "B").n_obs


def test_a_slip_in_the_hierarchy_is_named(reference, cells):
    with pytest.warns(ct.InputWarning, match="'CD8-T' .it has 'CD8 T'"):
        label(cells, reference, hierarchy={"T": ["CD4 T", "CD8-T"]})
    with pytest.raises(ct.InputError, match="none of the reference's names"):
        label(cells, reference, hierarchy={"x": ["y"]})


def test_thresholds_follow_the_level(query):
    before = column(query)
    ct.set_threshold(query, min_confidence=1, level="cell_type")
    assert set(column(query)) == {"T", "Mono", "Unknown"}
    ct.set_threshold(query, min_confidence=0)
    assert column(query).equals(column(query, "_best"))
    ct.set_threshold(query)
    assert column(query).equals(before)
    with pytest.raises(ct.InputError, match="no level 'class'"):
        ct.set_threshold(query, level="class")


def test_a_correction_at_a_coarse_level_keeps_the_finer_labels_that_agree(query):
    cells = column(query).isin(["CD4 T", "B"])
    expected = column(query).replace({"B": "T"})
    ct.relabel(query, cells, "T", level="family")
    assert column(query).equals(expected)
    ct.relabel(query, cells, "T")
    assert set(column(query, "_cell_type")[cells]) == {"Unknown"}


@settings(max_examples=25, deadline=None)
@given(
    st.lists(
        st.one_of(st.floats(0, 1), st.sampled_from(["T", "CD14 Mono", "new", "Unknown", None, "undo"])), max_size=5
    )
)
def test_the_columns_never_contradict_each_other(annotated, steps):
    query = annotated[:150].copy()
    for number, step in enumerate(steps):
        if isinstance(step, float):
            ct.set_threshold(query, min_confidence=step, level=LEVELS[number % 2])
        elif step == "undo":
            ct.undo(query)
        else:
            ct.relabel(query, np.arange(number, 150, 7), step)
        assert_consistent(query)
    assert len(ct.corrections(query)) <= sum(not isinstance(step, float) for step in steps)


@pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])
def test_levels_survive_a_file_and_a_join_that_drops_the_record(query, suffix, tmp_path):
    ct.write(query, tmp_path / f"query{suffix}")
    reopened = ct.read(tmp_path / f"query{suffix}")
    ct.set_threshold(reopened)
    assert column(reopened).equals(column(query))
    joined = ad.concat([reopened[:300], reopened[300:]])
    ct.relabel(joined, [0], "CD16 Mono")
    assert column(joined)[1:].equals(column(query)[1:]) and len(ct.corrections(joined)) == 1
    assert_consistent(joined)


def test_a_flat_run_takes_the_level_columns_away_but_not_a_user_s_own(query, reference, cells):
    again = label(query, reference)
    assert set(again.obs) == set(label(cells, reference).obs) and "celltransfer_lineage_novelty" not in again.obsm
    again.obs["celltransfer_cell_type"] = "mine"
    with pytest.raises(ct.InputError, match="its own 'celltransfer_cell_type'"):
        label(again, reference, label_key=LEVELS)
    assert set(label(again, reference).obs["celltransfer_cell_type"]) == {"mine"}


def test_a_right_parent_is_no_error(query):
    query = of_type(query, *SUBTYPES).copy()
    ct.set_threshold(query, min_confidence={"CD4 T": 1})
    row = ct.evaluate(query, "cell_type").loc["CD4 T"]
    assert row[["rejected", "parent", "effective"]].tolist() == pytest.approx([0, 1, 1], abs=0.02)
    assert ct.evaluate(query, "family").loc["overall", "effective"] == 1
    assert ct.evaluate(query, "cell_type", level="family").index.tolist() == ["overall", "B", "Mono", "T"]
    query.obs["cell_type"] = query.obs["cell_type"].astype(str).replace({"CD4 T": "B"})
    assert ct.evaluate(query, "cell_type").loc["B", "effective"] < 0.6


def test_tables_charts_and_the_report_follow_the_level(query, tmp_path):
    counts = ct.composition(query, counts=True, level="family").iloc[0]
    assert counts[counts > 0].to_dict() == column(query, "_family").value_counts().to_dict()
    assert set(ct.markers(query, level="family")["type"]) == {"T", "Mono", "B"}
    for name in [
        "labels",
        "embedding",
        "alignment",
        "composition",
        "confusion",
        "alluvial",
        "marker_heatmap",
        "confidence",
    ]:
        coarse, fine = (str(getattr(ct.pl, name)(query, level=level).to_dict()) for level in LEVELS)
        assert "CD14 Mono" in fine and "CD14 Mono" not in coarse
    pages = [
        ct.report(query, tmp_path / "page.html", truth_key="cell_type", level=level).read_text() for level in LEVELS
    ]
    assert ["CD14 Mono" in page for page in pages] == [False, True]
    assert "CL:0000084" in pages[0] and notes(query, "levels")


def test_the_explorer_follows_its_level(query):
    explorer = ct.explore(query, truth_key="cell_type")
    entries = {entry["name"]: entry for entry in explorer.map.scatter.legend["entries"]}
    assert entries["T"]["cells"] == (column(query, "_family") == "T").sum() > entries["T"]["own"] > 0
    assert (entries["T"]["depth"], entries["CD4 T"]["depth"]) == (0, 1)
    explorer.map.scatter._handle_custom_msg({"event": "legend", "code": entries["T"]["code"]}, [])
    assert len(explorer.selection) == entries["T"]["cells"]

    explorer.map.level_menu.value = "family"
    assert explorer.level == "family" and len(explorer.selection) == entries["T"]["cells"]
    assert {entry["name"] for entry in explorer.map.scatter.legend["entries"]} == {"T", "Mono", "B", "Unknown"}
    for title in explorer.tabs.views:
        explorer.tabs.switch.value = title
    explorer.select_doubtful()
    explorer.min_confidence = 0.9
    assert (
        dict(
            zip(query.uns["celltransfer"]["types"], query.uns["celltransfer"]["thresholds"]["confidence"], strict=False)
        )["Treg"]
        == 0.84
    )
    explorer.level = "cell_type"
    assert explorer.map.level_menu.value == "cell_type"
    explorer.close()


def test_an_explorer_outlives_a_run_without_its_level(query, reference):
    explorer = ct.explore(query, level="family")
    ct.annotate(query, reference, label_key="cell_type", progress=False)
    explorer.refresh()
    assert explorer.level is None and len(explorer.map.scatter.legend["entries"]) == len(SUBTYPES) + 1
    explorer.close()


def test_a_user_s_columns_beside_flat_labels_are_not_taken_for_ours(reference, cells):
    query = label(cells, reference)
    ct.set_threshold(query, min_confidence=1)
    own = dict.fromkeys(["celltransfer_parent", "celltransfer_support", "celltransfer_from_me"], "T")
    query.obs = query.obs.assign(**own)
    ct.relabel(query, [0], "B")
    assert set(column(query)[1:]) == {"Unknown"}
    assert label(query, reference).obs[list(own)].eq("T").all(axis=None)
