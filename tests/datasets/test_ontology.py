import pandas as pd

from celltransfer_nb.datasets import ontology
from celltransfer_nb.datasets.bundled import DATA
from celltransfer_nb.prepare.types.spelling import gist
from celltransfer_nb.prepare.types.tree import ancestry


def lines(*types, ids=None):
    parents, _ = ontology.with_lineages(list(types), {}, ontology.match_names(types).ids | (ids or {}))
    return {name: ancestry(name, parents)[1:] for name in types}


def test_our_tables_name_real_terms_and_no_alias_has_two_meanings():
    terms = pd.read_csv(DATA / "ontology.csv.gz", index_col="id")["term"]
    aliases, lineages = (pd.read_csv(DATA / f"ontology_{name}.csv") for name in ("aliases", "lineages"))
    for table in (aliases, lineages):
        assert terms[table["id"]].tolist() == table["term"].tolist()
    each = aliases.assign(alias=aliases["aliases"].str.split("|")).explode("alias")
    assert (
        each.groupby([each["alias"].map(gist).to_numpy(), each["tissue"].fillna("").to_numpy()])["id"].nunique().max()
        == 1
    )


def test_names_match_as_aliases_terms_and_synonyms():
    ids = ontology.match_names(["T cells CD4+", "Hepatocytes", "natural.killer.cell", "Muller cells", "my cluster"]).ids
    assert list(ids.values()) == ["CL:0000624", "CL:0000182", "CL:0000623", "CL:0000636"]


def test_alpha_is_pancreatic_only_in_a_pancreas():
    assert ontology.match_names(["alpha", "beta", "ductal"]).ids["alpha"] == "CL:0000171"
    assert ontology.match_names(["alpha", "amacrine cell"]) == ({"amacrine cell": "CL:0000561"}, ["alpha"])


def test_only_lineages_that_divide_the_types_become_parents():
    found = lines("CD4 T", "CD8 T", "B", "CD14 Mono", "mine")
    assert found["CD4 T"] == ["T cell", "lymphocyte"]
    assert (found["B"], found["CD14 Mono"], found["mine"]) == (["lymphocyte"], [], [])
    assert lines("CD4 T", "CD8 T") == {"CD4 T": [], "CD8 T": []}


def test_a_type_is_not_the_parent_of_one_beside_it():
    found = lines("CD14 Mono", "CD16 Mono", "DC", "pDC", "B")
    assert [found[name][0] for name in ("CD16 Mono", "DC", "pDC")] == ["monocyte", "dendritic cell", "dendritic cell"]


def test_dendritic_cells_are_myeloid_and_red_cells_are_not():
    ids = ontology.match_names(["myeloid", "DC", "Eryth"]).ids
    assert ontology.is_under(ids["DC"], ids["myeloid"]) and not ontology.is_under(ids["Eryth"], ids["myeloid"])


def test_a_delta_cell_is_no_neuron():
    assert lines("alpha", "beta", "delta", "neuron")["delta"] == ["pancreatic endocrine cell"]
    assert not ontology.is_under("CL:0000173", "CL:0000540")


def test_clusters_with_one_id_lie_under_its_term():
    ids = {"c1": "CL:0000540", "c2": "CL:0000540"}
    assert lines("c1", "c2", "B", ids=ids) == {"c1": ["neuron"], "c2": ["neuron"], "B": []}
