import json
import pickle
import shutil
from pathlib import Path

import anndata as ad
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from celltransfer_nb.transfer.models import model_file

# Made once from generated data. They stand for users' files: never regenerate them.
VERSION_1, VERSION_2, VERSION_3 = FORMATS = [Path(__file__).parent / f"format_{number}" for number in (1, 2, 3)]
VERSION_4 = Path(__file__).parent / "format_4"


@pytest.mark.parametrize(
    "options", [*({"method": name} for name in METHODS), {"method": "tripletcell", "annotator": "forest"}]
)
def test_a_reloaded_model_gives_the_same_result(pair, tmp_path, options):
    reference, query = pair
    direct, model = ct.annotate(
        query, reference, label_key="cell_type", progress=False, copy=True, return_model=True, **options
    )
    model.save(tmp_path / "model")
    ct.annotate(query, ct.load(tmp_path / "model"), progress=False)
    assert list(query.obs["celltransfer"]) == list(direct.obs["celltransfer"])
    np.testing.assert_allclose(query.obsm["celltransfer_proba"], direct.obsm["celltransfer_proba"], atol=1e-5)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("method", METHODS)
def test_a_model_of_any_format_still_labels_and_can_be_saved_again(folder, method, tmp_path):
    query, model = ad.read_h5ad(folder / "annotated.h5ad"), ct.load(folder / f"{method}.model")
    model.save(tmp_path / "model")
    ct.annotate(query, model, progress=False, key_added="again")
    ct.annotate(query, ct.load(tmp_path / "model"), progress=False, key_added="saved")
    assert list(query.obs["again"]) == list(query.obs["cell_type"])
    np.testing.assert_array_equal(query.obsm["again_proba"], query.obsm["saved_proba"])
    assert ct.markers(query, model, key="again")["type"].nunique() == 4


@pytest.mark.parametrize("method", ["consensus", "linear"])
def test_a_version_1_model_of_scaled_values_still_labels(method):
    query = ad.read_h5ad(VERSION_1 / "scaled" / "query.h5ad")
    ct.annotate(query, ct.load(VERSION_1 / "scaled" / f"{method}.model"), progress=False)
    assert (query.obs["celltransfer"].to_numpy(str) == query.obs["cell_type"].to_numpy(str)).mean() > 0.95


def test_a_version_1_query_takes_a_confidence_line():
    query = ad.read_h5ad(VERSION_1 / "annotated.h5ad")
    line = float(query.obs["celltransfer_confidence"].median())
    ct.explore(query).min_confidence = line
    assert list(query.obs["celltransfer"][3:] == "Unknown") == list(query.obs["celltransfer_confidence"][3:] < line)


def test_a_column_of_the_user_s_is_not_replaced_by_one_that_format_2_adds():
    query = ad.read_h5ad(VERSION_1 / "annotated.h5ad")
    query.obs["celltransfer_model"] = "my note"
    with pytest.raises(ct.InputError, match="its own 'celltransfer_model'"):
        ct.annotate(query, ct.load(VERSION_1 / "linear.model"), progress=False)


def test_a_version_2_query_keeps_its_labels_and_reasons():
    query = ad.read_h5ad(VERSION_2 / "reviewed.h5ad")
    stored = query.obs[["celltransfer", "celltransfer_reason"]].astype(str)
    assert {"too few counts", "likely doublet", "corrected by a person"} <= set(stored["celltransfer_reason"])
    ct.set_threshold(query, novelty=0.5)
    assert query.obs[list(stored)].astype(str).equals(stored)
    ct.undo(query)
    assert list(query.obs["celltransfer"][:4]) == ["first"] * 4


def test_a_version_3_model_of_two_references_keeps_its_levels():
    stored, model = ad.read_h5ad(VERSION_3 / "levels.h5ad"), ct.load(VERSION_3 / "levels.model")
    query = ct.annotate(ad.AnnData(stored.X, obs=stored.obs[[]], var=stored.var), model, progress=False, copy=True)
    columns = [f"celltransfer_{field}" for field in ("family", "ontology_id", "support")]
    assert (query.obs[columns].astype(str) == stored.obs[columns].astype(str))[3:].mean(axis=None) > 0.97
    assert "expression" in set(model.matches["by"])


def test_a_version_3_query_keeps_its_levels_and_corrections():
    query = ad.read_h5ad(VERSION_3 / "levels.h5ad")
    stored = query.obs.astype(str)
    assert {"T", "mine"} <= set(stored["celltransfer"])
    ct.set_threshold(query, novelty=0.5)
    assert query.obs.astype(str).equals(stored)
    ct.undo(query)
    assert "mine" not in set(query.obs["celltransfer_family"])


def test_a_version_4_query_keeps_its_spread_labels():
    query = ad.read_h5ad(VERSION_4 / "spread.h5ad")
    stored = query.obs.astype(str)
    ct.set_threshold(query, novelty=0.7)
    assert query.obs.astype(str).equals(stored)
    label, rows = ct.undo(query)
    assert label == "ductal"
    assert set(stored["celltransfer_reason"].iloc[rows]) == {"spread from a correction"}


def test_a_version_4_model_keeps_its_thresholds_and_its_new_type():
    query = ad.read_h5ad(VERSION_4 / "spread.h5ad")
    ct.annotate(query, ct.load(VERSION_4 / "corrected.model"), progress=False, key_added="again")
    lines = query.uns["again"]["thresholds"]
    assert (set(lines["confidence"]), lines["novelty"]) == ({0.8}, 0.7)
    assert list(query.obs["again"]) == list(query.obs["cell_type"])


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_an_earlier_query_becomes_version_4_once_it_has_spread_labels(folder):
    query = ad.read_h5ad(folder / "annotated.h5ad")
    ct.relabel(query, np.flatnonzero(query.obs["cell_type"] == "beta")[:8], "mine")
    assert len(ct.spread(query))
    assert query.uns["celltransfer"]["format_version"] == 4


def test_a_version_1_query_and_its_log_still_open():
    query = ad.read_h5ad(VERSION_1 / "annotated.h5ad")
    stored, log = list(query.obs["celltransfer"]), json.loads(query.uns["celltransfer"]["corrections"])
    ct.set_threshold(query, 0.05)
    assert [(entry["label"], entry["cells"]) for entry in ct.corrections(query)] == [
        (entry["label"], entry["cells"]) for entry in log
    ]
    assert list(query.obs["celltransfer"]) == stored
    assert stored[:3] == ["named <b>later</b>"] * 3
    fresh = ad.AnnData(query.X, obs=query.obs[[]], var=query.var)[::-1].copy()
    ct.annotate(fresh, ct.load(VERSION_1 / "consensus.model"), progress=False)
    ct.replay(fresh, log)
    assert list(fresh.obs["celltransfer"][-3:]) == stored[:3]
    ct.undo(query)
    assert list(query.obs["celltransfer"][:3]) == list(query.obs["celltransfer_best"][:3])


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_model_is_refused(tmp_path, place, cut):
    data = bytearray((VERSION_1 / "linear.model").read_bytes())
    position = int(place * len(data))
    data[position] ^= 0x55
    (tmp_path / "model").write_bytes(data[:position] if cut else data)
    with pytest.raises(ct.InputError, match="damaged or is not"):
        ct.load(tmp_path / "model")


def test_a_pickle_is_not_run(tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model").write_bytes(pickle.dumps(Marker()))
    with pytest.raises(ct.InputError, match="not a celltransfer model"):
        ct.load(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("header", "cause"), [(None, "another program"), ({"format": model_file.FORMAT, "format_version": "5"}, "newer")]
)
def test_other_tensor_files_are_refused(tmp_path, header, cause):
    save_file({"weight": torch.zeros(2)}, tmp_path / "model", header)
    with pytest.raises(ct.InputError, match=cause):
        ct.load(tmp_path / "model")


def test_an_oversized_model_is_refused_unread(tmp_path):
    with Path(shutil.copy(VERSION_1 / "linear.model", tmp_path)).open("r+b") as file:
        file.truncate(model_file.MAX_BYTES + 1)
    with pytest.raises(ct.InputError, match="too large"):
        ct.load(tmp_path / "linear.model")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = Path(shutil.copy(VERSION_1 / "linear.model", tmp_path))

    def fill_the_disk(draft, data):
        draft.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        ct.load(VERSION_1 / "consensus.model").save(path)
    assert ct.load(path).method == "linear"
    assert list(tmp_path.iterdir()) == [path]


def test_a_model_replaces_a_model_but_not_cells(pair, tmp_path):
    model, cells = ct.load(VERSION_1 / "linear.model"), tmp_path / "reference.h5ad"
    pair[0].write_h5ad(cells)
    with pytest.raises(ct.InputError, match="holds data"):
        model.save(cells)
    assert ad.read_h5ad(cells).shape == pair[0].shape
    model.save(tmp_path / "model")
    ct.load(VERSION_1 / "consensus.model").save(tmp_path / "model")
    assert ct.load(tmp_path / "model").method == "consensus"


@pytest.mark.parametrize("content", ["text", "weights"])
def test_a_model_replaces_any_other_file_only_when_asked(content, tmp_path):
    model, path = ct.load(VERSION_1 / "linear.model"), tmp_path / "mine"
    path.write_text("my thesis")
    if content == "weights":
        save_file({"weight": torch.zeros(2)}, path)
    before = path.read_bytes()
    with pytest.raises(ct.InputError, match="overwrite=True"):
        model.save(path)
    assert path.read_bytes() == before
    model.save(path, overwrite=True)
    assert ct.load(path).method == "linear"


def test_a_model_fills_an_empty_file(tmp_path):
    (tmp_path / "temporary").touch()
    ct.load(VERSION_1 / "linear.model").save(tmp_path / "temporary")
    assert ct.load(tmp_path / "temporary").method == "linear"
