"""Several samples as one AnnData."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import celltransfer_nb as ct
from tests.simulate import simulate

NAMES = ["S1", "S2", "S10"]


@pytest.fixture
def samples(tmp_path):
    cells = {name: simulate(30, n_genes=100, seed=seed) for seed, name in enumerate(NAMES)}
    (tmp_path / "my study").mkdir()
    for name, own in cells.items():
        own.obs_names = [f"AAAC{number}-1" for number in range(30)]
        ct.write(own, tmp_path / "my study" / f"{name}.h5ad")
    return cells


@pytest.mark.parametrize("backed", [False, True])
@pytest.mark.parametrize("form", ["folder", "archive", "list", "mapping", "sheet", "workbook", "plain list"])
def test_every_form_gives_the_same_traceable_cells(form, backed, samples, tmp_path):
    paths = [f"my study/{name}.h5ad" for name in NAMES]
    sheet = pd.DataFrame({"Sample ID": NAMES, "File": paths, "Condition": ["01", "01", "high dose"]})
    sheet.to_csv(tmp_path / "sheet.csv", sep=";", index=False)
    sheet.to_excel(tmp_path / "sheet.xlsx", index=False)
    (tmp_path / "list.txt").write_text("\n".join(paths))
    given = {
        "folder": tmp_path / "my study",
        "archive": shutil.make_archive(tmp_path / "all", "zip", tmp_path, "my study"),
        "list": [tmp_path / path for path in paths],
        "mapping": samples,
        "sheet": tmp_path / "sheet.csv",
        "workbook": tmp_path / "sheet.xlsx",
        "plain list": tmp_path / "list.txt",
    }
    study = ct.read(given[form], backed=backed)
    assert study.obs["sample"].cat.categories.tolist() == NAMES and study.obs_names.is_unique
    assert (study.obs_names[31], study.obs["barcode"].iloc[31]) == ("S2_AAAC1-1", "AAAC1-1")
    assert sparse.issparse(study.X) != backed
    assert (study.X[:] != sparse.vstack([own.X for own in samples.values()])).nnz == 0
    if form in ("sheet", "workbook"):
        assert study.obs["Condition"].iloc[::30].tolist() == ["01", "01", "high dose"]


@pytest.mark.parametrize("backed", [False, True])
def test_a_gene_that_a_sample_lacks_is_zero_only_if_asked(backed, samples):
    samples["S2"] = samples["S2"][:, :4:-1].copy()
    with pytest.warns(ct.InputWarning, match="5 genes are listed in only some"):
        shared = ct.read(samples, backed=backed)
    every = ct.read(samples, missing_genes="zero", backed=backed)
    assert (shared.n_vars, every.n_vars) == (95, 100) and every.X[30:60][:, :5].nnz == 0
    expected = samples["S2"][:, shared.var_names].X
    assert (shared.X[30:60] != expected).nnz == (every.X[30:60][:, 5:] != expected).nnz == 0


def test_a_gene_that_was_renamed_is_matched_by_its_id(samples):
    for own in samples.values():
        own.var["gene_ids"] = "ID" + own.var_names
    samples["S2"].var_names = ["NEW", *samples["S2"].var_names[1:]]
    assert (ct.read(samples)[30:60, "GENE0"].X != samples["S2"][:, "NEW"].X).nnz == 0


def test_counts_are_taken_from_a_layer_and_own_columns_are_kept(samples):
    logged = samples["S2"]
    logged.layers["counts"], logged.X = logged.X, logged.X.log1p()
    logged.obs["sample"] = "lane 4"
    study = ct.read(samples)
    assert (study.X[30:60] != logged.layers["counts"]).nnz == 0
    assert study.obs[["sample", "sample_in_file"]].iloc[30].tolist() == ["S2", "lane 4"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda one, other: setattr(one, "X", one.X.log1p()), "'S2': It holds .*log.* but 'S1' holds counts"),
        (lambda one, other: setattr(one, "X", np.random.default_rng(0).normal(size=one.shape)), "'S2'.*scaled"),
        (lambda one, other: setattr(one, "X", other.X * 2), "'S2': It has the same cells as 'S1'"),
        (lambda one, other: setattr(one, "var_names", "other" + one.var_names), "share only 0 gene names"),
    ],
)
def test_samples_that_do_not_go_together_are_refused(change, cause, samples):
    change(samples["S2"], samples["S1"])
    with pytest.raises(ct.InputError, match=cause):
        ct.read(samples)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,my study/S1.h5ad\nb,S7.h5ad", "do not exist: 'S7.h5ad'"),
        ("a,my study/S1.h5ad\na,my study/S2.h5ad", "Several samples have the name 'a'"),
        ("a,my study/S1.h5ad\nb,", "row 'b' .* has no path"),
        ("a,my study/S1.h5ad,Control\nb,my study/S2.h5ad,control", "'Control', 'control' .* look alike"),
        ("a,my study", "'a': my study holds several samples"),
    ],
)
def test_a_faulty_sheet_is_refused(rows, cause, samples, tmp_path):
    (tmp_path / "sheet.csv").write_text(f"sample,path,group\n{rows}\n")
    with pytest.raises(ct.InputError, match=cause):
        ct.read(tmp_path / "sheet.csv")


def test_a_table_of_counts_is_no_sheet(tmp_path):
    (tmp_path / "S1").mkdir()
    (tmp_path / "fly.csv").write_text("cell,sample,path,Act5C\nc1,S1,0,5\nc2,S1,2,7\n")
    assert ct.read(tmp_path / "fly.csv", genes_in="columns").var_names.tolist() == ["path", "Act5C"]
