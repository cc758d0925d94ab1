"""The catalogue, and fetching its references from a loopback server."""

import os
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rdata

import celltransfer_nb as ct
from celltransfer_nb.cli import main
from celltransfer_nb.datasets import catalogue, r_files, registry
from celltransfer_nb.io import r_objects

LUNG = "Mouse/Adult/Lung_MCA.RData"


def test_the_catalogue_needs_no_network_and_says_what_each_reference_has(mirror):
    table = ct.datasets.references().set_index("name")
    assert len(table) == 79 and not mirror.requests
    assert table[["species", "tissue", "covers", "licence", "citation", "sha256"]].map(bool).all(axis=None)
    assert table["status"].value_counts().to_dict() == {"not downloaded": 77, "bundled": 2}
    assert table.loc["mouse-lung", "url"].endswith(LUNG) and "club cell" in table.loc["mouse-lung", "types"]
    club = ct.datasets.reference_types("mouse-lung").set_index("published_label").loc["Clara.cell"]
    assert club[["cell_class", "cell_type_ontology_term_id"]].tolist() == ["epithelial cell", "CL:0000158"]


@pytest.mark.parametrize(
    ("slip", "meant"), [("human-blod", "human-blood"), ("pbmc", "human-blood"), ("lung mouse", "mouse-lung")]
)
def test_a_mistyped_name_gets_the_nearest(slip, meant):
    with pytest.raises(ct.InputError, match=f"The nearest are '{meant}'"):
        ct.datasets.reference(slip)


def test_a_bundled_reference_needs_no_download(mirror):
    reference = ct.datasets.reference("Human pancreas")
    assert list(reference.obs["cell_type"]) == list(ct.datasets.demo()[0].obs["cell_type"]) and not mirror.requests


def test_a_library_file_is_fetched_once_and_keeps_its_path_and_the_sources_names(real_files, shared, capsys):
    first, again = ct.datasets.reference("mouse-lung"), ct.datasets.reference("mouse-lung")
    assert real_files.requests == [f"/{LUNG}"] and "100%" in capsys.readouterr().err
    assert (ct.datasets.cache_folder() / LUNG).is_file() and catalogue.entry("mouse-lung").status == "downloaded"
    with warnings.catch_warnings(action="ignore"):
        source = rdata.read_rda(shared / "references" / LUNG)["profile_matrix"]
    assert list(first.obs["published_label"]) == list(source.columns) and list(first.var_names) == list(source.index)
    np.testing.assert_allclose(first.X, (1e6 * source / source.sum()).T, rtol=1e-4)
    assert (first.X == again.X).all() and first.obs.equals(again.obs)


def test_a_wrong_download_is_refused(real_files):
    (real_files.folder / LUNG).write_bytes(b"<html>Log in</html>")
    with pytest.raises(ct.datasets.DownloadError, match="hash"):
        ct.datasets.reference("mouse-lung")
    assert catalogue.entry("mouse-lung").status == "not downloaded"


def test_a_prepared_copy_that_is_damaged_or_cannot_be_written_does_no_harm(real_files):
    expected = ct.datasets.reference("mouse-lung").X
    (copy,) = (ct.datasets.cache_folder() / ".prepared").iterdir()
    os.truncate(copy, 5000)
    assert np.array_equal(ct.datasets.reference("mouse-lung").X, expected)
    copy.unlink()
    copy.parent.rmdir()
    copy.parent.touch()
    assert np.array_equal(ct.datasets.reference("mouse-lung").X, expected)


def test_profiles_can_be_in_any_kind_of_r_matrix(shared):
    for file, name in [("Seg_scRNA.RData", "Seg_counts"), ("pbmcs_exprs_small.rda", "pbmcs_exprs_small")]:
        table = r_files._as_table(r_objects.matrix(r_objects.load(shared / "downloads" / file)[name]))
        assert table.shape in [(2000, 702), (1764, 1500)] and {"INS", "LYZ"} & set(table.index)
    dense = SimpleNamespace(x=np.arange(6), Dim=[3, 2], Dimnames=[["a", "b", "c"], ["T", "B"]])
    assert r_files._as_table(dense).equals(pd.DataFrame({"T": [0, 1, 2], "B": [3, 4, 5]}, ["a", "b", "c"]))


def test_human_blood_joins_two_studies_as_counts(real_files):
    blood = ct.datasets.reference("human-blood")
    assert blood.obs["study"].nunique() == 2 and blood.obs_names.is_unique and blood.n_vars > 12_000
    assert (blood.X.data == blood.X.data.round()).all() and blood.X.data.min() == 1
    assert set(blood.obs.query("subset == 'CD4 T'")["cell_type"]) == {"naive CD4 T", "memory CD4 T"}


def test_the_command_lists_and_fetches(real_files, capsys):
    assert main(["references", "mouse", "lung"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["mouse-lung", "mouse-fetal-lung"]
    assert main(["references", "--fetch", "mouse-lung", "mouse-blod"]) == 1 and not real_files.requests
    assert main(["references", "--fetch", "mouse-lung", "mouse-blood"]) == 0
    assert len(real_files.requests) == 2 and "not downloaded" not in capsys.readouterr().out


def test_all_can_be_fetched_at_once(mirror, monkeypatch):
    fetched = []
    monkeypatch.setattr("celltransfer_nb.datasets.ready_made.reference", fetched.append)
    assert ct.datasets.fetch_references() == registry.cache_folder()
    assert fetched == ct.datasets.references()["name"].tolist()
