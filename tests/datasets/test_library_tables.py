import pandas as pd
import pytest

from celltransfer_nb.datasets import ontology
from celltransfer_nb.datasets.bundled import DATA
from celltransfer_nb.prepare.missing import is_junk, is_unlabelled
from celltransfer_nb.prepare.types.spelling import gist

LEVELS = ["cell_type", "subset", "lineage", "cell_class"]


@pytest.fixture(scope="module")
def library():
    return pd.read_csv(DATA / "library.csv", keep_default_na=False)


@pytest.fixture(scope="module")
def types():
    return pd.read_csv(DATA / "library_types.csv", keep_default_na=False)


def test_references_have_plain_names_of_their_own(library, types):
    assert library["name"].is_unique
    assert library["name"].str.fullmatch(r"(human|mouse)(-[a-z]+)+").all()
    assert not library["name"].isin(["human-blood", "human-pancreas", "mouse-pancreas"]).any()
    assert (library != "").all(axis=None)
    for row in library.itertuples():
        species, second, *_ = row.name.split("-")
        assert (row.species, row.stage) == (species, second if second in ("fetal", "neonatal") else "adult")
    assert types["reference"].unique().tolist() == library["name"].tolist()


def test_types_are_unique_and_count_as_labels(types):
    assert not types.assign(gist=types["cell_type"].map(gist)).duplicated(["reference", "gist"]).any()
    assert (types[["cell_type", "lineage", "cell_class"]] != "").all(axis=None)
    names = set(types[LEVELS].to_numpy().ravel()) - {""}
    assert [name for name in names if is_junk(name) or is_unlabelled(name)] == []


def test_the_levels_nest_and_no_type_is_a_parent(types):
    for reference, table in types.groupby("reference"):
        parents = {}
        for row in table[LEVELS].to_numpy():
            line = list(dict.fromkeys(name for name in row if name))
            for child, parent in zip(line, [*line[1:], None], strict=True):
                assert parents.setdefault(child, parent) == parent, (reference, child)
        assert not set(table["cell_type"]) & set(parents.values()), reference


def test_a_subset_joins_some_types_of_a_lineage(types):
    in_subset = types.groupby(["reference", "subset"])["id"].transform("size")
    in_lineage = types.groupby(["reference", "lineage"])["id"].transform("size")
    assert ((types["subset"] == "") | ((in_subset > 1) & (in_subset < in_lineage))).all()


def test_ids_are_in_the_ontology(types):
    assert set(types["id"]) - {""} <= set(pd.read_csv(DATA / "ontology.csv.gz")["id"])


def test_common_lineages_have_the_term_above_their_types(types):
    lineages = ["T cell", "NK cell", "monocyte", "macrophage", "haematopoietic progenitor", "erythroid cell", "neuron"]
    ids = ontology.match_names(lineages).ids
    for row in types[types["lineage"].isin(lineages)].itertuples():
        assert ids[row.lineage] in {row.id, *ontology.ancestors(row.id)}, (row.reference, row.cell_type)


def test_files_and_labels_are_as_published(library, types, shared):
    files, labels = (pd.read_csv(shared / "references" / f"{name}.csv") for name in ("files", "types"))
    columns = ["path", "bytes", "sha256"]
    pd.testing.assert_frame_equal(library[columns], files[columns])
    assert types["reference"].map(library.set_index("name")["path"]).tolist() == labels["path"].tolist()
    assert types["published_label"].tolist() == labels["type"].tolist()
