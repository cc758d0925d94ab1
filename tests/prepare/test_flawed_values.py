"""Values that were spoilt after counting are mended exactly or refused, and sound ones are left alone."""

import anndata as ad
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.prepare.matrix.expression import select_expression
from celltransfer_nb.prepare.pairing import prepare_reference
from tests.prepare.forms import assert_same, clean, like_tpm, logged, per_total, prepared, remade, sides, with_features
from tests.simulate import simulate

on_each_side = pytest.mark.parametrize("side", ["reference", "query"])


def joined(first, second, at=40):
    return np.vstack([first[:at], second[at:]])


def counts(cells):
    return cells.X.toarray()


def renormalised(cells):
    return per_total(remade(cells, sparse.csr_matrix(logged(cells))))


MENDED = {
    "logged twice": (lambda c: np.log1p(logged(c)), "logged twice"),
    "logged twice, in two bases": (lambda c: np.log2(1 + logged(c, 1e6, 10)), "logged twice"),
    "counts and logs": (lambda c: joined(counts(c), logged(c)), "Some cells hold counts"),
    "base 2 and counts": (lambda c: joined(logged(c, 1e6, 2), counts(c)), "Some cells hold counts"),
    "logs over their largest": (lambda c: logged(c) / logged(c).max(), "log base"),
}


@on_each_side
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("name", MENDED)
def test_what_can_be_recovered_is(side, layout, name):
    values, words = MENDED[name]
    assert words in assert_same(*sides(side, lambda cells: remade(cells, layout(values(cells)))))


def test_a_second_log_shows_in_the_totals_of_values_that_never_were_whole():
    query = like_tpm(clean("query"))
    found = prepared(clean("reference"), remade(query, np.log1p(logged(query, 1e6, 2))))[1]
    np.testing.assert_allclose(found, prepared(clean("reference"), query)[1], atol=2e-3)


REFUSED = {
    "binary": (lambda c: np.sign(counts(c)), "binary"),
    "true and false": (lambda c: counts(c) > 0, "binary"),
    "binary, then normalised": (lambda c: logged(remade(c, c.X.sign())), "binary"),
    "rounded": (lambda c: logged(c).round(), "rounded"),
    "stored as integers": (lambda c: logged(c, 1e6, 2).astype(int), "rounded"),
    "min-max": (lambda c: logged(c) / logged(c).max(0), "min-max"),
    "min-max of counts": (lambda c: counts(c) / counts(c).max(0), "min-max"),
    "normalised after the log": (renormalised, "normalised again"),
    "the whole recipe twice": (lambda c: np.log1p(renormalised(c)), "logged a second time"),
    "CPM and logs": (lambda c: joined(per_total(c, 1e6), logged(c)), "different scales"),
    "two bases": (lambda c: joined(logged(c, base=2), logged(c)), "different scales"),
    "once and twice": (lambda c: joined(logged(c), np.log1p(logged(c))), "different scales"),
}


@on_each_side
@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_is_refused_with_its_cause(side, name):
    values, words = REFUSED[name]
    argument = "reference_scale" if side == "reference" else "scale"
    with pytest.raises(ct.InputError, match=f"{side}'s X holds .*{words}.*Supply the counts.* {argument}="):
        prepared(*sides(side, lambda cells: remade(cells, values(cells))))


def test_a_spoilt_matrix_gives_way_to_a_sound_one_or_to_a_stated_scale():
    cells = clean("query")
    assert "Passed over" in assert_same(clean("reference"), remade(cells, cells.X.sign(), layers={"umi": cells.X}))
    assert "as given" in prepared(clean("reference"), remade(cells, cells.X.sign()), scale="counts")[2]


def with_a_few(usual, odd):
    """Many cells, of which those on another scale are in no sample."""
    cells = simulate(1000, n_genes=240, depth=400)
    values = usual(cells)
    values[101:105] = odd(cells)[101:105]
    return remade(cells, sparse.csr_matrix(values, dtype=np.float32)), cells


@pytest.mark.parametrize("scales", [(counts, logged), (logged, counts)])
def test_a_few_cells_on_another_scale_are_mended_in_memory_and_refused_on_disk(scales, tmp_path):
    query, sound = with_a_few(*scales)
    np.testing.assert_allclose(*prepared(sound, query)[:2], atol=2e-3)
    query.write_h5ad(tmp_path / "query.h5ad")
    with pytest.raises(ct.InputError, match=r"different scales.*row 101"):
        prepared(sound, ad.read_h5ad(tmp_path / "query.h5ad", backed="r"))


def test_antibodies_do_not_hide_which_cells_are_counts():
    cells = clean("query")
    mixed = remade(cells, sparse.csr_matrix(joined(counts(cells), logged(cells))))
    assert_same(clean("reference"), with_features(mixed, ["CD3_TotalSeqB"], 1.5))


@pytest.mark.parametrize("name", ["logged twice", "counts and logs"])
def test_one_gene_is_mended_like_all(name):
    query = remade(clean("query"), sparse.csr_matrix(MENDED[name][0](clean("query"))))
    cells, _ = prepare_reference(select_expression(query, "query"))
    np.testing.assert_allclose(cells.gene(7), cells.read(slice(None)).toarray()[:, 7], atol=1e-4)


def is_left_alone(cells):
    expression = select_expression(cells, "query")
    return expression.mend is None and not any("Passed over" in note.message for note in expression.notes)


SOUND = [
    counts,
    per_total,
    logged,
    lambda c: logged(c).round(2),
    lambda c: logged(c, 1),
    lambda c: np.log2(1 + counts(c)),
    lambda c: joined(counts(c), counts(like_tpm(c)), c.n_obs // 2),
    lambda c: np.tile(counts(c)[:1], (c.n_obs, 1)),
]


@settings(max_examples=80)
@given(
    st.sampled_from([1, 5, 30, 200]),
    st.sampled_from([30, 240, 2000]),
    st.sampled_from([10, 100, 3000]),
    st.sampled_from(SOUND),
    st.integers(0, 1000),
)
def test_sound_values_of_any_size_and_depth_raise_no_alarm(n_cells, n_genes, depth, values, seed):
    cells = simulate(n_cells, n_genes=n_genes, depth=depth, seed=seed)
    cells = cells[cells.X.getnnz(1) > 0].copy()
    assert is_left_alone(remade(cells, values(cells).astype(np.float32)))


@pytest.mark.filterwarnings("ignore")
def test_real_files_raise_no_alarm(shared):
    paths = [*shared.glob("data/**/*.h5ad"), *shared.glob("formats/*.h5*"), *shared.glob("formats/*.loom")]
    assert len(paths) > 40
    assert [path.name for path in paths if not is_left_alone(ct.read(path))] == []


def test_real_cells_that_were_spoilt_are_noticed():
    cells = ct.datasets.demo()[0][::20].copy()
    for name in ("binary", "rounded", "the whole recipe twice"):
        with pytest.raises(ct.InputError, match=REFUSED[name][1]):
            select_expression(remade(cells, REFUSED[name][0](cells)), "query")
