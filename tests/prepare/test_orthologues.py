"""Species other than human and mouse, from the bundled tables and from a user's own."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.datasets.bundled import DATA
from celltransfer_nb.prepare.genes.names import read_genes
from celltransfer_nb.prepare.genes.space import GeneSpace
from celltransfer_nb.prepare.genes.symbols import GENOMES, TABLES, ensembl, human_names
from celltransfer_nb.prepare.genes.translation import with_orthologues
from celltransfer_nb.prepare.matrix.expression import select_expression
from celltransfer_nb.prepare.pairing import prepare_reference
from tests.prepare.forms import annotated, assert_same, clean, clean_labels, logged, prepared, remade, with_features


def test_the_bundled_data_stays_under_12_megabytes():
    assert sum(path.stat().st_size for path in [*DATA.iterdir(), *TABLES.iterdir()]) < 12_000_000


@pytest.mark.parametrize(
    ("known", "genome"),
    [
        ("ENSG00000254647 INS", "human"),
        ("ENSMUSG00000000215 Ins2", "mouse"),
        ("ENSDARG00000052470 igfbp2a", "zebrafish"),
    ],
)
def test_ids_survive_being_stored_as_steps(known, genome):
    identifier, symbol = known.split()
    assert ensembl(genome)[identifier] == symbol


@pytest.mark.parametrize("genome", GENOMES)
def test_a_genome_is_told_by_its_ids(genome):
    genes, _ = read_genes(pd.DataFrame(index=ensembl(genome).index[::20]), "query")
    assert genes.species == GENOMES[genome].species


@pytest.mark.parametrize("spell", [str, str.upper])
@pytest.mark.parametrize("genome", ["human", "mouse", "pig", "rhesus", "zebrafish"])
def test_a_genome_is_told_by_its_symbols(genome, spell):
    genes, _ = read_genes(pd.DataFrame(index=ensembl(genome).map(spell).to_numpy()), "query")
    assert genes.species == GENOMES[genome].species


@pytest.mark.parametrize(
    ("genome", "own", "orthologue"),
    [("pig", "SLA-DQB1", "HLA-DQB1"), ("rhesus", "COX1", "MT-CO1"), ("cynomolgus", "LYZ", "LYZ")],
)
def test_a_mammals_ids_meet_human_symbols(genome, own, orthologue):
    ids = ensembl(genome).drop_duplicates().rename_axis("id").reset_index().set_index("symbol")["id"]
    human = clean("query")[:, clean("query").var_names.isin(ids.index)]
    other = remade(with_features(human, [own], 9), var=ids[[*human.var_names, own]].tolist())
    first, second, report = prepared(with_features(human, [orthologue], 9), other)
    assert first.shape[1] == other.n_vars > 150 and f"the query is {GENOMES[genome].species}" in report
    np.testing.assert_allclose(first, second, atol=1e-5)


def as_zebrafish(cells):
    """A gene with orthologues of other names has its counts shared out between them, as with gcga and gcgb."""
    pairs = pd.Series(human_names("zebrafish"))
    names = [pairs.index[pairs == name].str.lower().tolist() or [name.lower()] for name in cells.var_names]
    sizes = np.array([len(own) for own in names])
    return remade(cells, np.repeat(cells.X.toarray() / sizes, sizes, axis=1), np.concatenate(names))


@pytest.mark.parametrize("spell", [str, str.capitalize], ids=["human", "mouse"])
@pytest.mark.parametrize("step", [1, -1])
def test_zebrafish_meets_human_and_mouse_with_its_twin_genes_summed(step, spell):
    cells = with_features(clean("query"), ["GCG", "CD74"], [8, 30])
    fish = as_zebrafish(cells)
    assert {"gcga", "gcgb"} < set(fish.var_names)
    first, second, report = prepared(*[remade(cells, var=cells.var_names.map(spell)), fish][::step])
    assert first.shape[1] == cells.n_vars and "zebrafish" in report
    np.testing.assert_allclose(np.sort(first), np.sort(logged(cells)), atol=1e-4)
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_a_saved_zebrafish_model_labels_human_cells(tmp_path):
    model = ct.train(as_zebrafish(clean("reference")), label_key="cell_type", method="linear", progress=False)
    model.save(tmp_path / "fish.model")
    labels = annotated(clean("query"), ct.load(tmp_path / "fish.model")).obs["celltransfer_best"]
    assert (labels.to_numpy(str) == clean_labels()).mean() > 0.95


def test_a_zebrafish_space_that_was_saved_as_mouse_is_zebrafish():
    space = prepare_reference(select_expression(as_zebrafish(clean("reference")), "reference"))[0].space
    assert GeneSpace.from_json(space.to_json() | {"species": "mouse"}).species == "zebrafish"


def fly():
    """The clean query under other names, with one gene in two parts and one with no orthologue; and the table."""
    cells = clean("query")
    names = [f"CG{number}" for number in range(cells.n_vars)]
    table = pd.DataFrame({"fly": [*names, "twin", "CG1", "lone"], "human": [*cells.var_names, "", "SECOND", None]})
    table.loc[cells.n_vars, "human"] = cells.var_names[0]
    values = cells.X.toarray()
    values[:, 0] /= 2
    return with_features(remade(cells, sparse.csr_matrix(values), names), ["twin", "lone"], values[:, [0, 5]]), table


@pytest.mark.parametrize(
    "form", [lambda t: t, lambda t: t.iloc[:, ::-1], lambda t: t.groupby("fly")["human"].agg(list).to_dict()]
)
def test_a_users_table_gives_the_clean_values(form):
    cells, table = fly()
    before = cells.var_names.copy()
    assert_same(clean("reference"), with_orthologues(cells, form(table)))
    assert cells.var_names.equals(before)


def test_raw_and_layers_are_translated_too_and_a_file_on_disk_works(tmp_path):
    cells, table = fly()
    few = cells[:, :60].copy()
    few.layers["counts"], few.raw = few.X, cells
    few.write_h5ad(tmp_path / "fly.h5ad")
    for source in (few, ad.read_h5ad(tmp_path / "fly.h5ad", backed="r"), ct.read(tmp_path / "fly.h5ad", backed=True)):
        assert ".raw" in assert_same(clean("reference"), with_orthologues(source, table))


def test_a_table_of_ids_is_read_and_the_old_ids_do_not_linger():
    cells = clean("query")
    ids = [f"ENSRNOG{number:011}" for number in range(cells.n_vars)]
    rat = remade(cells, var=pd.DataFrame({"gene_ids": ids, "mean": 1.0}, [f"rat{one}" for one in range(len(ids))]))
    translated = with_orthologues(rat, pd.DataFrame({"rat": [f"{one}.3" for one in ids], "human": cells.var_names}))
    assert translated.var_names.equals(cells.var_names) and list(translated.var) == ["mean"]


def test_a_gene_with_several_orthologues_takes_that_of_its_own_name():
    cells = remade(clean("query")[:, :2], var=["Fcgr2a", "Ins1"])
    table = pd.DataFrame({"human": ["FCGR2C", "FCGR2A", "INS"], "rat": ["Fcgr2a", "Fcgr2a", "Ins1"]})
    assert with_orthologues(cells, table).var_names.tolist() == ["FCGR2A", "INS"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("table.csv", "read_csv"),
        (pd.DataFrame({"a": ["x"], "b": ["y"], "c": ["z"]}), "two columns.*'a', 'b', 'c'"),
        ({"x": "y"}, "none of these genes.*'x'"),
        ({}, "none of these genes"),
    ],
)
def test_a_table_that_cannot_serve_is_refused(table, words):
    with pytest.raises(ct.InputError, match=words):
        with_orthologues(clean("query"), table)
