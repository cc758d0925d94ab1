"""Several references at once."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import celltransfer_nb as ct
from celltransfer_nb.methods.adaptation.voting import Ballot, vote
from celltransfer_nb.methods.registry import METHODS
from tests.methods.outcomes import accuracy, label, of_type
from tests.simulate import SUBTYPES, simulate_lineages

MADE_UP = {name: f"kind {letter}" for name, letter in zip(SUBTYPES, "uvwxyz", strict=True)}


def named(cells, names):
    cells = cells.copy()
    cells.obs["cell_type"] = cells.obs["cell_type"].astype(str).map(lambda name: names.get(name, name))
    return cells


def without(cells, *types):
    return cells[~cells.obs["cell_type"].isin(types)].copy()


@pytest.fixture(scope="module")
def first():
    return simulate_lineages(seed=1)


@pytest.fixture(scope="module")
def second():
    return simulate_lineages(batch=0.4, depth=1500, seed=3)


@pytest.fixture(scope="module")
def cells():
    return simulate_lineages(batch=0.2, seed=2)


@pytest.mark.parametrize("method", METHODS)
def test_each_reference_brings_its_own_types_and_genes_also_in_a_saved_model(first, second, cells, method, tmp_path):
    references = {"one": without(first, "B")[:, :500], "two": without(second, "CD14 Mono", "CD16 Mono")}
    query, model = label(cells, references, method=method, return_model=True)
    assert accuracy(query, "celltransfer") > 0.95
    support = query.obs.groupby("cell_type", observed=True)["celltransfer_support"].agg(lambda names: names.mode()[0])
    assert support[["B", "CD14 Mono", "CD4 T"]].tolist() == ["two", "one", "one + two"]
    model.save(tmp_path / "model")
    again = label(cells, ct.load(tmp_path / "model"))
    np.testing.assert_allclose(again.obsm["celltransfer_proba"], query.obsm["celltransfer_proba"], atol=1e-5)
    assert set(ct.markers(query, model)["type"]) == set(SUBTYPES)


def test_a_type_that_no_reference_has_is_novel(first, second, cells):
    query = label(cells, [without(first, "B"), without(second, "B")])
    assert (of_type(query, "B").obs["celltransfer_reason"] == "unlike the reference").mean() > 0.95
    assert of_type(query, "B").obs["celltransfer_support"].isna().mean() > 0.95


def test_profiles_join_cells(first, second, cells):
    sums = second.to_df().groupby(second.obs["cell_type"], observed=True).sum()
    profiles = ad.AnnData(sums.to_numpy(), obs=pd.DataFrame({"kind": sums.index}).rename(index=str), var=second.var)
    assert (
        accuracy(label(cells, [without(first, "B"), profiles], label_key=["cell_type", "kind"]), "celltransfer") > 0.95
    )


@pytest.mark.filterwarnings("ignore::celltransfer_nb.InputWarning")
@pytest.mark.parametrize(
    ("coarse", "options", "by"),
    [
        ("T cells", {}, "ontology"),
        ("mine", {"hierarchy": {"mine": SUBTYPES[:3]}}, "hierarchy"),
        ("mine", {}, "expression"),
    ],
)
def test_a_coarse_type_is_the_parent_of_another_reference_s_fine_ones(first, second, cells, coarse, options, by):
    query = label(cells, [named(second, dict.fromkeys(SUBTYPES[:3], coarse)), first], **options)
    assert sorted(query.uns["celltransfer"]["types"]) == sorted(SUBTYPES)
    assert accuracy(query, "celltransfer") > 0.95
    t_cells = of_type(query, *SUBTYPES[:3]).obs
    assert (t_cells["celltransfer_level_1"] == coarse).mean() > 0.98
    assert (t_cells["celltransfer_support"] == "reference 1 + reference 2").mean() > 0.95
    matches = query.uns["celltransfer"]["matches"].set_index("type")
    assert matches.loc["CD8 T", ["parent", "by"]].tolist() == [coarse, by]


def test_a_coarse_type_with_one_named_part_keeps_the_rest(first, second, cells):
    coarse = named(second, dict.fromkeys(["CD14 Mono", "CD16 Mono"], "monocyte"))
    query = label(cells, [coarse, without(first, "CD14 Mono")])
    assert (of_type(query, "CD14 Mono").obs["celltransfer"] == "monocyte").mean() > 0.9
    assert accuracy(of_type(query, "CD16 Mono"), "celltransfer") > 0.9


def test_names_are_joined_by_spelling_ontology_and_label_map(first, second):
    other = named(second, {"CD4 T": "t_cd4", "Treg": "regulatory T cell", "B": "mine"})
    table = ct.match_types([first, other], label_key="cell_type", label_map={"mine": "B"}).set_index("type")
    assert table.loc[["t_cd4", "regulatory T cell", "mine"], ["name", "by"]].to_numpy().tolist() == [
        ["CD4 T", "spelling"],
        ["Treg", "ontology"],
        ["B", "label_map"],
    ]


def test_other_names_are_matched_by_expression_and_can_be_accepted_or_edited(first, second, cells):
    references = [without(first, "B"), named(without(second, "Treg"), MADE_UP)]
    table = ct.match_types(references, label_key="cell_type")
    proposed = table[table["by"] == "expression"]
    assert dict(zip(proposed["name"], proposed["type"], strict=True)) == {
        name: MADE_UP[name] for name in SUBTYPES if name not in ("B", "Treg")
    }
    assert "kind u (" in str(ct.pl.matches(table).to_dict())
    with pytest.warns(ct.InputWarning, match="'kind u' of reference 2 as 'CD4 T'"):
        default = label(cells, references)
    accepted = label(cells, references, label_map=table)  # with no warning
    assert accepted.obs["celltransfer"].equals(default.obs["celltransfer"])
    table.loc[table["type"] == "kind u", "name"] = "kind u"
    assert "kind u" in label(cells, references, label_map=table).uns["celltransfer"]["types"]


def test_cluster_numbers_of_two_studies_are_not_taken_for_one_name(first, second):
    numbers = [dict(zip(SUBTYPES, order, strict=True)) for order in ("012345", "543210")]
    table = ct.match_types([named(first, numbers[0]), named(second, numbers[1])], label_key="cell_type")
    names = table.set_index(["reference", "type"])["name"]
    assert all(names["reference 1", numbers[0][name]] == names["reference 2", numbers[1][name]] for name in SUBTYPES)


def test_support_follows_a_correction_and_everything_opens_from_a_file(first, second, cells, tmp_path):
    references = {"one": without(first, "B"), "two": second}
    ct.write(label(cells, references), tmp_path / "query.h5ad")
    query = ct.read(tmp_path / "query.h5ad")
    ct.relabel(query, [0], "mine")
    assert pd.isna(query.obs["celltransfer_support"].iloc[0])
    explorer = ct.explore(query, reference=references)
    explorer.tabs.switch.value = "References"
    explorer.color_by("celltransfer_support")
    assert "one + two" in {entry["name"] for entry in explorer.map.scatter.legend["entries"]}
    explorer.close()
    assert "one + two" in ct.report(query, tmp_path / "page.html").read_text()
    assert "celltransfer_from_one" not in label(query, first).obs


def test_an_error_names_its_reference(first, second, cells):
    second = second.copy()
    del second.obs["cell_type"]
    with pytest.raises(ct.InputError, match=r"^reference 2: .*no column 'cell_type'"):
        ct.check(cells, [first, second], label_key="cell_type")
    with pytest.raises(ct.InputError, match="settled in training"):
        label(cells, ct.train(first, label_key="cell_type", progress=False), hierarchy="ontology")


def test_a_slip_in_label_map_is_named(first, second, cells):
    references = [first, named(second, {"B": "mine"})]
    report = ct.check(cells, references, label_key="cell_type", label_map={"mine": "B", "Trge": "T"})
    assert report.query("level == 'warning'")["message"].tolist() == [
        "label_map renames 'Trge', but no reference has such a name."
    ]


def test_a_list_of_one_is_that_reference(first, cells):
    assert label(cells, [first]).obs.equals(label(cells, first).obs)


@given(st.integers(0, 10_000), st.integers(2, 4))
def test_a_vote_is_a_probability_whatever_the_order_and_agreement_changes_nothing(seed, n_ballots):
    generator = torch.Generator().manual_seed(seed)
    shapes = [
        torch.eye(4),
        torch.eye(4)[:3],
        torch.tensor([[1.0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]),
        torch.eye(4)[2:],
    ]
    ballots = [
        Ballot(
            (4 * torch.randn(9, len(covers), generator=generator)).softmax(1),
            torch.rand(9, generator=generator),
            covers,
            0.5,
        )
        for covers in shapes[:n_ballots]
    ]
    torch.testing.assert_close(vote(ballots).sum(1), torch.ones(9))
    torch.testing.assert_close(vote(ballots), vote(ballots[::-1]))
    torch.testing.assert_close(vote([ballots[0]] * 3), ballots[0].proba)
