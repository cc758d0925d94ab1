import datetime

import anndata as ad
import numpy as np
import openpyxl
import pandas as pd
import pytest

import celltransfer_nb as ct
from celltransfer_nb.io import workbooks
from celltransfer_nb.io.name_table import read_marker_file

LABELS = [["Run 3"], [], ["cell", "label", "cluster"], ["z", "Mφ", 2], ["x", "CD8 T", 1], ["y", "01", 1]]
NOTES = [["By"], ["me"]]


def workbook(folder, merged=None, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if merged:
        sheet.merge_cells(merged)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


def labelled(path):
    ad.AnnData(np.ones((3, 2)), pd.DataFrame(index=list("xyz"))).write_h5ad(cells := path.with_name("cells.h5ad"))
    return ct.read(cells, labels=path).obs.to_dict("list")


def test_labels_come_from_the_sheet_that_names_the_cells(tmp_path):
    found = labelled(workbook(tmp_path, notes=NOTES, labels=LABELS))
    assert found == {"label": ["CD8 T", "01", "Mφ"], "cluster": ["1", "1", "2"]}


def test_a_sheet_of_labels_alone(tmp_path):
    assert labelled(workbook(tmp_path, labels=[["B"], ["CD8 T"], ["B"]])) == {"label": ["B", "CD8 T", "B"]}


def test_marker_lists_with_merged_fields_and_dates(tmp_path):
    rows = [["type", "gene"], ["B", "MS4A1"], [None, "CD79A"], ["T", datetime.datetime(2020, 3, 1)]]
    table = read_marker_file(workbook(tmp_path, merged="A2:A3", markers=rows))
    assert table.to_dict("list") == {"type": ["B", "B", "T"], "gene": ["MS4A1", "CD79A", "2020-03-01"]}


@pytest.mark.parametrize("reader", [labelled, read_marker_file])
def test_a_workbook_that_is_ambiguous_cut_off_or_too_large_is_refused(reader, tmp_path, monkeypatch):
    path = workbook(tmp_path, old=LABELS, new=LABELS)
    with pytest.raises(ct.InputError, match="'old', 'new'"):
        reader(path)
    for limit in ("MAX_BYTES", "MAX_FIELDS"):
        with monkeypatch.context() as patch, pytest.raises(ct.InputError, match="over the limit"):
            patch.setattr(workbooks, limit, 10)
            reader(path)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ct.InputError, match="cut off"):
        reader(path)
