"""Real cells with the flaws that users' data has, under the default settings."""

import anndata as ad
import numpy as np
import pytest
from scipy import sparse

import celltransfer_nb as ct
from tests import flaws
from tests.methods.outcomes import accuracy, label, notes, of_type, unknown

pytestmark = pytest.mark.filterwarnings("ignore::celltransfer_nb.InputWarning")
ISLETS_AND_DUCTS = ("alpha", "beta", "delta", "gamma", "ductal", "acinar")


@pytest.fixture(scope="module")
def read(shared):
    def read(name, batch=None, column="cell_type"):
        cells = ad.read_h5ad(next((shared / "data").rglob(f"{name}.h5ad")))
        cells.obs["cell_type"] = cells.obs[column]
        return cells[cells.obs["batch"] == batch].copy() if batch else cells

    return read


@pytest.mark.parametrize(
    ("of_query", "of_reference"),
    [
        pytest.param(lambda cells: flaws.with_ambient_rna(cells, 0.3), lambda cells: cells, id="ambient RNA"),
        pytest.param(lambda cells: flaws.shallow(cells, 300), lambda cells: cells, id="shallow"),
        pytest.param(lambda cells: cells, lambda cells: flaws.as_profiles(cells, 3), id="profiles"),
    ],
)
def test_monocytes_that_are_fainter_than_the_reference_s_do_not_become_platelets(read, of_query, of_reference):
    query = label(of_query(read("pbmc_5prime")), of_reference(read("kang", "CTRL")))
    assert accuracy(of_type(query, "CD14 Mono"), "celltransfer") > 0.9
    assert accuracy(query) > 0.85


@pytest.mark.parametrize("name", ["pbmc_5prime", "kang"])
def test_blood_from_a_pancreas_is_unknown_but_for_its_true_relatives(read, name):
    query = label(read(name), ct.datasets.demo()[0])
    assert of_type(query, "CD14 Mono", "CD16 Mono").obs["celltransfer"].isin(["macrophage", "Unknown"]).mean() > 0.98
    assert unknown(of_type(query, "B")).mean() > 0.95


@pytest.mark.parametrize("reference", ["pbmc3k", "pbmc_5prime", "leukocytes_tm_droplet", "tumour_safetme_centroids"])
def test_a_few_macrophages_do_not_make_a_pancreas_pass_for_blood(read, reference):
    assert unknown(of_type(label(read("baron_human"), read(reference)), *ISLETS_AND_DUCTS)).mean() > 0.9


def test_empty_droplets_are_unknown_and_leave_the_cells_alone(read):
    cells, reference = read("pbmc_5prime"), read("kang", "CTRL")
    clean, raw = label(cells, reference), label(flaws.with_empty_droplets(cells, 3000), reference)
    assert (of_type(raw, "empty").obs["celltransfer_reason"] == "too few counts").mean() > 0.98
    labels = [query.obs["celltransfer"].to_numpy(str)[: cells.n_obs] for query in (clean, raw)]
    assert (labels[0] == labels[1]).mean() > 0.97


@pytest.mark.parametrize(
    ("reference", "query"),
    [("leukocytes_tm_droplet", "lung_immune_zilionis"), ("cortex_yao_mop", "cortex_snare_nuclei")],
)
def test_cells_that_are_shallow_by_nature_are_not_empty(read, reference, query):
    assert (label(read(query), read(reference)).obs["celltransfer_reason"] == "too few counts").mean() < 0.01


def test_known_cells_keep_their_labels_where_most_of_the_query_is_novel(read):
    tumour = label(read("breast_wu_cid4465"), read("leukocytes_tm_droplet"))
    assert accuracy(of_type(tumour, "monocyte/macrophage"), "celltransfer") > 0.8
    assert unknown(of_type(tumour, "fibroblast", "endothelial", "mural", "cancer cell")).mean() > 0.95


def test_shallow_blood_is_still_blood(read):
    query = label(flaws.shallow(read("kang", "STIM"), 150), read("pbmc3k"))
    assert not notes(query, "tissue")
    assert unknown(query).mean() < 0.25


def test_a_broad_type_s_own_subtypes_are_not_novel(read):
    reference = read("pbmc_5prime")
    broad = {"CD4 T": "T", "CD8 T": "T", "CD14 Mono": "Monocyte", "CD16 Mono": "Monocyte"}
    reference.obs["cell_type"] = reference.obs["cell_type"].astype(str).replace(broad)
    assert (of_type(label(read("pbmc3k"), reference), "CD16 Mono").obs["celltransfer"] == "Monocyte").mean() > 0.9


@pytest.mark.parametrize("reference", ["pbmc3k", "pbmc_5prime"])
def test_control_and_treated_cells_are_labelled_alike_with_or_without_batch_key(read, reference):
    plain, evened = (label(read("kang"), read(reference), batch_key=key) for key in (None, "batch"))
    control, treated = (
        [unknown(of_type(query[query.obs["batch"] == batch], "CD14 Mono")).mean() for query in (plain, evened)]
        for batch in ("CTRL", "STIM")
    )
    assert max(*control, treated[1]) < 0.09
    assert treated[0] < 0.2
    assert accuracy(evened, "celltransfer") > accuracy(plain, "celltransfer") - 0.005


def test_batch_key_costs_nothing_where_the_reference_has_several_chemistries(read):
    plain, evened = (label(read("kang"), read("pbmc_10x"), batch_key=key) for key in (None, "batch"))
    assert accuracy(evened) >= accuracy(plain)


@pytest.mark.parametrize("n_cells", [50, 100, 200])
def test_a_small_sample_is_no_more_unknown_than_the_whole(read, n_cells):
    cells = read("kang")
    model = ct.train(read("pbmc3k"), label_key="cell_type", genes=cells, progress=False)
    samples = (np.random.default_rng(seed).choice(cells.n_obs, n_cells, replace=False) for seed in range(5))
    assert np.mean([unknown(label(cells[rows].copy(), model)).mean() for rows in samples]) < 0.1


def test_profiles_of_more_types_than_half_the_rows_are_a_reference(read):
    query = label(read("leukocytes_tm_droplet"), read("mouse_sorted_bulk"))
    assert notes(query, "labels") == ["21 types in 'cell_type', on 28 profiles."]
    assert accuracy(query, "celltransfer") > 0.9


def test_a_spatial_panel_of_33_genes_is_labelled(read):
    reference = read("cortex_zeisel_550", column="cell_class")
    query = label(read("cortex_osmfish", column="cell_class"), reference)
    assert accuracy(of_type(query, *reference.obs["cell_type"].unique())) > 0.7


@pytest.mark.parametrize("flaw", ["panel", "depth"])
def test_a_saved_model_does_as_well_as_its_reference(read, tmp_path, flaw):
    reference, query = read("baron_human"), read("baron_mouse")
    ct.train(reference, label_key="cell_type", progress=False).save(tmp_path / "model")
    logs = sparse.csr_matrix(query.X).log1p()
    variance = np.asarray(logs.multiply(logs).mean(0) - np.square(logs.mean(0))).ravel()
    query = query[:, np.argsort(-variance)[:300]].copy() if flaw == "panel" else flaws.shallow(query, 200)
    saved, anew = label(query, ct.load(tmp_path / "model")), label(query, reference)
    assert accuracy(saved) > accuracy(anew) - 0.01
    assert unknown(saved).mean() < unknown(anew).mean() + 0.03


def test_most_doublets_are_flagged_with_their_two_types(read):
    cells = of_type(read("baron_mouse"), "alpha", "beta", "delta", "ductal", "endothelial", "stellate").copy()
    query, parents = flaws.with_doublets(cells, 90)
    named = label(query, read("baron_human")).obs["celltransfer_doublet_of"]
    right = [set(str(name).split(" + ")) == set(pair) for name, pair in zip(named[cells.n_obs :], parents, strict=True)]
    assert np.mean(right) > 0.6
    assert named[: cells.n_obs].notna().mean() < 0.02


def test_half_of_a_type_under_another_name_does_not_take_the_query(read):
    reference = read("kang", "CTRL")
    names = reference.obs["cell_type"].astype(str)
    reference.obs["cell_type"] = names.mask((names == "CD4 T") & (np.arange(len(names)) % 2 == 0), "Th17")
    cells = of_type(label(read("pbmc3k"), reference), "CD4 T")
    assert not cells.obs["celltransfer"].isin(["Th17", "CD4 T"]).any()


def test_references_of_two_species_beat_either(read):
    query, references = read("baron_human"), [read("baron_mouse"), read("muraro_1k")]
    assert accuracy(label(query, references)) > max(accuracy(label(query, one)) for one in references) + 0.05


def test_three_levels_name_nearly_every_cortex_cell_rightly(read):
    cells, levels = read("cortex_yao_mop"), ["cell_class", "label_subclass", "published_label"]
    first = cells.obs["batch"].astype(int) <= 8
    scores = ct.evaluate(label(cells[~first], cells[first], label_key=levels), "published_label").loc["overall"]
    assert scores["rejected"] < 0.02 and scores["effective"] > 0.95 and scores["parent"] < 0.2


@pytest.mark.parametrize("reference", ["mouse-brain", "human-skin", "human-colon-stroma"])
def test_lymphocytes_do_not_take_the_name_of_another_tissue_s_one_leukocyte(read, downloaded, reference):
    query = ct.annotate(read("pbmc3k"), reference, progress=False, copy=True)
    lacking = ("CD4 T", "CD8 T") if reference == "human-colon-stroma" else ("B",)
    assert unknown(of_type(query, *lacking)).mean() > 0.95
    assert ("T or NK cells" if "CD4 T" in lacking else "B or plasma cells") in " ".join(notes(query, "lineages"))


def test_a_study_s_report_says_which_samples_hold_another_lineage(read, downloaded, tmp_path):
    cells = read("pbmc3k")
    ct.write(cells[:1300].copy(), tmp_path / "whole.h5ad")
    ct.write(cells[1300:][cells.obs["cell_type"][1300:] != "B"].copy(), tmp_path / "depleted.h5ad")
    study = ct.annotate(ct.read(sorted(tmp_path.iterdir())), "human-skin", progress=False, copy=True)
    (note,) = notes(study, "lineages")
    assert note.startswith("In 'whole': Some cells have the markers of B or plasma cells")
