"""A study on the command line, beside the same in Python."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct
from celltransfer_nb.analysis.sample_fit import sample_fit
from celltransfer_nb.transfer import by_sample
from tests.simulate import TYPES, simulate

ANNOTATE = "annotate sheet.csv known.h5ad -l cell_type -q"


@pytest.fixture
def study(run):
    ct.write(simulate(400, seed=1), "known.h5ad")
    rows = ["sample,path,condition"]
    for number in range(4):
        shares = [0.55, 0.05, 0.2, 0.2] if number % 2 else [0.1, 0.5, 0.2, 0.2]
        ct.write(simulate(200, shares=shares, batch=0.15 * number, seed=2 + number), f"s{number}.h5ad")
        rows.append(f"<i>{number},s{number}.h5ad,{'<b>treated' if number % 2 else 'control'}")
    Path("sheet.csv").write_text("\n".join(rows))


def test_a_sheet_gives_one_result_and_one_report(study, run, monkeypatch):
    monkeypatch.setattr(by_sample, "SMALL_SAMPLE", 100)
    code, out, _ = run(f"{ANNOTATE} -o all.h5ad --report all.html --save-model m")
    result, page = ct.read("all.h5ad"), Path("all.html").read_text(encoding="utf-8")
    assert code == 0 and re.search(r"<i>3 +200 ", out)
    assert (result.obs["celltransfer"].astype(str) == result.obs["cell_type"]).mean() > 0.97
    assert "<td>&lt;i&gt;3</td><td>&lt;b&gt;treated</td>" in page and "each sample separately" in page
    assert re.findall(r"<tr><td>([\w/]+)</td>.*differs", page) == ["alpha", "beta"]

    in_python = ct.annotate("sheet.csv", ct.read("known.h5ad"), label_key="cell_type", progress=False)
    alone = ct.annotate("s3.h5ad", ct.load("m"), progress=False)
    confidence = result.obs["celltransfer_confidence"]
    assert np.allclose(in_python.obs["celltransfer_confidence"], confidence, atol=1e-4)
    assert np.allclose(alone.obs["celltransfer_confidence"], confidence[600:], atol=1e-4)

    # On shared axes, each sample's types lie where the others' do.
    centres = pd.DataFrame(result.obsm["celltransfer_pca"]).groupby(result.obs["cell_type"].to_numpy(str)).mean()
    distances = ((result.obsm["celltransfer_pca"][:, None] - centres.to_numpy()) ** 2).sum(2)
    assert (centres.index[distances.argmin(1)] == result.obs["cell_type"]).mean() > 0.97


def test_a_sample_that_maps_poorly_is_named(study, run):
    odd = simulate(200, types=(*TYPES, "x", "y"), shares=[0.1, 0.1, 0.1, 0.1, 0.3, 0.3], fold=15, seed=9)
    ct.write(odd, "odd.h5ad")
    code, out, _ = run("annotate s0.h5ad known.h5ad -l cell_type --more-samples s1.h5ad odd.h5ad -o all.h5ad")
    assert code == 0 and re.findall(r"(\w+) .*mapped poorly", out) == ["odd"]
    result = ct.read("all.h5ad")
    before = sample_fit(result)
    ct.relabel(result, result.obs["sample"] == "odd", "mine")
    assert sample_fit(result).equals(before)


def test_a_later_report_says_what_was_left_out_and_not_tested(study, run):
    Path("sheet.csv").write_text("path,condition\ns0.h5ad,a\ns1.h5ad,b\n")
    ct.write(ct.read("s1.h5ad")[:, :590], "s1.h5ad", overwrite=True)
    assert "all with --missing-genes zero." in run(f"{ANNOTATE} -o all.zarr")[2]
    assert run("report all.zarr")[0] == 0
    page = Path("all.html").read_text(encoding="utf-8")
    assert "The conditions were not compared" in page and "10 genes are listed in only some" in page


@pytest.mark.parametrize(
    "line",
    [
        f"{ANNOTATE} -o sheet.csv",
        f"{ANNOTATE} -o s2.h5ad",
        "annotate s0.h5ad known.h5ad --more-samples s1.h5ad -o s0.h5ad",
        "annotate s0.h5ad known.h5ad --more-samples s1.h5ad -o s1.h5ad",
        "annotate known.h5ad sheet.csv -o s1.h5ad",
    ],
)
def test_no_output_replaces_a_sheet_or_a_sample(line, study, run):
    code, _, error = run(f"{line} --overwrite")
    assert code == 1 and "would change" in error


def test_analyses_know_a_study_s_samples(study):
    cells = ct.annotate("sheet.csv", ct.read("known.h5ad"), label_key="cell_type", progress=False)
    assert ct.composition(cells).index.tolist() == cells.obs["sample"].cat.categories.tolist()


def test_a_batch_key_labels_the_samples_together(study):
    cells, known = ct.read("sheet.csv"), ct.read("known.h5ad")
    ct.annotate(cells, known, label_key="cell_type", batch_key="sample", progress=False)
    assert "batches" in set(cells.uns["celltransfer"]["report"]["topic"])


def test_several_references_and_corrections_work_for_a_study(study):
    cells, known = ct.read("sheet.csv"), [ct.read("known.h5ad"), simulate(300, seed=20)]
    ct.annotate(cells, known[0], label_key="cell_type", progress=False)
    ct.relabel(cells, [700], "mine")
    cells = cells[np.random.default_rng(0).permutation(800)].copy()
    ct.annotate(cells, known, label_key="cell_type", hierarchy={"islet": ["alpha", "beta"]}, progress=False)
    assert (cells.obs["celltransfer_best"].astype(str) == cells.obs["cell_type"]).mean() > 0.97
    assert cells.obs.query("celltransfer == 'mine'")["barcode"].tolist() == ["cell5-100"]
