import os
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest
from scipy.io import mmwrite

import celltransfer_nb as ct
from celltransfer_nb.cli import commands
from celltransfer_nb.datasets.bundled import DATA
from tests.prepare.forms import clean, clean_labels

PAIR = "query.h5ad reference.h5ad -l cell_type"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def inputs(run):
    query = clean("query")
    query.to_df().T.to_csv("counts.csv")
    query.obs.to_csv("cells.csv")
    ct.write(query, "query.zarr")
    ct.write(query, "more.zarr")
    shutil.copy("cells.csv", "more.zarr")
    with h5py.File("tenx.h5ad", "w") as file:
        file["matrix/barcodes"] = [1]
    Path("sample").mkdir()
    shutil.copy("counts.csv", "sample")
    Path("tree.json").write_text("{}")
    Path("tenx").mkdir()
    mmwrite("tenx/matrix.mtx", query.X.T)
    Path("tenx/barcodes.tsv").write_text("\n".join(query.obs_names))
    Path("tenx/genes.tsv").write_text("\n".join(f"{gene}\t{gene}" for gene in query.var_names))
    shutil.copytree("tenx", "odd")
    Path("odd/genes.tsv").rename("odd/rows.tsv")


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("annotate counts.csv reference.h5ad -o counts.csv", "the query"),
        ("annotate tenx.h5ad reference.h5ad -o tenx.h5ad", "the query"),
        ("annotate tenx reference.h5ad -o tenx/barcodes.tsv", "the query"),
        ("annotate tenx/matrix.mtx reference.h5ad -o tenx/genes.tsv", "the query"),
        ("annotate odd reference.h5ad -o odd/rows.tsv", "the query"),
        ("annotate sample reference.h5ad -o sample/counts.csv", "the query"),
        ("annotate query.zarr reference.h5ad -o query.zarr/obs/labels.csv", "the query"),
        (f"annotate {PAIR} -o tenx/../reference.h5ad", "the reference"),
        ("annotate query.h5ad query.h5ad -o query.h5ad", "the reference"),
        (f"annotate {PAIR} --query-labels cells.csv -o cells.csv", "--query-labels"),
        (f"annotate {PAIR} --labels more.zarr/cells.csv -o more.zarr", "--labels"),
        ("annotate more.zarr reference.h5ad -o more.zarr", "the query"),
        (f"annotate {PAIR} --hierarchy tree.json --save-model tree.json", "--hierarchy"),
        ("train reference.h5ad --genes-from counts.csv -o counts.csv", "--genes-from"),
        ("audit counts.csv --types counts.csv", "the reference"),
        ("match query.h5ad reference.h5ad --label-map cells.csv -o cells.csv", "--label-map"),
        ("train reference.h5ad -o counts.csv", "holds data"),
    ],
)
def test_no_output_changes_an_input(line, role, run, inputs):
    before = contents()
    code, _, err = run(f"{line} -l cell_type --overwrite")
    assert code == 1 and role in err and "Reading" not in err
    assert contents() == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_an_input_is_that_input(link, run, inputs):
    link("counts.csv", "out.h5ad")
    code, _, err = run("annotate counts.csv reference.h5ad -l cell_type -o out.h5ad --overwrite")
    assert code == 1 and "would change the query" in err


def test_a_ready_made_reference_s_file_is_an_input(run, monkeypatch):
    shutil.copy(DATA / "baron_mouse.h5ad", ".")
    monkeypatch.setenv("CELLTRANSFER_DATA", str(Path.cwd()))
    assert "would change the reference" in run("annotate query.h5ad mouse-pancreas -o baron_mouse.h5ad --overwrite")[2]


def test_a_zarr_query_takes_its_own_labels(run, inputs):
    assert run("annotate query.zarr reference.h5ad -l cell_type -m linear -o query.zarr --overwrite")[0] == 0
    assert ct.read("query.zarr").obs["celltransfer_best"].tolist() == clean_labels()


@pytest.mark.parametrize("option", ["-o", "--save-labels"])
def test_labels_can_be_written_again_beside_a_matrix(option, run, inputs):
    line = f"annotate tenx reference.h5ad -l cell_type -m linear {option} tenx/cell_types.csv --overwrite"
    assert run(line)[0] == run(f"{line} --key-added mine")[0] == 0
    assert "mine" in pd.read_csv("tenx/cell_types.csv")


@pytest.mark.parametrize("flag", ["", "--overwrite"])
def test_what_another_job_wrote_meanwhile_is_kept_and_so_is_this_result(flag, run, monkeypatch):
    def other_job(*_):
        for name in ("out.csv", "my.model"):
            Path(name).write_text("the other job's")

    monkeypatch.setattr(commands, "_tell_report", other_job)
    code, _, err = run(f"annotate {PAIR} -m linear -o out.csv -o out.h5ad --save-model my.model {flag}")
    assert code == 1 and "out_2.csv" in err and "my_2.model" in err
    assert Path("out.csv").read_text() == Path("my.model").read_text() == "the other job's"
    assert len(pd.read_csv("out_2.csv")) == ct.read("out.h5ad").n_obs and ct.load("my_2.model").method == "linear"


def test_tables_lead_with_this_run_s_labels(run):
    run(f"annotate {PAIR} -m linear -o first.h5ad")
    run("annotate first.h5ad reference.h5ad -l cell_type -m linear --key-added other -o both.h5ad")
    assert run("annotate both.h5ad reference.h5ad -l cell_type -m linear --save-labels short.csv -o full.csv")[0] == 0
    assert list(pd.read_csv("short.csv")) == ["Barcode", "celltransfer"]
    assert list(pd.read_csv("full.csv"))[:2] == ["cell", "celltransfer"]


def test_the_short_table_can_be_the_only_output(run):
    assert run(f"annotate {PAIR} -m linear --save-labels short.csv")[0] == 0
    assert {path.name for path in contents()} == {"query.h5ad", "reference.h5ad", "short.csv"}


def test_a_later_report_names_the_files_without_their_folders(run):
    Path("private").mkdir()
    shutil.move("query.h5ad", "private/islets.h5ad")
    shutil.move("reference.h5ad", "private/atlas.h5ad")
    run("train private/atlas.h5ad -l cell_type -m linear -o private/my.model")
    run("annotate private/islets.h5ad private/my.model -o out.h5ad")
    assert run("report out.h5ad")[0] == 0
    page = Path("out.html").read_text("utf-8")
    for side, name in {"Query": "islets.h5ad", "Reference": "atlas.h5ad", "Saved model": "my.model"}.items():
        assert f"<th>{side}</th><td>{name}</td>" in page
    assert "private" not in page


def test_annotate_records_its_reference_in_the_cells_and_the_model(run):
    run(f"annotate {PAIR} -m linear -o out.h5ad --save-model my.model")
    for params in (ct.read("out.h5ad").uns["celltransfer"]["params"], ct.load("my.model").params):
        assert params["reference_file"] == "reference.h5ad"
