"""The same labels from a Dask cluster and from a GPU."""

import os

import anndata as ad
import dask.array
import numpy as np
import psutil
import pytest
import torch
from distributed import Client, LocalCluster, SchedulerPlugin

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from celltransfer_nb.transfer.labelling import sampling
from tests.simulate import simulate


class KillAWorkerMidway(SchedulerPlugin):
    """Kills the worker that finishes the second block, whose results go with it."""

    def __init__(self, pids):
        self.pids, self.finished, self.workers = pids, 0, set()

    def transition(self, key, start, finish, *args, worker=None, **kwargs):
        if "label_block" in str(key) and (start, finish) == ("processing", "memory"):
            self.finished += 1
            self.workers.add(worker)
            if self.finished == 2:
                psutil.Process(self.pids[worker]).kill()


def test_a_lazy_query_is_labelled_on_a_cluster_that_loses_a_worker(tmp_path, monkeypatch):
    monkeypatch.setattr("celltransfer_nb.prepare.matrix.rows.BLOCK_ROWS", 250)
    monkeypatch.setattr(sampling, "SAMPLE_CELLS", 500)
    query, model = simulate(3000, batch=0.3, seed=2), ct.train(simulate(seed=1), label_key="cell_type", progress=False)
    query.write_zarr(tmp_path / "query.zarr")
    ct.annotate(query, model, batch_key="donor", progress=False)

    lazy = ad.experimental.read_lazy(tmp_path / "query.zarr")
    lazy.X = lazy.X.rechunk((250, -1))
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        cluster.scheduler.add_plugin(killer := KillAWorkerMidway(client.run(os.getpid)))
        ct.annotate(lazy, model, batch_key="donor", progress=False)
    assert killer.finished > 12  # twelve blocks, and those that were lost
    assert len(killer.workers) >= 2
    assert list(lazy.obs["celltransfer"]) == list(query.obs["celltransfer"])
    np.testing.assert_allclose(lazy.obsm["celltransfer_proba"], query.obsm["celltransfer_proba"], atol=1e-4)


@pytest.mark.parametrize(
    ("method", "device"), [("consensus", "cpu"), *((method, "cuda") for method in METHODS if torch.cuda.is_available())]
)
def test_workers_need_no_gpu(pair, monkeypatch, method, device):
    monkeypatch.setattr("celltransfer_nb.prepare.matrix.rows.BLOCK_ROWS", 100)
    monkeypatch.setattr(sampling, "SAMPLE_CELLS", 200)
    reference, query = pair
    query.X = dask.array.from_array(query.X.toarray(), chunks=(100, -1))
    settings = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None, "env": {"CUDA_VISIBLE_DEVICES": ""}}
    with LocalCluster(**settings) as cluster, Client(cluster):
        ct.annotate(query, reference, label_key="cell_type", method=method, device=device, progress=False)
    assert ct.evaluate(query, "cell_type").loc["overall", "raw"] > 0.98


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_a_model_from_any_device_works_on_the_processor(pair, tmp_path, method, device):
    reference, query = pair
    options = {"method": method, "device": device, "batch_key": "donor", "progress": False}
    ct.annotate(query, reference, label_key="cell_type", return_model=True, **options).save(tmp_path / "model")
    moved = ct.annotate(query, ct.load(tmp_path / "model"), device="cpu", progress=False, copy=True)
    assert list(moved.obs["celltransfer_unadapted"]) == list(query.obs["celltransfer_unadapted"])
    assert ct.evaluate(query, "cell_type").loc["overall", "raw"] > 0.98
