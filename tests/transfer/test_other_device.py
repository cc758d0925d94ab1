"""No tensor is left on the wrong device. This needs no GPU."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

import numpy as np
import pytest
import torch

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from celltransfer_nb.transfer.labelling import sampling
from tests import other_device
from tests.simulate import simulate

pytestmark = pytest.mark.skipif(not other_device.CAN_INSTALL, reason="this torch cannot add a device from Python")


@pytest.fixture(scope="module")
def on_device():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=other_device.install) as process:
        yield lambda function, *arguments: process.submit(function, *arguments).result()


def add_across_devices():
    return torch.ones(2, device=other_device.DEVICE) + torch.ones(2)


def labels(method):
    """With batches, genes that the query lacks, and more cells than are sampled."""
    options = {"batch_key": "donor", "device": "cpu", "progress": False}
    model = ct.train(simulate(120, seed=1), label_key="cell_type", method=method, **options)
    query = simulate(150, batch=0.3, seed=2)[:, :-20].copy()
    with patch.object(sampling, "SAMPLE_CELLS", 100):
        ct.annotate(query, model, **options)
    return query.obs["celltransfer"].to_numpy(str)


def test_the_stand_in_refuses_tensors_on_two_devices(on_device):
    with pytest.raises(RuntimeError, match="two devices"):
        on_device(add_across_devices)


@pytest.mark.parametrize("method", METHODS)
def test_another_device_gives_the_same_labels(on_device, method):
    assert np.mean(on_device(labels, method) == labels(method)) > 0.98
