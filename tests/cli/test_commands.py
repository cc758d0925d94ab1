import subprocess
import sys

import pandas as pd
import pytest

import celltransfer_nb as ct
from celltransfer_nb.cli import commands
from celltransfer_nb.io import containers
from celltransfer_nb.io import reading as files
from tests.prepare.forms import clean, clean_labels
from tests.simulate import simulate_lineages

PAIR = "query.h5ad reference.h5ad -l cell_type"


def test_help_loads_no_slow_library():
    script = (
        "import sys, contextlib; from celltransfer_nb.cli import main\n"
        "with contextlib.suppress(SystemExit): main(['annotate', '--help'])\n"
        "assert not {'numpy', 'pandas', 'anndata', 'torch'} & set(sys.modules)"
    )
    assert (
        "--label-key"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    )


def test_the_program_reports_without_torch_and_ends_with_its_code_after_cleaning_up(run):
    assert run(f"annotate {PAIR} -q")[0] == 0
    script = (
        "import atexit, sys; from celltransfer_nb import cli; main = cli.main\n"
        "cli.main = lambda: atexit.register(lambda: print('torch' in sys.modules, end='')) and main()\n"
        "sys.exit(cli.program())"
    )
    for file, code in {"query_labelled.h5ad": 0, "query.h5ad": 1}.items():
        ended = subprocess.run([sys.executable, "-c", script, "report", file], capture_output=True, text=True)
        assert (ended.returncode, ended.stdout) == (code, "False")


def test_every_module_that_a_command_may_need_loads_without_the_skipped_imports():
    script = (
        "import importlib, pkgutil, celltransfer_nb as ct; from celltransfer_nb.cli.process import run_alone\n"
        "def load():\n"
        "    for module in pkgutil.walk_packages(ct.__path__, 'celltransfer_nb.'):\n"
        "        if not module.name.endswith('__main__'): importlib.import_module(module.name)\n"
        "    return 7\n"
        "run_alone(load)"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 7, ended.stderr


def test_the_demo_prints_its_figures(run):
    code, out, err = run("demo -m linear -q")
    assert (code, err) == (0, "")
    assert float(next(line for line in out.splitlines() if line.startswith("overall")).split()[2]) > 0.85


def test_annotate_writes_each_output_and_keeps_results_apart_from_progress(run):
    code, out, err = run(f"annotate {PAIR} -m linear -o out.csv -o out.h5ad --save-model m --key-added mine")
    assert code == 0 and "Gamma/PP" in out and "Read as counts" in err and "Read as" not in out
    assert (
        pd.read_csv("out.csv")["mine_best"].tolist() == ct.read("out.h5ad").obs["mine_best"].tolist() == clean_labels()
    )
    assert ct.load("m").method == "linear"


def test_a_model_from_tables_labels_a_query_on_disk(run, monkeypatch):
    reference = clean("reference")
    reference.to_df().T.to_csv("counts.tsv.gz", sep="\t")
    reference.obs[::-1].to_csv("cells.csv")
    assert run("train counts.tsv.gz --labels cells.csv -l cell_type -m linear -o model.h5 -q")[0] == 0
    monkeypatch.setattr(files, "LARGE_FILE", 0)
    assert run("annotate query.h5ad model.h5 -q")[::2] == (0, "")
    labelled = ct.read("query_labelled.h5ad")
    assert (labelled.obs["celltransfer_best"].to_numpy(str) == clean_labels()).mean() > 0.97
    assert (labelled.X != clean("query").X).nnz == 0


def test_an_input_is_replaced_only_when_asked(run, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGE_FILE", 0)
    before = (tmp_path / "query.h5ad").read_bytes()
    code, _, err = run(f"annotate {PAIR} -o ./query.h5ad")
    assert code == 1 and err.endswith("replace it with --overwrite.\n") and "Reading" not in err
    assert (tmp_path / "query.h5ad").read_bytes() == before
    assert run(f"annotate {PAIR} -m linear -o query.h5ad --overwrite")[0] == 0
    assert ct.read("query.h5ad").obs["celltransfer_best"].tolist() == clean_labels()


def test_check_prints_the_report_and_writes_nothing(run, tmp_path):
    code, out, _ = run(f"check {PAIR}")
    assert code == 0 and "240 of the reference's 240 genes" in out and len(list(tmp_path.iterdir())) == 2


def test_report_reads_what_annotate_wrote(run, tmp_path):
    run(f"annotate {PAIR} -m linear -o out.zarr")
    assert run("report out.zarr --truth-key cell_type --title Islets")[0] == 0
    assert "<h1>Islets</h1>" in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_tutorials_are_copied(run, tmp_path):
    assert run("tutorials room --no-fetch")[0] == 0 and (tmp_path / "room" / "00_quickstart.ipynb").exists()


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("", 2, "COMMAND"),
        (f"annotate {PAIR} --method magic", 2, "invalid choice"),
        ("annotate absent.h5ad reference.h5ad", 1, "no file or folder 'absent.h5ad'"),
        ("annotate query.h5ad reference.h5ad", 1, "--label-key"),
        ("train reference.h5ad -l celltype -o m", 1, "Likely columns: 'cell_type'"),
        ("annotate query.h5ad junk.model", 1, "junk.model"),
        (f"annotate {PAIR} -o out.xlsx", 1, "must end in"),
        (f"annotate {PAIR} -o absent/out.csv", 1, "does not exist"),
        (f"annotate {PAIR} -o out.csv --save-model out.csv", 1, "same name"),
        (f"annotate {PAIR} --report out.pdf", 1, "must end in .html"),
        (f"annotate {PAIR} --outlier-fraction 5", 1, "fraction"),
        ("report query.h5ad", 1, "no annotation"),
    ],
)
def test_a_fault_is_one_line_and_an_exit_code(line, code, words, run, tmp_path):
    (tmp_path / "junk.model").write_bytes(b"junk" * 9)
    found, out, err = run(line)
    errors = [line for line in err.splitlines() if not line.startswith("Reading")]
    assert (found, out, len(errors)) == (code, "", 1) and words in errors[0]
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(("fault", "code"), [(KeyboardInterrupt, 130), (OSError(28, "No space left"), 3)])
def test_a_write_that_is_cut_short_leaves_nothing(fault, code, run, tmp_path, monkeypatch):
    def fail(*_):
        raise fault

    monkeypatch.setattr(containers, "write_store", fail)
    assert run(f"annotate {PAIR} -m linear")[0] == code and len(list(tmp_path.iterdir())) == 2


def test_terminal_codes_in_labels_are_not_printed(capsys):
    commands._print("a\x1b[2Jb")
    assert capsys.readouterr().out == "a [2Jb\n"


def test_audit_prints_its_findings_and_saves_its_tables(run):
    code, out, _ = run("audit reference.h5ad -l cell_type -o cells.csv --types types.tsv")
    assert code == 0 and "look mislabelled" in out
    assert pd.read_csv("cells.csv")["cell"].tolist() == clean("reference").obs_names.tolist()
    assert set(pd.read_csv("types.tsv", sep="\t")["type"]) == set(clean("reference").obs["cell_type"])
    assert run("audit reference.h5ad -l cell_type -o cells.csv")[0] == 1


def test_matches_are_saved_edited_and_used_with_a_hierarchy(run, tmp_path):
    other = simulate_lineages(seed=3)
    other.obs["cell_type"] = other.obs["cell_type"].cat.rename_categories({"Treg": "=mine"})
    for name, cells in {"one": simulate_lineages(seed=1), "two": other, "cells": simulate_lineages(seed=2)}.items():
        ct.write(cells, f"{name}.h5ad")
    code, out, _ = run("match one.h5ad two.h5ad -l cell_type -o matches.csv")
    assert code == 0 and "expression" in out
    table = tmp_path / "matches.csv"
    table.write_text(table.read_text("utf-8").replace(",Treg,,", ",regulatory,,"), "utf-8")
    (tmp_path / "tree.json").write_text('{"T": ["CD4 T", "CD8 T", "regulatory"]}')
    assert (
        run("annotate cells.h5ad one.h5ad two.h5ad -l cell_type --label-map matches.csv --hierarchy tree.json")[0] == 0
    )
    cells = ct.read("cells_labelled.h5ad").obs.query("cell_type == 'Treg'")
    columns = ["celltransfer", "celltransfer_level_1", "celltransfer_support"]
    assert cells[columns].mode().iloc[0].tolist() == ["regulatory", "T", "one + two"]

    assert run("train one.h5ad -l family -l cell_type -o levels.model")[0] == 0
    assert run("annotate cells.h5ad levels.model -o levels.h5ad")[0] == 0
    assert run("report levels.h5ad --level family")[0] == 0 and "CD4 T" not in (tmp_path / "levels.html").read_text(
        "utf-8"
    )


def test_a_name_or_marker_lists_stand_in_for_a_reference(run, nothing_downloaded):
    ct.write(ct.datasets.demo()[1][:600].copy(), "mouse.h5ad")
    code, out, _ = run("annotate mouse.h5ad human-pancreas -o named.csv")
    assert code == 0 and out.splitlines()[1].split()[0] == "beta"
    assert "'human-pancreas'" in run("check mouse.h5ad human-pancrea")[2]
    assert run("train mouse-pancreas human-pancreas -o both.model")[0] == 0
    assert run("suggest mouse.h5ad")[1].splitlines()[1].split()[0] == "mouse-pancreas"

    pd.DataFrame({"type": ["beta", "alpha"], "gene": ["INS IAPP", "GCG TTR"]}).to_csv("markers.csv", index=False)
    assert run("annotate mouse.h5ad markers.csv --markers -o listed.csv")[0] == 0
    named, listed = (pd.read_csv(f"{name}.csv")["celltransfer"] for name in ("named", "listed"))
    assert set(listed) == {"alpha", "beta", "Unknown"} and (listed[named == "beta"] == "beta").mean() > 0.95


def test_compare_scores_methods_on_the_downloaded_data(run, downloaded):
    code, out, _ = run("compare -m consensus -m linear -o runs.csv -q")
    runs = pd.read_csv("runs.csv")
    assert code == 0 and runs["method"].tolist() == ["consensus", "linear"] * 4
    assert runs["raw"].min() > 0.85
    assert all(f"{share:.1%}" in out for share in runs["raw"])
