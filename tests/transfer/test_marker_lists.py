"""Marker lists as the reference."""

from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.io.name_table import read_marker_file
from celltransfer_nb.transfer.references.marker_lists import Marker, read_markers
from tests.simulate import simulate_lineages

pytestmark = pytest.mark.filterwarnings("ignore::celltransfer_nb.InputWarning")

LISTS = {name: [f"GENE{start + step}" for step in range(3)] for name, start in [("T", 300), ("Mono", 330), ("B", 360)]}
PANCREAS = {
    "alpha": ["GCG", "IRX2", "TTR", "ARX"],
    "beta": ["INS", "IAPP", "MAFA", "PDX1"],
    "delta": ["SST", "HHEX", "RBP4", "LEPR"],
    "gamma": ["PPY", "ETV1", "MEIS2"],
    "acinar": ["PRSS1", "CPA1", "CTRB1"],
    "ductal": ["KRT19", "SOX9", "CFTR", "SPP1"],
    "stellate": ["COL1A1", "PDGFRB", "COL1A2", "RGS5"],
    "endothelial": ["PECAM1", "CDH5", "PLVAP", "FLT1"],
}
EXPECTED = {Marker("B", "MS4A1", 1), Marker("B", "HLA-DRA", 1), Marker("NK", "GNLY", 1), Marker("NK", "CD3E", -1)}


@pytest.fixture
def query():
    return simulate_lineages(seed=2)


def labels(query, lists, **options):
    return ct.annotate(query, lists, progress=False, copy=True, **options).obs["celltransfer"].astype(str)


@pytest.mark.parametrize(
    "lists",
    [
        {"B": ["MS4A1", "HLA-DRA"], "NK": ("GNLY+", "CD3E-")},
        {"B": "MS4A1, HLA-DRA", "NK": {"GNLY", "-CD3E"}},
        {"B": {"positive": np.array(["MS4A1", "HLA-DRA"])}, "NK": {"positive": ["GNLY"], "negative": ["CD3E"]}},
        pd.DataFrame(
            {"Cell type": ["B", "B", "NK", "NK"], "gene": ["MS4A1", "HLA-DRA", "GNLY", "CD3E"], "sign": [1, 1, 1, -1]}
        ),
        pd.DataFrame(
            {"source": "a paper", "cluster": ["B", "B", "NK", "NK"], "gene": ["MS4A1", "HLA-DRA", "GNLY", "CD3E"]}
        ).assign(avg_log2FC=[2.5, 0.4, 3, -1.2]),
        pd.DataFrame({"B": ["MS4A1", "HLA-DRA", None], "NK": ["GNLY", None, "CD3E-"]}),
        pd.DataFrame({"B": [1, 1, 0, 0], "NK": [0, 0, 1, -1], "other": 0}, ["MS4A1", "HLA-DRA", "GNLY", "CD3E"]),
    ],
)
def test_every_form_gives_the_same_markers(lists):
    assert set(read_markers(lists)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "sctype.csv",
            'tissueType,cellName,geneSymbolmore1,geneSymbolmore2\nBlood,B,"MS4A1,HLA-DRA",\nBlood,NK,GNLY,CD3E\n',
        ),
        ("excel.csv", "\ufeffType;Gene;Sign\r\nB;MS4A1;+\r\nB;HLA-DRA;\r\nNK;GNLY;+\r\nNK;CD3E;-\r\n;;\r\n"),
        ("pandas.csv", ",B,NK\nMS4A1,1,0\nHLA-DRA,1,0\nGNLY,0,1\nCD3E,0,-1\n"),
        ("scvi.csv", "Gene,B,NK\nMS4A1,1,0\nHLA-DRA,1,0\nGNLY,0,1\nCD3E,0,-1\n"),
        ("r.txt", '"B"\t"NK"\n"MS4A1"\t1\t0\n"HLA-DRA"\t1\t0\n"GNLY"\t0\t1\n"CD3E"\t0\t-1\n'),
        ("columns.tsv", "B\tNK\nMS4A1\tGNLY\nHLA-DRA\tCD3E-\n"),
        ("lists.json", '{"B": ["MS4A1", "HLA-DRA"], "NK": ["GNLY", "CD3E-"]}'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    assert set(read_markers(read_marker_file(tmp_path / name))) == EXPECTED


@given(st.dictionaries(st.sampled_from("ABCDE"), st.sets(st.integers(0, 9).map("G-{}".format), min_size=1), min_size=2))
def test_a_mapping_and_its_tables_agree(lists):
    rows = pd.DataFrame([(name, gene) for name, genes in lists.items() for gene in genes], columns=["type", "gene"])
    matrix = pd.crosstab(rows["gene"], rows["type"])
    assert set(read_markers(lists)) == set(read_markers(rows)) == set(read_markers(matrix))


@pytest.mark.parametrize(
    ("lists", "words"),
    [
        ({"B": ["GENE1"]}, "from 2 to 1,000 types"),
        ({"B": ["GENE1"], "T": ["GENE2-"]}, "No gene is listed that 'T' should express"),
        ({"B": ["GENE1", "GENE1-"], "T": ["GENE2"]}, "both present in 'B' and absent"),
        ({"NK": ["GENE1"], "nk": ["GENE2"], "T": ["GENE3"]}, "'NK', 'nk' differ only in letter case"),
        ({"B": ["GENE1"], "Unknown": ["GENE2"]}, "cannot be called 'Unknown'"),
        ({"B": ["GENE1"], "T": ["CD3"]}, "markers of 1 of the listed types.*lacks 'CD3'"),
        (pd.DataFrame({"B": [0.5, 7], "T": [3, 2]}, ["GENE1", "GENE2"]), "pass them as an AnnData"),
        (pd.DataFrame({"type": ["B", "T"], "score": [1.5, 2], "note": "x"}), "needs the columns 'type' and 'gene'"),
        (pd.DataFrame({"tissue": ["gut", "skin"], "type": "B", "gene": "GENE1"}), "several tissues"),
    ],
)
def test_lists_that_cannot_be_used_say_why(query, lists, words):
    with pytest.raises(ct.InputError, match=words):
        ct.annotate(query, lists, progress=False)


def test_three_genes_label_whole_lineages_even_where_a_cell_misses_them(query):
    missing = np.flatnonzero(query.obs["family"] == "T")[:20]
    query.X = query.X.toarray()
    query.X[missing, 300:303] = 0
    found = labels(query, LISTS)
    assert (found == query.obs["family"]).mean() > 0.98 and (found.iloc[missing] == "T").all()


def test_a_population_that_no_list_fits_is_unknown(query):
    found = labels(query, {name: LISTS[name] for name in ("T", "B")})
    assert (found == query.obs["family"].astype(str).replace("Mono", "Unknown")).mean() > 0.98


def test_a_listed_type_that_the_query_lacks_takes_no_cells_and_stays_a_type(query):
    for kept in (["T", "B"], ["T"]):
        cells = query[query.obs["family"].isin(kept)].copy()
        ct.annotate(cells, LISTS, progress=False)
        assert (cells.obs["celltransfer"].astype(str) == cells.obs["family"].astype(str)).mean() > 0.98
        assert list(cells.uns["celltransfer"]["types"]) == list(LISTS)


def test_a_gene_that_must_be_absent_parts_two_lists_that_are_otherwise_alike(query):
    query = query[query.obs["family"] != "Mono"].copy()
    counts = query.X.toarray()
    counts[:, 400:403] = 5 + counts[:, 400:403]  # both lineages have these
    query.X, shared = counts, ["GENE400", "GENE401", "GENE402"]
    found = labels(query, {"T": [*shared, "GENE360-", "GENE361-"], "B": [*shared, "GENE300-", "GENE301-"]})
    assert (found == query.obs["family"].astype(str)).mean() > 0.98


def test_a_saved_model_repeats_the_labels_and_train_needs_the_query(query, tmp_path):
    lists = {name: LISTS[name] for name in ("T", "B")}
    ct.annotate(query, lists, progress=False, return_model=True).save(tmp_path / "model")
    expected = query.obs["celltransfer"].astype(str)
    assert labels(query, ct.load(tmp_path / "model")).equals(expected)
    assert labels(query, ct.train(lists, genes=query, progress=False)).equals(expected)
    with pytest.raises(ct.InputError, match="genes=query"):
        ct.train(lists)


def test_a_stored_model_of_marker_lists_still_judges_by_them(query):
    model = ct.load(Path(__file__).with_name("format_4") / "markers.model")
    assert model.lead.marker_lists.signs.shape == (2, 6)
    assert (labels(query, model) == query.obs["family"].astype(str).replace("Mono", "Unknown")).mean() > 0.98


def test_lists_take_a_hierarchy_and_stand_beside_another_reference(query):
    ct.annotate(query, LISTS, hierarchy={"lymphocyte": ["T", "B"]}, progress=False)
    assert set(query.obs["celltransfer_level_1"]) - {"Unknown"} == {"lymphocyte", "Mono"}
    found = labels(query, [simulate_lineages(seed=1), LISTS], label_key="family", key_added="celltransfer")
    assert (found == query.obs["family"]).mean() > 0.98


@pytest.mark.parametrize("side", [0, 1], ids=["human", "mouse"])
def test_textbook_markers_label_the_pancreas_of_either_species(side):
    query = ct.datasets.demo()[side]
    ct.annotate(query, PANCREAS, progress=False)
    scores = ct.evaluate(query[query.obs["cell_type"].isin(PANCREAS)], "cell_type").loc["overall"]
    assert scores["raw"] > 0.96 and scores["rejected"] < 0.08


def test_one_expressed_gene_among_missing_ones_does_not_name_another_tissue(shared):
    blood = ad.read_h5ad(shared / "data" / "pbmc_5prime.h5ad")
    brain = {"oligodendrocyte": ["MBP", "PLP1", "MOG", "MOBP"], "neuron": ["SNAP25", "SYT1", "RBFOX3", "SLC17A7"]}
    assert (labels(blood, brain) == "Unknown").mean() > 0.9
