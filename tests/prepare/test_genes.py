import json

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct
from celltransfer_nb.prepare.genes import names as genes_module
from celltransfer_nb.prepare.genes.names import read_genes
from celltransfer_nb.prepare.genes.space import GeneSpace
from celltransfer_nb.prepare.matrix.expression import select_expression
from celltransfer_nb.prepare.pairing import prepare, prepare_query, prepare_reference
from tests.prepare.forms import annotated, assert_same, clean, human_genes, prepared, remade, sides, with_features

on_each_side = pytest.mark.parametrize("side", ["reference", "query"])


def named(spell):
    return lambda cells: remade(cells, var=[spell(name) for name in cells.var_names])


def id_of(name):
    return human_genes()[name]


def numbered(column):
    return lambda cells: remade(cells, var=pd.DataFrame({column: cells.var_names}).rename(index=str))


def halved(cells):
    """The first genes twice, each copy with part of the counts."""
    values = cells.X[:, :5].toarray()
    cells.X = cells.X.multiply(np.r_[[0.25] * 5, np.ones(cells.n_vars - 5)]).tocsr()
    return with_features(cells, list(cells.var_names[:5]), 0.75 * values, first=True)


FORMS = {
    "another order": lambda c: c[:, ::-1].copy(),
    "extra genes": lambda c: with_features(c, ["EXTRA1", "EXTRA2"], 700, first=True),
    "stray spaces": named(" {}\xa0".format),
    "quotes": named('"{}"'.format),
    "lower case": named(str.lower),
    "title case": named(str.capitalize),
    "a twin in another case": lambda c: with_features(c, [c.var_names[0].capitalize()], 700, first=True),
    "a suffix that is no version": lambda c: with_features(c, [f"{c.var_names[0]}.1"], 700, first=True),
    "a genome in front": named("GRCh38_{}".format),
    "a genome with its release": named("GRCh38-2020-A_{}".format),
    "a genome with its version": named("GRCh38-3.0.0_premrna___{}".format),
    "a genome, as Seurat writes it": named("GRCh38-2024-A-{}".format),
    "a genome, as R writes it": named("GRCh38.2020.A_{}".format),
    "a chromosome behind": named("{}__chr7".format),
    "ids": named(id_of),
    "ids with versions": named(lambda name: f"{id_of(name)}.12"),
    "id and symbol": named(lambda name: f"{id_of(name)}.3|{name}"),
    "symbol and id": named(lambda name: f"{name} ({id_of(name)})"),
    "feature_name": lambda c: remade(
        c, var=pd.DataFrame({"feature_name": pd.Categorical(c.var_names)}, human_genes().values)
    ),
    "another kind of id": lambda c: remade(c, var=pd.DataFrame({"Symbol": c.var_names}).rename(index="id{}".format)),
    "gene_ids": lambda c: remade(c, var=pd.DataFrame({"gene_ids": human_genes().values}).rename(index=str)),
    "_index": numbered("_index"),
    "features": numbered("features"),
    "any column": numbered("V1"),
    "bytes": lambda c: remade(c, var=pd.DataFrame({"name": [name.encode() for name in c.var_names]}).rename(index=str)),
    "duplicates": halved,
    "nameless": lambda c: with_features(c, ["", "nan"], 700),
}


@on_each_side
@pytest.mark.parametrize("name", FORMS)
def test_gene_names_in_any_form_give_the_same_values(side, name):
    assert_same(*sides(side, FORMS[name]))


@pytest.mark.parametrize("prefix", ["ENSDARG", "ENSG"])
def test_ids_match_through_a_column_whatever_the_table_says(prefix):
    ids = [*human_genes().values[19::-1], *(f"{prefix}{number:011}" for number in range(220))]
    reference, query = clean("reference"), remade(clean("query"), var=[f"{name}.2" for name in ids])
    reference.var["gene_ids"] = ids
    assert "by Ensembl id" in assert_same(reference, query)


def test_ids_of_another_kind_match_through_a_column():
    ids = [f"FBgn{number:07}" for number in range(len(human_genes()))]
    reference = clean("reference")
    reference.var["gene_ids"] = ids
    assert_same(reference, remade(clean("query"), var=ids))


def test_a_renamed_gene_is_found_by_its_id():
    query = clean("query")
    query.var = pd.DataFrame({"gene_ids": human_genes().values}, index=["OLDNAME", *query.var_names[1:]])
    assert "1 by another name" in assert_same(clean("reference"), query)


def test_ids_that_contradict_the_names_are_not_believed():
    reference, query = clean("reference"), clean("query")
    reference.var["gene_ids"] = human_genes().values
    query.var = pd.DataFrame({"gene_ids": human_genes().values}, index=["OTHER", *query.var_names[:0:-1]])
    assert prepared(reference, query)[1].shape[1] == query.n_vars - 1


def test_names_that_r_rewrote_match():
    reference, query = with_features(clean("reference"), ["HLA-DRA"], 3), with_features(clean("query"), ["HLA.DRA"], 3)
    assert prepared(reference, query)[0].shape[1] == reference.n_vars


def test_row_numbers_on_both_sides_are_not_taken_for_genes():
    reference, query = (remade(c, var=[str(n) for n in range(c.n_vars)]) for c in map(clean, ("reference", "query")))
    with pytest.raises(ct.InputError, match="numbers for names"):
        prepared(reference, query)


def test_dates_are_left_out_and_counted_even_when_both_sides_have_them():
    dates = ["1-Mar", "02-Sep", "Sep-15", "2021-03-01 00:00:00", "9/2/2021", "X1.Dec", "44256"]
    report = assert_same(*(with_features(clean(side), dates, 500) for side in ("reference", "query")))
    assert report.count("Left out 7 names that a spreadsheet made into dates") == 2


@on_each_side
def test_the_rule_for_duplicates_is_stated(side):
    assert "5 gene names occur more than once, and their values were summed" in prepared(*sides(side, halved))[2]


def as_mouse(cells, spell=str.capitalize):
    cells = with_features(cells, ["Ins1", "Ins2", "Lyz2", "Trp53", "H2-Ab1"], [10, 30, 5, 6, 7])
    return named(spell)(cells)


def as_human(cells):
    return with_features(cells, ["INS", "LYZ", "TP53", "HLA-DQB1"], [40, 5, 6, 7])


@pytest.mark.parametrize("spell", [str.capitalize, str.upper])
@pytest.mark.parametrize("mouse_is_reference", [False, True])
def test_mouse_and_human_meet_through_orthologues_with_insulin_summed(mouse_is_reference, spell):
    pair = [as_human(clean("query")), as_mouse(clean("query"), spell)]
    first, second, report = prepared(*(pair[::-1] if mouse_is_reference else pair))
    assert first.shape[1] == pair[0].n_vars and "orthologues" in report
    np.testing.assert_allclose(first, second, atol=1e-5)


def both_species(human, mouse):
    human, mouse = named("GRCh38-2020-A_{}".format)(human), named("mm10-2020-A___{}".format)(mouse)
    return ad.concat([human, mouse], join="outer", index_unique="/")


@on_each_side
@pytest.mark.parametrize("other", [as_human, as_mouse])
def test_human_and_mouse_cells_in_one_file_are_each_read_from_their_own_genes(side, other):
    pair = [both_species(as_human(cells := clean("query")), as_mouse(cells)), other(cells)]
    step = 1 if side == "reference" else -1
    *values, report = prepared(*pair[::step])
    mixed, plain = values[::step]
    np.testing.assert_allclose(mixed, np.vstack([plain, plain]), atol=1e-5)
    assert "human with mouse" in report


def test_a_model_labels_both_species_in_one_file():
    model = ct.train(as_human(clean("reference")), label_key="cell_type", method="linear", progress=False)
    obs = annotated(both_species(as_human(clean("query")), as_mouse(clean("query"))), model).obs
    assert (obs["celltransfer"].to_numpy(str) == obs["cell_type"].to_numpy(str)).mean() > 0.9


def test_two_files_of_both_species_keep_the_species_apart():
    both = both_species(as_human(clean("query")), as_mouse(clean("query")))
    first, second, _ = prepared(both, both)
    assert first.shape[1] == len({name.split("_")[-1] for name in both.var_names})
    np.testing.assert_array_equal(first, second)


def test_a_mouse_model_shares_human_insulin_between_its_two_genes():
    space = prepare_reference(select_expression(as_mouse(clean("reference")), "reference"))[0].space
    cells, _ = prepare_query(select_expression(as_human(clean("query")), "query"), space)
    values = pd.DataFrame(np.expm1(cells.read(slice(None)).toarray()), columns=space.names)
    assert cells.present.all()
    np.testing.assert_allclose(values[["Ins1", "Ins2"]].div(values["Lyz2"], axis=0), 20 / 5, rtol=1e-4)


def test_a_summed_column_has_the_name_that_people_know():
    mouse = with_features(as_mouse(clean("reference")), ["9530003J23Rik"], 1)
    cells, _, _ = prepare(select_expression(mouse, "reference"), select_expression(as_human(clean("query")), "query"))
    assert "Lyz2" in cells.space.names and "9530003J23Rik" in cells.space.members.names


def test_a_saved_space_maps_both_species_as_before():
    mouse, human = (select_expression(form(clean("query")), "query") for form in (as_mouse, as_human))
    first, second, _ = prepare(mouse, human)
    space = GeneSpace.from_json(json.loads(json.dumps(first.space.to_json())))
    for cells in (first, second):
        again = prepare_query(cells.expression, space)[0]
        np.testing.assert_allclose(again.read(slice(None)).toarray(), cells.read(slice(None)).toarray(), atol=1e-5)
    with pytest.raises(ValueError, match="do not agree"):
        GeneSpace.from_json(space.to_json() | {"slots": [0, 10**9]})


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
def test_the_species_shows_in_a_few_hundred_names(spell):
    for cells, species in zip(ct.datasets.demo(), ("human", "mouse"), strict=True):
        for seed in range(5):
            names = cells.var.sample(300, random_state=seed).rename(index=spell)
            assert read_genes(names, "query")[0].species == species


def test_too_few_shared_genes_are_refused_with_names_from_both_sides():
    query = clean("query")
    query.var_names = [*query.var_names[:9], *(f"probe{number}" for number in range(query.n_vars - 9))]
    with pytest.raises(ct.InputError, match=r"9 of the reference's 240 genes.*names like '[A-Z].*query has 'probe"):
        annotated(query, clean("reference"))


def test_a_small_panel_works_when_both_sides_have_it_and_warns_when_one_does():
    reference, query = clean("reference"), clean("query")
    assert prepared(reference[:, :30], query[:, :30])[0].shape[1] == 30
    with pytest.warns(ct.InputWarning, match="Only 80 of"):
        annotated(query[:, :80].copy(), reference)


def test_a_type_that_loses_its_markers_is_named():
    notes = ct.check(clean("query")[:, 20:].copy(), clean("reference"), label_key="cell_type")
    assert notes.query("level == 'warning'")["message"].str.contains("alpha").any()


@pytest.mark.filterwarnings("ignore::celltransfer_nb.errors.InputWarning")
@pytest.mark.parametrize("step", [2, 3])
def test_a_model_on_a_query_that_lacks_genes_does_as_well_as_retraining_or_says_to_retrain(step):
    model = ct.train(clean("reference"), label_key="cell_type", method="linear", progress=False)
    query = clean("query")[:, ::step].copy()

    def accuracy(source):
        return (annotated(query.copy(), source).obs["celltransfer_best"] == query.obs["cell_type"].astype(str)).mean()

    retrained = accuracy(clean("reference"))
    try:
        assert accuracy(model) >= retrained - 0.02
    except ct.InputError as error:
        assert "train" in str(error).lower()


def test_training_can_be_held_to_a_list_of_genes():
    reference = select_expression(clean("reference"), "reference")
    assert set(prepare_reference(reference, human_genes().values[:60])[0].space.names) == set(human_genes().index[:60])
    with pytest.raises(ct.InputError, match="Only 0 of the listed genes"):
        prepare_reference(reference, ["x", "y"])


def test_the_limit_on_features(monkeypatch):
    monkeypatch.setattr(genes_module, "MAX_FEATURES", 100)
    with pytest.raises(ct.InputError, match="240 features; the limit is 100"):
        select_expression(clean("query"), "query")
