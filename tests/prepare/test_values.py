import pickle

import anndata as ad
import numpy as np
import pytest
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.prepare.matrix.expression import select_expression
from celltransfer_nb.prepare.matrix.rows import as_block
from celltransfer_nb.prepare.pairing import prepare, prepare_reference
from tests.prepare.forms import (
    annotated,
    assert_same,
    clean,
    clean_labels,
    like_tpm,
    logged,
    per_total,
    prepared,
    remade,
    scaled,
    sides,
    with_features,
)

on_each_side = pytest.mark.parametrize("side", ["reference", "query"])

SCALES = {
    "fractional counts": (lambda c: c.X * 1.37, "linear"),
    "small fractions": (lambda c: per_total(c, 1), "linear"),
    "CPM": (lambda c: per_total(c, 1e6), "linear"),
    "per 100": (lambda c: per_total(c, 100), "linear"),
    "log CP10k": (logged, "natural log"),
    "log of counts": (lambda c: c.X.log1p(), "natural log"),
    "log of shares": (lambda c: logged(c, 1), "natural log"),
    "log2 CPM": (lambda c: logged(c, 1e6, 2), "base 2"),
    "log2 per 500": (lambda c: logged(c, 500, 2), "base 2"),
    "log10 CPM": (lambda c: logged(c, 1e6, 10), "base 10"),
    "log5": (lambda c: logged(c, 1e4, 5), "base 5"),
    "rounded log": (lambda c: logged(c).round(3), "natural log"),
    "pseudocount 0.1": (lambda c: np.log2(per_total(c) + 0.1), "base 2"),
    "pseudocount 5": (lambda c: np.log(per_total(c) + 5), "natural log"),
}


@on_each_side
@pytest.mark.parametrize("name", SCALES)
def test_any_scale_is_recognised(side, name):
    values, words = SCALES[name]
    assert words in assert_same(*sides(side, lambda cells: remade(cells, values(cells))))


@pytest.mark.parametrize("base", [2, np.e, 7, 10])
def test_equal_totals_show_the_base_of_values_that_never_were_whole(base):
    cells = clean("query")
    cells.X.data *= np.random.default_rng(0).uniform(0.3, 3, cells.X.nnz).astype(np.float32)
    scale = select_expression(remade(cells, logged(cells, 1e4, base)), "query").scale
    assert scale.kind == "log" and scale.base == pytest.approx(base, rel=0.01)


@pytest.mark.parametrize(("total", "base"), [(1e4, np.e), (1e7, 2)])
def test_a_hidden_base_follows_the_stated_rule_and_can_be_overridden(total, base):
    query = clean("query")
    query.X.data *= np.random.default_rng(0).uniform(0.3, 3, query.X.nnz).astype(np.float32)
    hidden = remade(query, logged(query, total, base))[:, :150]
    _, found, report = prepared(clean("reference"), hidden)
    assert "assumed" in report
    np.testing.assert_allclose(found, prepared(clean("reference"), query[:, :150])[1], atol=1e-3)
    assert "log base 10 (as given)" in prepared(clean("reference"), hidden, scale="log10")[2]


def test_real_files_show_their_scale(shared):
    expected = {"xin": "log base 2", "pbmc_10x": "natural log", "muraro_1k": "a linear scale", "zeisel": "counts"}
    for name, words in expected.items():
        assert str(select_expression(ct.read(shared / "data" / f"{name}.h5ad"), "query").scale).startswith(words)


def test_a_wrong_scale_or_layer_is_refused():
    with pytest.raises(ct.InputError, match=r"Unknown scale 'sqrt'.*log2"):
        select_expression(clean("query"), "query", scale="sqrt")
    with pytest.raises(ct.InputError, match=r"no layer 'count'.*'counts'"):
        select_expression(remade(cells := clean("query"), layers={"counts": cells.X}), "query", layer="count")
    with pytest.raises(ct.InputError, match="cannot be natural log"):
        prepared(clean("reference"), remade(cells, cells.X * 100), scale="log1p")


def scaled_with_raw(cells):
    few = remade(cells, scaled(cells))[:, :60].copy()
    few.raw = remade(cells, sparse.csr_matrix(logged(cells)))
    return few


def log_with_longer_raw(cells):
    few = remade(cells, logged(cells))[:, :60].copy()
    few.raw = cells
    return few


def scaled_by_scanpy(cells, centre=True):
    values = logged(cells)
    var = cells.var.assign(mean=values.mean(0), std=values.std(0, ddof=1))
    return remade(cells, (values - centre * values.mean(0)) / values.std(0, ddof=1), var)


PLACES = {
    "counts layer": (lambda c: remade(c, scaled(c), layers={"counts": c.X}), "layers['counts']"),
    "any layer": (lambda c: remade(c, scaled(c), layers={"spliced": c.X[::-1], "norm": logged(c)}), "layers['norm']"),
    "NaN in X": (lambda c: remade(c, scaled(c) * np.nan, layers={"counts": c.X}), "Passed over"),
    "no X": (lambda c: ad.AnnData(obs=c.obs, var=c.var, layers={"umi": c.X}), "layers['umi']"),
    "empty X": (lambda c: remade(c, c.X * 0, layers={"counts": c.X}), "layers['counts']"),
    "velocity layers": (lambda c: remade(c, logged(c), layers={"unspliced": c.X[::-1]}), "Used X"),
    "raw": (scaled_with_raw, ".raw"),
    "longer raw": (log_with_longer_raw, ".raw"),
    "mean and std": (scaled_by_scanpy, "unscaled"),
    "std alone": (lambda c: scaled_by_scanpy(c, centre=False), "unscaled"),
    "stale mean and std": (lambda c: remade(c, logged(c), scaled_by_scanpy(c).var), "Used X:"),
}


@on_each_side
@pytest.mark.parametrize("name", PLACES)
def test_the_best_matrix_is_used(side, name):
    change, words = PLACES[name]
    assert words in assert_same(*sides(side, change))


def test_sides_that_were_scaled_together_work_as_they_are():
    both = ad.concat([clean("reference"), clean("query")])
    both = remade(both, scaled(both))
    reference, query = both[:160].copy(), both[160:].copy()
    np.testing.assert_allclose(prepared(reference, query)[1], query.X[:, np.argsort(query.var_names)], atol=1e-5)
    assert (annotated(query, reference).obs["celltransfer_best"] == query.obs["cell_type"].astype(str)).mean() > 0.95


@pytest.mark.parametrize("changed", [["reference"], ["query"], ["reference", "query"]])
@pytest.mark.parametrize("values", [scaled, lambda cells: logged(cells) / logged(cells).std(0)])
def test_a_scaling_that_left_no_record_is_undone_by_the_steps_of_counts(changed, values):
    pair = {side: clean(side) for side in ("reference", "query")}
    pair |= {side: remade(pair[side], values(pair[side])) for side in changed}
    *found, notes = prepare(*(select_expression(cells, side) for side, cells in pair.items()))
    genes = found[0].space.names
    assert len(genes) > 220 and sum("unscaled by the steps" in note.message for note in notes) == len(changed)
    for cells, side in zip(found, pair, strict=True):
        np.testing.assert_allclose(cells.read(slice(None)).toarray(), logged(clean(side)[:, genes]), atol=0.01)


@pytest.mark.filterwarnings("ignore:The query lacks genes")
def test_real_cells_that_were_scaled_apart_and_clipped_keep_their_types():
    cells = ct.datasets.demo()[0]
    is_query = cells.obs["donor"] == "human3"
    pair = cells[is_query & cells.obs["cell_type"].isin(["ductal", "acinar"])], cells[~is_query]
    pair = (side[:, side.X.getnnz(0) > 30] for side in pair)
    query, reference = (remade(side, scaled(side).clip(max=10)) for side in pair)
    assert (annotated(query, reference).obs["celltransfer"].to_numpy(str) == query.obs["cell_type"]).mean() > 0.9


def test_sides_that_were_scaled_apart_for_good_are_refused_unless_the_scale_is_given():
    reference, query = (remade(cells, scaled(like_tpm(cells))) for cells in map(clean, ("reference", "query")))
    with pytest.raises(ct.InputError, match=r"scaled by itself.*Supply the reference's counts.*reference_scale="):
        prepared(reference, query)
    assert "scaled apart" not in prepared(reference, query, scale="scaled")[2]


def test_a_model_of_scaled_values_takes_only_a_query_that_was_not_scaled_alone():
    cells, alone = (remade(side, scaled(like_tpm(side))) for side in map(clean, ("reference", "query")))
    model = ct.train(cells[::2], label_key="cell_type", progress=False)
    with pytest.raises(ct.InputError, match="scaled by itself"):
        ct.annotate(alone, model, progress=False)
    for query, scale in ((cells[1::2].copy(), None), (alone, "scaled")):
        ct.annotate(query, model, scale=scale, progress=False)
        assert query.obs["celltransfer_best"].nunique() > 1


def test_halves_of_one_scaled_matrix_are_used_even_if_its_zeros_are_lost():
    cells = clean("reference")
    cells = remade(cells, scaled(like_tpm(cells)) + np.random.default_rng(0).normal(0, 0.1, cells.shape))
    assert "both sides' scaled values were used" in prepared(cells[::2], cells[1::2])[2]


def test_scanpys_scaling_is_undone_on_both_sides():
    reference, query = (scaled_by_scanpy(clean(side)) for side in ("reference", "query"))
    assert assert_same(reference, query).count("unscaled") == 2


def test_a_model_of_a_scaled_reference_reads_counts():
    model = ct.train(scaled_by_scanpy(clean("reference")), label_key="cell_type", method="linear", progress=False)
    assert annotated(clean("query"), model).obs["celltransfer_best"].tolist() == clean_labels()


def test_a_side_that_can_be_unscaled_still_meets_one_that_cannot():
    reference = scaled_by_scanpy(clean("reference"))
    query = remade(clean("query"), np.random.default_rng(0).normal(scaled(clean("query")), 0.1))
    assert "both sides' scaled values were used" in prepared(reference, query)[2]


def test_a_square_root_is_not_taken_for_a_log_of_some_odd_base():
    assert "assumed" in str(select_expression(remade(clean("query"), clean("query").X.sqrt()), "query").scale)


@on_each_side
@pytest.mark.parametrize("values", [scaled, lambda cells: logged(cells) / logged(cells).std(0)])
def test_scaled_values_on_one_side_say_what_to_supply(side, values):
    reference, query = sides(side, lambda cells: remade(cells, values(like_tpm(cells))))
    with pytest.raises(ct.InputError, match=f"Supply the {side}'s counts"):
        annotated(query, reference)
    assert "celltransfer" not in query.obs


def test_a_scaled_side_meets_the_other_sides_scaled_matrix_only_if_asked():
    query = remade(cells := clean("query"), scaled(like_tpm(cells)))
    reference = scaled_with_raw(clean("reference"))
    with pytest.raises(ct.InputError, match="Supply the query's counts"):
        prepared(reference, query)
    assert "both sides' scaled values were used" in prepared(reference, query, scale="scaled")[2]


def split_entries(cells):
    """Each value stored as two entries, out of order, with stored zeros among them."""
    X = cells.X
    data = np.column_stack([X.data - 1, np.ones(X.nnz, np.float32)]).ravel()
    return remade(cells, sparse.csr_matrix((data, X.indices.repeat(2), 2 * X.indptr), X.shape))


STORAGE = {
    "dense": lambda c: remade(c, c.X.toarray()),
    "Fortran order": lambda c: remade(c, c.X.toarray(order="F")),
    "float16": lambda c: remade(c, c.X.toarray().astype(np.float16)),
    "dense uint8": lambda c: remade(c, c.X.toarray().astype(np.uint8)),
    "CSC": lambda c: remade(c, c.X.tocsc()),
    "CSR array": lambda c: remade(c, sparse.csr_array(c.X, dtype=np.int64)),
    "CSC array of uint8": lambda c: remade(c, sparse.csc_array(c.X, dtype=np.uint8)),
    "near the top of uint16": lambda c: remade(c, (c.X * (65535 // c.X.max())).astype(np.uint16)),
    "float64 logs": lambda c: remade(c, sparse.csr_matrix(logged(c))),
    "float32 logs": lambda c: remade(c, sparse.csr_matrix(logged(c), dtype=np.float32)),
    "a view": lambda c: ad.concat([c, c])[: c.n_obs],
    "split entries": split_entries,
}


@on_each_side
@pytest.mark.parametrize("name", STORAGE)
def test_any_storage_is_read_and_left_untouched(side, name):
    pair = sides(side, STORAGE[name])
    parts = ("data", "indices", "indptr")

    def arrays():
        return [np.array(getattr(c.X, part) if sparse.issparse(c.X) else c.X) for c in pair for part in parts]

    before = arrays()
    assert_same(*pair)
    for old, new in zip(before, arrays(), strict=True):
        np.testing.assert_array_equal(old, new, strict=True)


def lazy(path):
    return ad.experimental.read_lazy(path)


OPENERS = {
    "backed": (".h5ad", lambda path: ad.read_h5ad(path, backed="r")),
    "our h5ad": (".h5ad", lambda path: ct.read(path, backed=True)),
    "our zarr": (".zarr", lambda path: ct.read(path, backed=True)),
    "lazy h5ad": (".h5ad", lazy),
    "lazy zarr": (".zarr", lazy),
}


@pytest.mark.filterwarnings("ignore:Did not read zarr as consolidated")
@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, sparse.csr_matrix.toarray])
@pytest.mark.parametrize("name", OPENERS)
def test_matrices_on_disk_are_read_in_blocks(name, layout, tmp_path, monkeypatch):
    monkeypatch.setattr("celltransfer_nb.prepare.matrix.rows.BLOCK_VALUES", 3000)
    suffix, opener = OPENERS[name]
    for side in ("reference", "query"):
        ct.write(remade(cells := clean(side), layout(cells.X)), tmp_path / f"{side}{suffix}")
    reference, query = (opener(tmp_path / f"{side}{suffix}") for side in ("reference", "query"))
    assert_same(reference, query)
    rows = np.array([0, 7, 8, 50, 89])
    found, expected = (prepare_reference(select_expression(q, "query"))[0].read(rows) for q in (query, clean("query")))
    np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-5)
    assert np.asarray(annotated(query, reference).obs["celltransfer_best"]).tolist() == clean_labels()


def test_a_backed_file_keeps_its_raw_on_disk(tmp_path):
    scaled_with_raw(clean("query")).write_h5ad(tmp_path / "query.h5ad")
    assert ".raw" in assert_same(clean("reference"), ad.read_h5ad(tmp_path / "query.h5ad", backed="r"))


def test_cells_travel_to_other_processes():
    cells, _ = prepare_reference(select_expression(query := clean("query"), "query"))
    twin = pickle.loads(pickle.dumps(cells))
    assert (twin.normalise(query.X[10:20], 10) != cells.read(slice(10, 20))).nnz == 0
    assert cells.read(np.array([], int)).shape == (0, query.n_vars)


@on_each_side
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, -3])
def test_a_value_that_cannot_be_a_count_is_located(side, layout, value):
    def spoil(cells):
        values = cells.X.toarray()
        values[41, 17] = value
        return remade(cells, layout(values))

    reference, query = sides(side, spoil)
    spoilt = reference if side == "reference" else query
    with pytest.raises(ct.InputError, match=f"{side}.*{spoilt.obs_names[41]}.*{spoilt.var_names[17]}"):
        annotated(query, reference)
    assert "celltransfer" not in query.obs


def test_a_nan_on_disk_is_located(tmp_path):
    query = ad.concat([clean("query")] * 4, index_unique="/")
    query.X.data[query.X.indptr[70]] = np.nan
    ct.write(query, tmp_path / "query.h5ad")
    with pytest.raises(ct.InputError, match=r"NaN.*\(row 70\)"):
        prepared(clean("reference"), ct.read(tmp_path / "query.h5ad", backed=True))


@on_each_side
def test_cells_with_almost_no_counts_harm_no_other(side):
    def with_empty_cells(cells):
        values = np.zeros((3, cells.n_vars), np.float32)
        values[1, 0], values[2, :2] = 1, 1
        return ad.concat([cells, remade(cells[:3], sparse.csr_matrix(values))], index_unique="/")

    reference, query = sides(side, with_empty_cells)
    obs = annotated(query, reference).obs
    assert obs["celltransfer_best"][:90].tolist() == clean_labels()
    assert np.isfinite(query.obsm["celltransfer_proba"]).all() and np.isfinite(query.obsm["X_celltransfer"]).all()
    if side == "query":
        assert set(obs["celltransfer"][90:]) == {"Unknown"}
        assert set(obs["celltransfer_reason"][90:]) == {"too few counts"}


def antibodies(cells, **options):
    kinds = ("Gene Expression", "Antibody Capture")
    return with_features(cells, list(cells.var_names[:3]), 5000, feature_types=kinds, **options)


def made_unique(cells):
    cells.var_names_make_unique()
    return cells


OTHER_FEATURES = {
    "antibodies with genes' names": antibodies,
    "antibodies first, made unique": lambda c: made_unique(antibodies(c, first=True)),
    "modality": lambda c: with_features(c, [c.var_names[0]], 900, modality=("RNA", "ADT")),
    "centred antibodies": lambda c: with_features(
        remade(c, sparse.csr_matrix(logged(c))), ["CD14"], -1.5, feature_types=("Gene Expression", "Antibody Capture")
    ),
}


@on_each_side
@pytest.mark.parametrize("name", OTHER_FEATURES)
def test_other_features_are_left_out(side, name):
    assert "not genes" in assert_same(*sides(side, OTHER_FEATURES[name]))


def test_features_whose_names_give_them_away_are_left_out_even_when_shared():
    names = ["CD3_TotalSeqB", "ERCC-00002", "chr1:100-900", "HTO_1", "CD4_ADT", "__no_feature"]
    assert "Left out 6" in assert_same(*(with_features(clean(side), names, 900) for side in ("reference", "query")))


def test_genes_that_look_like_other_features_are_kept():
    query = with_features(
        clean("query"), ["ERCC1", "CITED2", "MARCH1", "SEPT7", "Sep15"], 1, feature_type=("protein_coding",) * 2
    )
    assert len(select_expression(query, "query").genes) == query.n_vars


def test_rows_come_out_alike_however_they_are_cut_up(monkeypatch):
    monkeypatch.setattr("celltransfer_nb.prepare.cells._PIECE_VALUES", 1000)
    monkeypatch.setattr("celltransfer_nb.prepare.matrix.rows.BLOCK_VALUES", 3000)
    assert_same(clean("reference"), clean("query"))
    cells, _ = prepare_reference(select_expression(query := clean("query"), "query"))
    for rows in (slice(None), slice(3, 80, 2), np.arange(1, 90, 2)):
        expected = logged(query)[rows][:, np.argsort(query.var_names)]
        np.testing.assert_allclose(cells.read(rows).toarray(), expected, atol=1e-5)


@pytest.mark.parametrize("values", [lambda cells: cells.X, logged, scaled])
def test_one_gene_is_that_column_of_all(values):
    query = with_features(cells := clean("query"), [cells.var_names[0]], cells.X[:, 5].toarray())
    cells, _ = prepare_reference(select_expression(remade(query, values(query)), "query"))
    whole = cells.read(slice(None)).toarray()
    for slot in (0, 7):
        np.testing.assert_allclose(cells.gene(slot), whole[:, slot], atol=1e-5)


def test_a_wide_indptr_does_not_make_scipy_copy_the_indices():
    matrix = clean("query").X
    matrix.indptr = matrix.indptr.astype(np.int64)
    block = as_block(matrix)
    assert block.indices is matrix.indices and block.indptr.dtype == np.int32 and matrix.indptr.dtype == np.int64
