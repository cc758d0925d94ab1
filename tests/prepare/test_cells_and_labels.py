import random
from contextlib import nullcontext

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import torch

import celltransfer_nb as ct
from celltransfer_nb.prepare.groups import read_groups
from celltransfer_nb.prepare.label_columns import likely_label_columns
from celltransfer_nb.prepare.labels import read_labels
from tests.prepare.forms import annotated, clean, clean_labels
from tests.simulate import TYPES, simulate


def labelled(values):
    return ad.AnnData(obs=pd.DataFrame({"label": values}).rename(index=str))


def report_of(query):
    return " ".join(query.uns["celltransfer"]["report"]["message"])


@pytest.mark.parametrize("kind", [object, "category", "string"])
def test_missing_labels_are_counted_and_never_a_type(kind):
    reference = clean("reference")
    values = [None, np.nan, "", " ", "Unknown", "unknown", "nan", "NA", *reference.obs["cell_type"][8:]]
    reference.obs["cell_type"] = pd.Series(values, reference.obs_names, dtype=object).astype(kind)
    query = annotated(clean("query"), reference)
    assert set(query.uns["celltransfer"]["types"]) == set(TYPES)
    assert "8 cells are unlabelled" in report_of(query)


@pytest.mark.parametrize(
    ("values", "types"),
    [
        ([10, 2, 2], ["2", "10"]),
        ([1.0, 0.0, np.nan], ["0", "1"]),
        (pd.array([1, 0, None], "Int64"), ["0", "1"]),
        ([True, False], ["False", "True"]),
        (["01", "1", 1], ["1", "01"]),
        (pd.Categorical(["b", "a"], ["unused", "b", "a"]), ["b", "a"]),
        (["b cell", "b cell", "b\xa0cell ", "\xe9", "\xe9", "e\u0301"], ["b cell", "\xe9"]),
    ],
)
def test_labels_are_kept_as_written(values, types):
    assert read_labels(labelled(values), "label").types == types


def test_odd_labels_survive_annotating_and_saving(tmp_path):
    names = dict(zip(TYPES, ["α/β", "<b>bold</b>", "=1+1", "caf\xe9 'x'"], strict=True))  # noqa: RUF001
    reference = clean("reference")
    reference.obs["cell_type"] = reference.obs["cell_type"].map(names)
    ct.write(annotated(clean("query"), reference), tmp_path / "query.h5ad")
    assert ct.read(tmp_path / "query.h5ad").obs["celltransfer_best"].tolist() == [names[n] for n in clean_labels()]


def test_labels_that_differ_only_in_case_get_a_warning():
    labels = read_labels(labelled(["Mono", "MONO", "B"]), "label")
    assert (
        len(labels.types) == 3 and "'MONO', 'Mono'" in labels.notes[-1].message and labels.notes[-1].level == "warning"
    )


def test_the_references_colours_follow_their_types():
    reference = labelled(pd.Categorical(["b", "a"], ["a", "unused", "b"]))
    reference.uns["label_colors"] = ["#112233ff", "#000000", "red"]
    assert read_labels(reference, "label").colors == ["#112233", "#ff0000"]
    reference.uns["label_colors"] = ["no colour"] * 3
    assert read_labels(reference, "label").colors is None


def as_from_cellxgene():
    """The ids sort in another order than the names, and their column comes first."""
    reference = labelled(pd.Categorical(["B cell", "T cell"] * 2))
    reference.obs.columns = ["cell_type"]
    reference.obs.insert(0, "cell_type_ontology_term_id", pd.Categorical(["CL:0000236", "CL:0000084"] * 2))
    return reference


def test_cellxgenes_colours_reach_the_names_through_their_ids():
    reference = as_from_cellxgene()
    reference.uns["cell_type_ontology_term_id_colors"] = np.array(["red", "blue"])
    assert read_labels(reference, "cell_type").colors == ["#0000ff", "#ff0000"]
    assert read_labels(reference, "cell_type", {"B cell": "B"}).colors == ["#0000ff", "#ff0000"]
    reference.uns["cell_type_colors"] = np.array(["#111111", "#222222"])
    assert read_labels(reference, "cell_type").colors == ["#111111", "#222222"]


@pytest.mark.parametrize("title", ["cell_type_ontology_term_id", "celltype_CL"])
def test_names_are_offered_before_their_ids(title):
    reference = as_from_cellxgene()
    reference.obs.columns = [title, "cell_type"]
    assert likely_label_columns(reference) == ["cell_type", title]


def test_thin_types_train_and_are_named():
    reference = clean("reference")
    reference.obs["cell_type"] = ["single", "double", "double", *reference.obs["cell_type"][3:]]
    query = annotated(clean("query"), reference)
    assert "double (2), single (1)" in report_of(query)
    assert (query.obs["celltransfer_best"].to_numpy(str) == clean_labels()).mean() > 0.9


@pytest.mark.filterwarnings("ignore::celltransfer_nb.errors.InputWarning")
def test_two_types_work_and_one_is_an_error():
    reference, query = (
        cells[cells.obs["cell_type"].isin(TYPES[:2])].copy() for cells in map(clean, ("reference", "query"))
    )
    assert annotated(query, reference).obs["celltransfer_best"].tolist() == query.obs["cell_type"].tolist()
    with pytest.raises(ct.InputError, match="only one type, 'alpha'"):
        annotated(query, reference[reference.obs["cell_type"] == "alpha"])


@pytest.mark.parametrize("key", ["celltype", None])
def test_a_wrong_label_key_lists_the_likely_columns(key):
    reference = clean("reference")
    reference.obs.insert(0, "depth", np.linspace(0, 1, reference.n_obs))
    with pytest.raises(ct.InputError, match=r"Likely columns: 'cell_type', 'donor'\.$"):
        annotated(clean("query"), reference, label_key=key)


def test_a_wrong_group_key_is_refused_alike():
    with pytest.raises(ct.InputError, match=r"query's obs has no column 'Donor'.*'donor'"):
        read_groups(clean("query"), "Donor", "query")


@pytest.mark.parametrize("values", [np.arange(200), np.linspace(0, 1, 50), np.arange(10_000) // 5])
def test_a_column_with_too_many_values_is_refused(values):
    with pytest.raises(ct.InputError, match="does not hold cell types"):
        read_labels(labelled(values), "label")


@pytest.mark.parametrize(
    ("n_rows", "n_genes", "share_on", "accepted"),
    [
        (30, 8000, 0.6, True),
        (500, 8000, 0.6, True),
        (30, 300, 0.9, True),
        (30, 8000, 0.1, False),
        (500, 300, 0.9, False),
    ],
)
def test_a_type_for_every_row_is_a_reference_of_profiles_but_not_of_cells(n_rows, n_genes, share_on, accepted):
    values = (np.random.default_rng(0).random((n_rows, n_genes)) < share_on).astype(np.float32)
    reference = ad.AnnData(values, obs=labelled([f"type {n}" for n in range(n_rows)]).obs)
    with nullcontext() if accepted else pytest.raises(ct.InputError, match="does not hold cell types"):
        assert [note.topic for note in read_labels(reference, "label").notes] == ["labels"]


@pytest.mark.parametrize("n_cells", [1, 20, 129])
def test_a_query_of_any_size_works(n_cells):
    query = annotated(simulate(n_cells, seed=2), simulate(200, seed=1))
    assert query.obs["celltransfer_best"].tolist() == query.obs["cell_type"].tolist()


def test_a_query_with_no_cells_or_of_another_kind_is_refused():
    with pytest.raises(ct.InputError, match="no cells"):
        annotated(clean("query")[:0].copy(), clean("reference"))
    with pytest.raises(ct.InputError, match="must be an AnnData"):
        annotated(clean("query").to_df(), clean("reference"))


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_barcodes_may_repeat_within_and_across_sides():
    reference, query = clean("reference"), clean("query")
    for cells in (reference, query):
        cells.obs_names = [f"AAAC-{number % 3}" for number in range(cells.n_obs)]
    assert annotated(query, reference).obs["celltransfer_best"].tolist() == clean_labels()
    ct.relabel(query, [3], "mine")
    assert (query.obs["celltransfer"] == "mine").to_numpy().nonzero()[0].tolist() == [3]


@pytest.mark.filterwarnings("ignore:The query lacks genes")
def test_another_tissue_is_mostly_unknown_with_a_notice(shared):
    reference, query = (ct.read(shared / "data" / f"{name}.h5ad") for name in ("pbmc3k", "segerstolpe"))
    with pytest.warns(ct.InputWarning, match="tissue"):
        ct.annotate(query, reference, label_key="cell_type", progress=False)
    assert (query.obs["celltransfer"] == "Unknown").mean() > 0.8


def test_a_second_run_replaces_its_fields_and_keeps_corrections():
    query = annotated(clean("query"), reference := clean("reference"))
    ct.relabel(query, [0, 1], "mine")
    columns = list(query.obs)
    reference.obs["cell_type"] = reference.obs["cell_type"].map(str.upper)
    annotated(query, reference)
    assert query.obs["celltransfer_best"].tolist() == [name.upper() for name in clean_labels()]
    assert query.obs["celltransfer"][:2].tolist() == ["mine", "mine"] and sorted(query.obs) == sorted(columns)


def test_the_same_seed_gives_the_same_result_and_leaves_global_state():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = states()
    first, second = (
        ct.annotate(clean("query"), clean("reference"), label_key="cell_type", seed=3, progress=False, copy=True)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first.obsm["celltransfer_proba"], second.obsm["celltransfer_proba"])
    assert states() == before


def test_check_reports_what_annotate_then_does():
    notes = ct.check(clean("query"), clean("reference"), label_key="cell_type")
    assert {"matrix", "scale", "genes", "labels"} <= set(notes["topic"])
    assert set(notes["message"]) <= set(
        annotated(clean("query"), clean("reference")).uns["celltransfer"]["report"]["message"]
    )
