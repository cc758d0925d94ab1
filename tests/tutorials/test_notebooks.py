"""Each tutorial runs offline with its exercise's solution, and then its key results are checked in the same kernel."""

import json
import re

import pandas as pd
import pytest
from nbclient.exceptions import CellExecutionError

from celltransfer_nb.datasets.workshop import notebooks
from tests.simulate import simulate
from tests.tutorials import runner

NAMES = [path.stem for path in notebooks()]
MARKERS = {  # the genes that notebook 4 says give a hidden type away
    "gamma": {"PPY"},
    "ductal": {"SPP1", "CFTR"},
    "endothelial": {"PECAM1", "FLT1"},
}


def results(name, folder, downloads, settings=None, **expressions):
    notebook = runner.read(name, settings)
    (solution,) = runner.solutions(notebook)
    values = ", ".join(f"{label!r}: {expression}" for label, expression in expressions.items())
    report = f"import json; print(json.dumps({{{values}}}, default=lambda value: value.item()))"
    *cells, last = runner.run(notebook, folder, downloads, [solution, report]).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    printed = "".join(output.text for output in outputs if output.get("name") == "stderr")
    assert not re.sub(r".*InputWarning: (The query lacks genes|.*'T activated').*\n.*\n", "", printed)  # announced
    assert any("image/png" in output.get("data", {}) for output in outputs)
    return json.loads("".join(output.text for output in last.outputs))


def saved_file(folder, pattern):
    (path,) = (folder / "my_results").glob(pattern)
    return path


def column(table, figure):
    return f"{{' / '.join(row): value for row, value in {table}[{figure!r}].items()}}"


@pytest.mark.parametrize("name", NAMES)
def test_notebooks_have_no_outputs_and_their_links_lead_somewhere(name):
    notebook = runner.read(name)
    assert not [cell for cell in notebook.cells if cell.get("outputs") or cell.get("execution_count")]
    linked = set(re.findall(r"\]\((\w+)\.ipynb\)", "".join(cell.source for cell in notebook.cells)))
    assert linked == set(NAMES) - {"index"} if name == "index" else linked <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_no_notebook_replaces_a_file_and_each_explains_the_f1_that_it_shows(name):
    text = "".join(cell.source for cell in runner.read(name).cells)
    assert "overwrite=" not in text
    if "ct.summarise(" in text:
        assert all(f"`{kind}_f1`" in text for kind in ("weighted", "mean", "median"))


def test_quickstart(tmp_path):
    found = results("00_quickstart", tmp_path, None, scores="scores.loc['overall'].to_dict()")
    assert found["scores"]["raw"] > 0.88
    assert found["scores"]["rejected"] < 0.2


def test_pancreas(tmp_path, shared):
    found = results(
        "01_pancreas_jind",
        tmp_path,
        shared / "downloads",
        runs="by_seed.to_dict('list')",
        published_gain="after - before",
        split="split['raw'].tolist()",
        table=column("table", "raw"),
        mafa="[alpha['Muraro'].shown, alpha['Muraro'].evidence]",
        held_out="ductal['Held-out Baron donors'].evidence",
    )
    runs = pd.DataFrame(found["runs"]).set_index("pair")
    muraro, segerstolpe = runs.loc["Baron to Muraro"], runs.loc["Baron to Segerstolpe"]
    assert runs.groupby(["pair", "method"])["seed"].nunique().tolist() == [3, 3, 3]
    assert muraro["raw"].min() > 0.8  # 100 cells, with neither insulin nor glucagon among their genes
    # What the text says under "Was it luck?".
    assert 0 <= muraro["gain"].mean() < min(0.025, muraro["raw"].max() - muraro["raw"].min())
    assert segerstolpe["unadapted"].mean() > 0.98 and segerstolpe["raw"].min() > 0.97
    assert found["published_gain"] > 0.04
    assert found["split"][0] > 0.95
    assert found["table"]["Baron to Segerstolpe / JIND+ (paper)"] == 0.997
    assert found["table"]["Baron to Muraro / JIND+ as published"] > 0.85
    assert found["table"]["Baron to Segerstolpe / default method"] > 0.97
    assert found["mafa"][0] is False
    assert "MAFA is not among" in found["mafa"][1]
    assert "Of 195 ductal cells" in found["held_out"]


def test_pbmc(tmp_path, shared):
    found = results(
        "02_pbmc_jind",
        tmp_path,
        shared / "downloads",
        table=column("table", "raw"),
        higher="monocytes.query('significant and score > 0')['gene'].tolist()",
        splits="monocytes.attrs['random_splits']",
        finding="finding.evidence",
        solution="t_cells['gene'][:15].tolist()",
    )
    assert len(found["table"]) == 4
    assert min(found["table"].values()) > 0.75
    assert "FCGR3A" in found["higher"][:5]
    assert max(found["splits"]) <= 2 < len(found["higher"])
    assert "Of 28 CD16 Mono cells" in found["finding"]
    assert {"CD8A", "CD8B"} <= set(found["solution"])


def test_tripletcell(tmp_path, shared):
    found = results(
        "03_tripletcell",
        tmp_path,
        shared / "downloads",
        table=column("table", "raw"),
        n_pairs="protocols['pair'].nunique()",
        annotators="by_annotator['raw'].tolist()",
        mixing="mixing.shown",
        solution="ct.markers(query, model, selection=b_cells, n_genes=10)['gene'].tolist()",
        cytotoxic="ct.markers(query, model).query('type == \"CD8 T\"')['gene'].tolist()",
    )
    assert found["n_pairs"] == 6
    assert found["table"]["across protocols / TripletCell as published"] > 0.7
    assert min(found["table"][f"across {kind} / default method"] for kind in ("protocols", "samples", "species")) > 0.8
    assert len(found["annotators"]) == 4
    assert min(found["annotators"]) > 0.7
    assert found["mixing"]
    assert {"MS4A1", "CD79A", "CD79B"} <= set(found["solution"])
    assert {"NKG7", "PRF1", "CCL5", "CST7"} & set(found["cytotoxic"])


@pytest.mark.parametrize("hidden", MARKERS)  # alpha, beta and delta take the same path as gamma
def test_novel_type(tmp_path, shared, hidden):
    named = "sorted({0}.obs_names[{0}.obs['celltransfer'] == HIDDEN])"
    found = results(
        "04_novel_type",
        tmp_path,
        shared / "downloads",
        {"HIDDEN": hidden},
        shown="group['markers'] if len(candidates) else genes['gene'][:15].tolist()",
        stood_out="len(candidates) > 0",
        higher="genes.query('significant and score > 0')['gene'].tolist()",
        named=named.format("query"),
        replayed=named.format("again"),
        truth="sorted(query.obs_names[query.obs['cell_type'] == HIDDEN])",
        types="model.types",
        solution="found['markers'][0]",
    )
    assert MARKERS[hidden] <= set(found["shown"]) & set(found["higher"])
    assert found["stood_out"] == (hidden != "endothelial")
    assert found["named"] == found["replayed"]
    assert len({*found["named"]} & {*found["truth"]}) > 0.9 * max(len(found["named"]), len(found["truth"]))
    assert hidden in found["types"]
    assert MARKERS["ductal"] <= set(found["solution"])


@pytest.mark.parametrize(("name", "missing"), [("05_your_data", "MY_REFERENCE"), ("07_only_my_cells", "MY_REFERENCES")])
def test_own_cells_do_not_get_the_practice_reference(tmp_path, name, missing):
    simulate(60).write_h5ad(tmp_path / "lung.h5ad")
    with pytest.raises(CellExecutionError) as stopped:
        runner.run(runner.read(name, {"MY_CELLS": "lung.h5ad"}), tmp_path)
    assert stopped.value.evalue.startswith(f"Set {missing} to")


def test_your_data(tmp_path, shared):
    truth = "ct.datasets.kang()['stimulated'].obs['cell_type'].astype(str)"
    found = results(
        "05_your_data",
        tmp_path,
        shared / "downloads",
        raw=f"(saved.obs['celltransfer_best'].astype(str) == {truth}).mean()",
    )
    assert found["raw"] > 0.8
    assert "CD14 Mono" in saved_file(tmp_path, "my_sample_*.html").read_text("utf-8")
    assert saved_file(tmp_path, "my_sample_*.safetensors").is_file()


def test_references(tmp_path, shared):
    found = results(
        "06_references",
        tmp_path,
        shared / "downloads",
        scores="scores.loc['overall'].to_dict()",
        matches="matches.drop_duplicates('type').set_index('type')[['name', 'parent']].T.to_dict('list')",
        after="ct.evaluate(query, 'cell_type').loc['overall'].to_dict()",
    )
    assert (found["matches"]["killers"], found["matches"]["CD8 T"]) == (["NK", ""], ["CD8 T", "T cells"])
    assert found["scores"]["effective"] > 0.9 and found["scores"]["rejected"] < 0.1
    assert found["after"]["parent"] > found["scores"]["parent"] + 0.1


def test_only_my_cells(tmp_path, shared):
    truth = "ct.datasets.pbmc()['5p'].obs['cell_type'].astype(str).str.split().str[-1].replace('Mono', 'monocyte')"
    found = results(
        "07_only_my_cells",
        tmp_path,
        shared / "downloads",
        best="ranking['name'][0]",
        right=f"(query.obs['celltransfer_lineage'].astype(str) == {truth}).mean()",
        agreed="agreement.max(axis=1).sum() / query.n_obs",
        unlisted=f"(query.obs['without_b'][{truth} == 'B'] == 'Unknown').mean()",
    )
    assert found["best"] == "human-blood"
    assert min(found["right"], found["agreed"], found["unlisted"]) > 0.9
    assert "Kang HM et al. 2018" in saved_file(tmp_path, "my_blood_*.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["04_novel_type", "07_only_my_cells"])
def test_a_new_kernel_has_the_corrections_of_the_last(tmp_path, shared, name):
    def visit(code):
        notebook = runner.read(name)
        notebook.cells = [cell for cell in notebook.cells if "ct.pl." not in cell.source]
        last = next(at for at, cell in enumerate(notebook.cells) if "ct.explore(" in cell.source)
        del notebook.cells[last + 1 :]
        return runner.run(notebook, tmp_path, shared / "downloads", [code]).cells[-1].outputs

    visit("ct.relabel(query, query.obs_names, 'mine')")
    (labels,) = visit("set(query.obs['celltransfer'])")
    assert labels.data["text/plain"] == "{'mine'}"
