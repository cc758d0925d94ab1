"""Ready-made references by name, and `suggest`."""

import hashlib
from itertools import combinations

import anndata as ad
import numpy as np
import pytest

import celltransfer_nb as ct
from celltransfer_nb.datasets import bundled, catalogue
from celltransfer_nb.prepare.labels import read_labels
from celltransfer_nb.transfer.references.names import JoinedNames
from celltransfer_nb.transfer.references.sources import Source
from celltransfer_nb.transfer.references.vocabulary import read_vocabulary

pytestmark = pytest.mark.filterwarnings("ignore::celltransfer_nb.InputWarning")


@pytest.fixture
def mouse():
    return ct.datasets.demo()[1][:800].copy()


def real(shared, name):
    return ad.read_h5ad(next((shared / "data").rglob(f"{name}.h5ad")))


def test_a_name_gives_what_its_cells_do_and_is_recorded_with_hash_and_citation(mouse, tmp_path):
    expected = ct.annotate(mouse, ct.datasets.demo()[0], label_key="cell_type", progress=False, copy=True)
    ct.train("human-pancreas", genes=mouse, progress=False).save(tmp_path / "model")
    digest = hashlib.sha256((bundled.DATA / "baron_human.h5ad").read_bytes()).hexdigest()
    for reference in ("human-pancreas", ct.datasets.reference("human-pancreas"), ct.load(tmp_path / "model")):
        ct.annotate(mouse, reference, progress=False)
        assert (
            mouse.obs["celltransfer_best"].astype(str) == expected.obs["celltransfer_best"].astype(str)
        ).mean() > 0.99
        params = mouse.uns["celltransfer"]["params"]
        assert (params["reference"], params["reference_sha256"]) == ("human-pancreas", digest)
    page = ct.report(mouse, tmp_path / "report.html").read_text("utf-8")
    assert digest in page and "Please cite: Baron et al. 2016" in page
    assert "Baron et al. 2016" in "".join(ct.check(mouse, "human-pancreas")["message"])


def test_beside_a_name_label_key_and_scale_describe_only_ones_own_reference(mouse):
    own = ct.datasets.demo()[1][800:].copy()
    own.obs, own.X = own.obs[["cell_type"]].set_axis(["mine"], axis=1), own.X.log1p()
    ct.annotate(mouse, ["human-pancreas", own], label_key="mine", reference_scale="log1p", progress=False)
    assert mouse.obs["celltransfer_support"].mode()[0] == "human-pancreas + reference 2"
    assert ct.evaluate(mouse, "cell_type").loc["overall", "raw"] > 0.97


def test_the_librarys_names_can_be_joined_two_at_a_time(monkeypatch):
    monkeypatch.setattr(JoinedNames, "join_by_expression", lambda _: None)
    sources = {}
    for name, one in catalogue.entries().items():
        cells = ad.AnnData(np.ones((len(one.types), 20)), one.types.reset_index().rename(index=str))
        sources[name] = Source(name, cells, None, read_labels(cells, one.levels), ())
    assert (
        max(len(read_vocabulary([*pair], None, None).tree.levels) for pair in [*combinations(sources.values(), 2)][::7])
        <= 5
    )
    tree = read_vocabulary([sources["human-blood"], sources["human-immune-census"]], None, None).tree
    assert tree.parents["CD14 monocyte 1"] == tree.parents["CD14 monocyte 2"] == "CD14 Mono"
    tree = read_vocabulary([sources["human-skin"], sources["human-spleen"]], None, None).tree
    assert not [name for name in tree.parents.values() if name[-1].isdigit()]  # no cluster is a parent


@pytest.mark.parametrize("name", ["human-blood", "human-immune-census", "human-blood-covid"])
def test_blood_from_another_study_gets_its_lineages(shared, downloaded, name):
    query = real(shared, "pbmc_5prime")
    ct.annotate(query, name, progress=False)
    lineages = query.obs["celltransfer_lineage"].astype(str).str.removesuffix(" cell")
    truth = query.obs["cell_type"].astype(str).str.split().str[-1].replace("Mono", "monocyte")
    assert (lineages == truth)[truth.isin(["T", "B", "NK", "monocyte"])].mean() > 0.96


def test_types_that_a_reference_lacks_get_neither_a_name_nor_a_lineage(shared, downloaded):
    query = real(shared, "baron_human")
    ct.annotate(query, "human-pancreas-enge", progress=False)
    assert (query.obs["celltransfer"][query.obs["cell_type"] == "gamma"] == "Unknown").mean() > 0.9
    ct.annotate(query, "human-blood", progress=False)
    assert (query.obs["celltransfer"] == "Unknown").mean() > 0.85


@pytest.mark.parametrize(
    ("name", "tissue"), [("pbmc_5prime", "blood"), ("segerstolpe", "pancreas"), ("cortex_zeisel_550", "brain")]
)
def test_suggest_puts_the_right_tissue_first(shared, downloaded, name, tissue):
    table = ct.suggest(query := real(shared, name))
    assert len(table) == 18 and table["fit"].is_monotonic_decreasing and table["tissue"][0] == tissue
    assert "celltransfer" not in query.obs


def test_suggest_says_when_it_had_only_the_bundled_references(mouse, nothing_downloaded):
    with pytest.warns(ct.InputWarning, match="download=True"):
        table = ct.suggest(mouse)
    assert table["name"].tolist() == ["mouse-pancreas", "human-pancreas"] and "beta" in table["nearest_types"][0]
    mouse.var_names = [f"orf{number}" for number in range(mouse.n_vars)]
    with pytest.raises(ct.InputError, match="Too few shared genes"):
        ct.suggest(mouse)


def test_another_tissue_points_to_suggest(shared, downloaded):
    with pytest.warns(ct.InputWarning, match=r"another tissue.*ct\.suggest"):
        ct.annotate(real(shared, "segerstolpe"), "human-blood", progress=False)
