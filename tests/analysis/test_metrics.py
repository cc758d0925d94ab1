import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import celltransfer_nb as ct
from celltransfer_nb.analysis.metrics import Truth, overall, rejection_curve
from celltransfer_nb.results.fields import Fields
from tests.widgets.queries import doubtful_query


@pytest.fixture(scope="module")
def scored():
    return doubtful_query()[0]


@pytest.fixture
def query(scored):
    return scored.copy()


def score(truth, best, rejected):
    actual, guessed = (np.array(["abcde".index(name) for name in names]) for names in (truth, best))
    return overall(Truth(list("abcde"), actual, np.arange(5), guessed).tally(np.array(rejected)))


def test_the_figures_of_five_cells():
    figures = score(list("aabbc"), list("abbbd"), [False, True, False, False, False])
    assert figures == pytest.approx(
        {"raw": 0.6, "rejected": 0.2, "effective": 0.75, "weighted_f1": 44 / 75, "mean_f1": 22 / 45, "median_f1": 2 / 3}
    )


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abce")), min_size=1, max_size=40))
def test_f1_agrees_with_scikit_learn(pairs):
    truth, best = zip(*pairs, strict=True)
    figures = score(truth, best, np.ones(len(pairs), bool))
    for name, average in [("weighted_f1", "weighted"), ("mean_f1", "macro")]:
        assert figures[name] == pytest.approx(f1_score(truth, best, labels=sorted(set(truth)), average=average))
    assert np.isnan(figures["effective"])


def test_evaluate_scores_the_labels_before_any_correction(query):
    truth, labels, best = (query.obs[name].astype(str) for name in ("cell_type", "celltransfer", "celltransfer_best"))
    ct.relabel(query, truth == "hidden", "hidden")
    table = ct.evaluate(query, "cell_type")
    kept = labels != "Unknown"
    wanted = [(best == truth).mean(), 1 - kept.mean(), (best == truth)[kept].mean()]
    assert table.loc["overall", ["raw", "rejected", "effective"]].tolist() == pytest.approx(wanted)
    assert table.loc["beta", "raw"] == pytest.approx((best[truth == "beta"] == "beta").mean())
    assert table.loc["hidden", ["n_cells", "raw"]].tolist() == [(truth == "hidden").sum(), 0]


@pytest.mark.parametrize("blank", [None, " ", "nan", "NA"])
def test_cells_without_a_truth_are_left_out(query, blank):
    query.obs["truth"] = query.obs["cell_type"].astype(object).mask(np.arange(600) < 100, blank)
    pd.testing.assert_frame_equal(ct.evaluate(query, "truth"), ct.evaluate(query[100:], "cell_type"), check_like=True)


@pytest.mark.parametrize("names", [[1, 2, 3, 4, 5], ["beta", "alpha", "PP", "duct", "new"]])
def test_label_map_renames_the_truth(query, names):
    query.obs["truth"] = query.obs["cell_type"].cat.rename_categories(names)
    label_map = dict(zip(names, query.obs["cell_type"].cat.categories, strict=True))
    pd.testing.assert_frame_equal(ct.evaluate(query, "truth", label_map=label_map), ct.evaluate(query, "cell_type"))


def test_label_map_merges_the_reference_s_types(query):
    query.obs["truth"] = query.obs["cell_type"].astype(str).replace({"alpha": "islet", "beta": "islet"})
    table = ct.evaluate(query, "truth", label_map={"alpha": "islet", "beta": "islet"})
    guesses = query.obs["celltransfer_best"][query.obs["truth"] == "islet"]
    assert table.loc["islet", "raw"] == pytest.approx(guesses.isin(["alpha", "beta"]).mean())


@pytest.mark.parametrize(("column", "message"), [("donor", "no name in common.*label_map"), ("nope", "no column")])
def test_a_column_that_is_no_truth_is_refused(query, column, message):
    with pytest.raises(ct.InputError, match=message):
        ct.evaluate(query, column)


def test_the_curve_is_what_the_slider_gives(query):
    fields = Fields(query)
    curve = rejection_curve(fields, Truth.read(fields, "cell_type"))
    assert curve["rejected"].iloc[-1] > curve["rejected"].iloc[0]
    for point in curve[::6].itertuples():
        ct.set_threshold(query, point.outlier_fraction)
        figures = ct.evaluate(query, "cell_type").iloc[0]
        assert (point.rejected, point.effective) == pytest.approx((figures["rejected"], figures["effective"]))


@pytest.mark.parametrize("spellings", [("béta ", "béta"), ("béta", " be\u0301ta")])
def test_names_that_look_the_same_are_scored_as_one(pair, spellings):
    for side, name in zip(pair, spellings, strict=True):
        side.obs["cell_type"] = side.obs["cell_type"].cat.rename_categories({"beta": name})
    ct.annotate(pair[1], pair[0], label_key="cell_type", progress=False)
    assert ct.evaluate(pair[1], "cell_type").loc[spellings[0], "raw"] == 1


@pytest.mark.parametrize("word", ["Unknown", "unassigned", " Unlabelled", "NA"])
def test_a_truth_that_names_no_type_is_not_scored(annotated, word):
    annotated.obs["truth"] = annotated.obs["cell_type"].astype(str).mask(np.arange(300) < 100, word)
    assert ct.evaluate(annotated, "truth").equals(ct.evaluate(annotated[100:], "cell_type"))
    rows = ct.pl.confusion(annotated, "truth").data.groupby("group")["cells"].sum()
    assert rows.get(word, 0) == (0 if word == "NA" else 100)
