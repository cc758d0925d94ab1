"""Textbook markers tell when a group's nearest type is of another lineage."""

import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.methods.rejection.comparison import Patches
from celltransfer_nb.methods.rejection.markers import Levels
from celltransfer_nb.methods.rejection.other_lineage import LineageScores
from celltransfer_nb.prepare.genes.lineage_markers import LINEAGE_MARKERS, LINEAGES, marked_lineages
from celltransfer_nb.prepare.genes.names import read_genes
from celltransfer_nb.prepare.genes.space import GeneSpace
from celltransfer_nb.transfer import by_sample

MARKED = torch.arange(3).repeat_interleave(4)
FIRST, SECOND, THIRD = (20.0 * (code == MARKED) for code in range(3))
profiles = st.lists(st.sampled_from([0.0, 0.1, 1.0, 10.0, 200.0]), min_size=12, max_size=12).map(torch.tensor)


def scores(types, patches, marked=MARKED):
    """Every patch is guessed to be the first type."""
    types, patches = torch.stack(types), torch.stack(patches)
    guesses = torch.zeros(len(patches), dtype=torch.long)
    patches = Patches(patches, 0 * patches, torch.full((len(patches),), 25), guesses)
    return LineageScores.of(Levels(types, 0 * types, types, types), patches, marked, 15_000)


def test_only_a_patch_that_swapped_its_lineage_is_novel():
    found = scores([FIRST], [FIRST, SECOND, FIRST + 5 * SECOND, 0 * FIRST, THIRD])
    assert (found.dissimilarity() > 1).tolist() == [False, True, False, False, True]
    assert found.strongest[[1, 4]].tolist() == [1, 2]


@given(profiles, profiles, st.floats(0.01, 100))
def test_neither_ambient_rna_nor_depth_makes_another_lineage(own, ambient, factor):
    assert (scores([own], [own + ambient, factor * own]).dissimilarity() < 1).all()


def test_a_parent_of_several_lineages_can_hold_one_more():
    found = scores([FIRST, 2 * FIRST, SECOND], [THIRD])
    assert found.merged(torch.tensor([0, 0, 1])).dissimilarity() > 1
    assert found.merged(torch.tensor([0, 1, 0])).dissimilarity() < 1


def with_unmatched(types, cell, may_read=True):
    """A patch of such cells is guessed as the first type, on genes that lack the third lineage's markers."""

    def read(rows):
        assert may_read
        values = sparse.csr_array(cell.log1p().repeat(len(rows), 1).numpy())
        values.resize(len(rows), 15_000)
        return values, F.pad(torch.where(MARKED == 2, 2, -1), (0, 15_000 - 12), value=-1)

    matched = scores([own[:8] for own in types], [cell[:8]], MARKED[:8])
    return matched.with_unmatched(read, torch.zeros(3, dtype=torch.long))


def test_a_lineage_is_found_by_markers_that_the_reference_does_not_list():
    found = with_unmatched([FIRST, SECOND], THIRD)
    assert found.dissimilarity() > 1
    assert found.strongest == 2


def test_a_types_ambient_rna_is_not_taken_for_its_lineage():
    """The first type may well be of the third lineage, which the matched genes cannot show."""
    assert with_unmatched([THIRD + FIRST / 30, FIRST], THIRD).dissimilarity() < 1


def test_a_patch_that_has_its_types_lineage_is_not_read_again():
    assert with_unmatched([FIRST], FIRST + THIRD, may_read=False).dissimilarity() < 1


@pytest.mark.parametrize("n_samples", [1, 2])
def test_a_reference_of_blood_names_no_islet_cells(downloaded, n_samples, monkeypatch):
    """It lists no endocrine marker."""
    monkeypatch.setattr(by_sample, "SMALL_SAMPLE", 100)
    mouse = ct.datasets.demo()[1]
    samples = {f"s{number}": mouse[number::n_samples].copy() for number in range(n_samples)}
    obs = ct.annotate(samples, "mouse-blood", progress=False).obs
    is_unknown = obs["celltransfer"] == "Unknown"
    assert is_unknown[obs["cell_type"] == "beta"].mean() > 0.9
    assert is_unknown[obs["cell_type"] == "macrophage"].mean() < 0.3


def test_every_lineage_is_scored():
    assert scores([FIRST], [FIRST]).seen_low.shape[1] == len(LINEAGES)


def test_genes_with_no_textbook_marker_say_nothing():
    assert scores([FIRST[:0]], [SECOND[:0]], MARKED[:0]).dissimilarity() < 1


@pytest.mark.parametrize(
    "names",
    [["CD79A", "LYZ", "ACTB"], ["Cd79a", "Lyz2", "Actb"], ["ENSG00000105369", "ENSG00000090382", "ENSG00000075624"]],
)
def test_markers_are_found_under_any_spelling(names):
    space = GeneSpace.of(read_genes(pd.DataFrame(index=names), "reference")[0], scaled=False)
    found = sorted(LINEAGES[code] for code in marked_lineages(space) if code >= 0)
    assert found == ["B or plasma cells", "myeloid cells"]


def test_no_gene_marks_two_lineages():
    genes = " ".join(LINEAGE_MARKERS.values()).split()
    assert len(genes) == len(set(genes))
