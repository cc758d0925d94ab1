import numpy as np
import pandas as pd
import pytest

import celltransfer_nb as ct


@pytest.fixture
def mislabelled(annotated):
    """Twelve beta cells that the study called alpha."""
    ct.set_threshold(annotated, 0, novelty=1)
    annotated.obs.iloc[np.flatnonzero(annotated.obs["cell_type"] == "beta")[:12], 0] = "alpha"
    return annotated


def ask(query, **options):
    return ct.mistaken_cells(query, "cell_type", **{"actual": "alpha", "called": "beta"} | options)


def test_a_true_finding_shows(mislabelled):
    finding = ask(mislabelled, higher=["GENE20", "GENE21"], lower=["GENE1"])
    assert finding.shown
    assert repr(finding).startswith("Shows")
    assert "Mean log expression, mistaken against right: GENE20 " in finding.evidence
    assert 10 <= len(finding.groups[0]) <= 12


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"lower": ["GENE20"]}, "GENE20 is significantly higher"),
        ({"higher": ["GENE20", "GENE500"]}, "but not significantly"),
        ({"higher": ["GENE20", "MAFA"]}, "MAFA is not among this query's genes"),
        ({"higher": ["GENE60"], "called": "ductal"}, "too small to test"),
        ({"higher": ["GENE20"], "rejected": True}, "too small to test"),
    ],
)
def test_anything_less_does_not_show_and_says_why(mislabelled, options, reason):
    finding = ask(mislabelled, **options)
    assert not finding.shown
    assert repr(finding).startswith("Does not show")
    assert reason in repr(finding)


def test_all_the_genes_must_be_markers_of_that_type():
    table = pd.DataFrame({"type": ["T", "T", "B"], "gene": ["CCL5", "NKG7", "CD79A"], "rank": [1, 2, 1]})
    assert ct.among_markers(table, "T", ["NKG7", "CCL5"]).shown
    assert not ct.among_markers(table, "T", ["NKG7", "CD79A"]).shown
