import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import celltransfer_nb as ct
from tests.prepare.forms import clean

CELLS, GENES = ["c-1", "c-2", "c-3", "c-4"], ["CD14", "LYZ", "MS4A1", "NKG7"]
VALUES = pd.DataFrame([[1.5, 1234, 0, 0], [0, 2, 7.25, 0], [0, 0, 1, 5], [3, 0, 0, 0.5]], CELLS, GENES, dtype="f4")
LABELS = ["Monocyte \xe9", "B", "T, naive", "B"]
PLAIN = VALUES.assign(kind=LABELS).to_csv()


def opened(folder, content, name="cells.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ct.read(folder / name, **options)


FORMS = {
    "plain": PLAIN,
    "labels first": VALUES.assign(kind=LABELS)[["kind", *GENES]].to_csv(index_label="barcode"),
    "genes in rows, labels last": VALUES.assign(kind=LABELS).T.to_csv(sep="\t", index_label="gene"),
    "genes in rows, labels first": VALUES.assign(kind=LABELS)[["kind", *GENES]].T.to_csv(),
    "as R writes": VALUES.assign(kind=LABELS).to_csv(sep=" ", index_label=False, quoting=2),
    "row numbers too": VALUES.assign(kind=LABELS).reset_index(names="cell").to_csv(),
    "German Excel": VALUES.assign(kind=LABELS).to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
    "Unicode text": VALUES.assign(kind=LABELS).to_csv(sep="\t").encode("utf-16"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "title and footer": "Counts of run 3,,,,,\n# by me, today\n\n" + PLAIN + ",,,,,\nSource: our lab\n",
    "separator line": "sep=,\n" + PLAIN,
    "trailing commas": PLAIN.replace("\n", ",\n"),
    "thousands": PLAIN.replace("1234.0", '"1,234"'),
    "repeated header": PLAIN.replace("c-3", PLAIN.splitlines()[0] + "\nc-3"),
    "numbers that are no genes": VALUES.assign(kind=LABELS, cluster=[0, 1, 1, 2], n_counts=9000).to_csv(),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_table_as_people_save_it(name, tmp_path):
    cells = opened(tmp_path, FORMS[name])
    assert cells.obs_names.tolist() == CELLS and cells.var_names.tolist() == GENES
    np.testing.assert_array_equal(cells.X.toarray(), VALUES)
    assert cells.obs["kind"].tolist() == LABELS


@given(
    st.booleans(),
    st.sampled_from([(",", "."), ("\t", "."), (";", ","), ("\t", ",")]),
    st.integers(1, 40),
    st.booleans(),
)
def test_any_table_reads_back(tmp_path, turned, marks, n_cells, fractional):
    table = clean("query")[:n_cells].to_df() / (3 if fractional else 1)
    table.columns = table.columns.tolist()  # in the text type of this version of pandas
    text = (table.T if turned else table).to_csv(sep=marks[0], decimal=marks[1], float_format="%.7g")
    pd.testing.assert_frame_equal(opened(tmp_path, gzip.compress(text.encode()), "cells.txt.gz").to_df(), table)


def test_missing_names_and_extra_gene_columns(tmp_path):
    unnamed = [VALUES.to_csv(index=False), VALUES.T.to_csv(header=False, float_format="%g")]
    described = VALUES.T.assign(gene_name=GENES, Length=900).set_axis([f"ENSG{n:011}" for n in range(4)])
    for text in (*unnamed, described.to_csv(sep="\t")):
        np.testing.assert_array_equal(opened(tmp_path, text).X.toarray(), VALUES)


def test_numeric_labels_stay_as_written_when_named(tmp_path):
    cells = opened(tmp_path, VALUES.assign(group=["01", "1", "2", "01"]).to_csv(), annotations=["group"])
    assert cells.obs["group"].tolist() == ["01", "1", "2", "01"] and cells.n_vars == 4


def test_what_a_table_does_not_show_is_asked_for(tmp_path):
    text = ",p,q,r\nu,1,0,2\nv,0,3,0\n"
    with pytest.raises(ct.InputError, match="genes_in="):
        opened(tmp_path, text)
    assert opened(tmp_path, text, genes_in="rows").var_names.tolist() == ["u", "v"]
    text = ";CD14;LYZ\nc-1;1.234;2\nc-2;5;3\n"
    with pytest.raises(ct.InputError, match=r"'1\.234' could be"):
        opened(tmp_path, text)
    assert opened(tmp_path, text, decimal=",").X[0, 0] == 1234


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((PLAIN.replace("7.25", word), f"Line 3 .*'{word}' under 'MS4A1'") for word in ("", "NaN", "inf", "#REF!")),
        (PLAIN[:-14], "Line 5 .*cut off"),
        (PLAIN.splitlines()[0], "no table"),
        ("cell,label\nc-1,B\nc-2,T\n", "labels="),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(text, cause, tmp_path):
    with pytest.raises(ct.InputError, match=cause):
        opened(tmp_path, text)


BESIDE = {
    "another order, more cells": "cell,label\nc-4,B\nc-9,X\nc-2,B\nc-1,M\nc-3,01\n",
    "names last": "label\tbarcode\nM\tc-1\nB\tc-2\n01\tc-3\nB\tc-4\n",
    "as R writes": '"label"\n"c.1","M"\n"c.2","B"\n"c.3","01"\n"c.4","B"\n',
    "as pandas writes": ",label\nc-1,M\nc-2,B\nc-3,01\nc-4,B\n",
    "no header": "c-2,B\nc-1,M\nc-3,01\nc-4,B\n",
    "labels alone": "label\nM\nB\n01\nB\n",
}


@pytest.mark.parametrize("name", BESIDE)
def test_labels_in_a_table_beside_the_matrix(name, tmp_path):
    (tmp_path / "labels.csv").write_text(BESIDE[name])
    assert opened(tmp_path, PLAIN, labels=tmp_path / "labels.csv").obs["label"].tolist() == ["M", "B", "01", "B"]


def test_cells_that_the_table_lacks_are_unlabelled(tmp_path):
    (tmp_path / "labels.csv").write_text("cell,label\nc-3,T\nc-1,M\n")
    assert opened(tmp_path, PLAIN, labels=tmp_path / "labels.csv").obs["label"].fillna("-").tolist() == list("M-T-")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cell,label\nw,M\nx,B\ny,T\nz,B\n", "names the matrix's 4 cells"),
        ("label\nM\nB\nB\nB\nB\nB\n", "names the matrix's 4 cells"),
        ("cell,label\nc-1,M\nc-1,B\nc-2,B\n", "Cell names repeat"),
    ],
)
def test_labels_that_might_land_on_the_wrong_cells_are_refused(text, cause, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(ct.InputError, match=cause):
        opened(tmp_path, PLAIN, labels=tmp_path / "labels.csv")


def test_a_table_as_wide_as_a_genome(tmp_path):
    table = pd.DataFrame(np.eye(3, 30_000, dtype="f4"), CELLS[:3], [f"gene{number}" for number in range(30_000)])
    found = opened(tmp_path, table.to_csv())
    pd.testing.assert_frame_equal(pd.DataFrame(found.X.toarray(), found.obs_names, found.var_names), table)
