"""Each tutorial runs offline with its exercise's solution, and then its key results are checked in the same kernel."""

import json
import re

import pytest

from celltransfer_nb.datasets.workshop import notebooks
from tests.tutorials import runner

NAMES = [path.stem for path in notebooks()]


def results(name, folder, downloads, **expressions):
    notebook = runner.read(name)
    (solution,) = runner.solutions(notebook)
    values = ", ".join(f"{label!r}: {expression}" for label, expression in expressions.items())
    report = f"import json; print(json.dumps({{{values}}}, default=lambda value: value.item()))"
    *cells, last = runner.run(notebook, folder, downloads, [solution, report]).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    printed = "".join(output.text for output in outputs if output.get("name") == "stderr")
    assert not re.sub(r".*InputWarning: (The query lacks genes|.*'T activated').*\n.*\n", "", printed)  # announced
    assert any("image/png" in output.get("data", {}) for output in outputs)
    return json.loads("".join(output.text for output in last.outputs))


def column(table, figure):
    return f"{{' / '.join(row): value for row, value in {table}[{figure!r}].items()}}"


@pytest.mark.parametrize("name", NAMES)
def test_notebooks_have_no_outputs_and_their_links_lead_somewhere(name):
    notebook = runner.read(name)
    assert not [cell for cell in notebook.cells if cell.get("outputs") or cell.get("execution_count")]
    linked = set(re.findall(r"\]\((\w+)\.ipynb\)", "".join(cell.source for cell in notebook.cells)))
    assert linked == set(NAMES) - {"index"} if name == "index" else linked <= set(NAMES)


def test_quickstart(tmp_path):
    found = results("00_quickstart", tmp_path, None, scores="scores.loc['overall'].to_dict()")
    assert found["scores"]["raw"] > 0.88
    assert found["scores"]["rejected"] < 0.2


def test_pancreas(tmp_path, shared):
    found = results(
        "01_pancreas_jind",
        tmp_path,
        shared / "downloads",
        steps=column("ct.summarise(by_step)", "raw"),
        seeds="by_seed['raw'].tolist()",
        split="split['raw'].tolist()",
        table=column("table", "raw"),
        mafa="[alpha['Muraro'].shown, alpha['Muraro'].evidence]",
        held_out="ductal['Held-out Baron donors'].evidence",
    )
    assert len(found["steps"]) == 6
    assert found["steps"]["Baron to Segerstolpe / JIND+"] > 0.97
    assert len(found["seeds"]) == 5
    assert min(found["seeds"]) > 0.8  # 100 cells, with neither insulin nor glucagon among their genes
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
    )
    assert len(found["table"]) == 4
    assert min(found["table"].values()) > 0.75
    assert "FCGR3A" in found["higher"][:5]
    assert max(found["splits"]) <= 2 < len(found["higher"])
    assert "Of 28 CD16 Mono cells" in found["finding"]


def test_tripletcell(tmp_path, shared):
    found = results(
        "03_tripletcell",
        tmp_path,
        shared / "downloads",
        table=column("table", "raw"),
        n_pairs="protocols['pair'].nunique()",
        annotators="by_annotator['raw'].tolist()",
        mixing="mixing.shown",
        cytotoxic="ct.markers(query, model).query('type == \"CD8 T\"')['gene'].tolist()",
    )
    assert found["n_pairs"] == 6
    assert found["table"]["across protocols / TripletCell as published"] > 0.7
    assert min(found["table"][f"across {kind} / default method"] for kind in ("protocols", "samples", "species")) > 0.8
    assert len(found["annotators"]) == 4
    assert min(found["annotators"]) > 0.7
    assert found["mixing"]
    assert {"NKG7", "PRF1", "CCL5", "CST7"} & set(found["cytotoxic"])


def test_novel_type(tmp_path, shared):
    named = "sorted({0}.obs_names[{0}.obs['celltransfer'] == 'gamma'])"
    found = results(
        "04_novel_type",
        tmp_path,
        shared / "downloads",
        markers="group['markers']",
        truth="query.obs['cell_type'].iloc[group['cells']].tolist()",
        higher="genes.query('significant and score > 0')['gene'].tolist()",
        named=named.format("query"),
        replayed=named.format("again"),
        gamma="sorted(query.obs_names[query.obs['cell_type'] == 'gamma'])",
        types="model.types",
    )
    assert found["markers"][0] == "PPY"
    assert "PPY" in found["higher"]
    assert found["truth"].count("gamma") > max(135 / 2, 0.9 * len(found["truth"]))
    assert found["named"] == found["replayed"] != []
    assert len({*found["named"]} & {*found["gamma"]}) > 0.9 * max(len(found["named"]), len(found["gamma"]))
    assert "gamma" in found["types"]


def test_your_data(tmp_path, shared):
    truth = "ct.datasets.kang()['stimulated'].obs['cell_type'].astype(str)"
    found = results(
        "05_your_data",
        tmp_path,
        shared / "downloads",
        raw=f"(saved.obs['celltransfer_best'].astype(str) == {truth}).mean()",
    )
    assert found["raw"] > 0.8
    assert "CD14 Mono" in (tmp_path / "my_report.html").read_text("utf-8")
    assert (tmp_path / "my_model.safetensors").is_file()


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
    assert "Kang HM et al. 2018" in (tmp_path / "my_blood_report.html").read_text("utf-8")
