"""Samples that are labelled side by side."""

import threading

import numpy as np
import pytest
import torch

import celltransfer_nb as ct
from celltransfer_nb.methods.registry import METHODS
from celltransfer_nb.methods.training.run import FinishEarly, Run
from celltransfer_nb.prepare.cells import Cells
from celltransfer_nb.prepare.matrix import rows
from celltransfer_nb.transfer import by_sample
from celltransfer_nb.transfer.labelling import sampling
from celltransfer_nb.transfer.workers import Workers
from tests.simulate import simulate


@pytest.fixture(autouse=True)
def two_threads_and_no_small_samples(monkeypatch):
    monkeypatch.setattr(by_sample, "SMALL_SAMPLE", 100)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("method", METHODS)
def test_a_sample_gets_what_it_would_alone(method):
    model = ct.train(simulate(200, seed=1), label_key="cell_type", method=method, progress=False)
    samples = {f"s{number}": simulate(150, batch=0.2 * number, fold=2, seed=2 + number) for number in range(3)}
    study = ct.annotate(samples, model, progress=False)
    assert torch.get_num_threads() == 2
    torch.set_num_threads(1)
    alone = [ct.annotate(cells, model, progress=False, copy=True) for cells in samples.values()]
    expected = np.concatenate([cells.obsm["celltransfer_proba"] for cells in alone])
    np.testing.assert_allclose(study.obsm["celltransfer_proba"], expected, atol=1e-4)


def test_a_large_sample_is_never_read_whole_and_gets_what_it_would_if_held(monkeypatch):
    model = ct.train(simulate(200, seed=1), label_key="cell_type", progress=False)
    samples = {f"s{number}": simulate(400, batch=0.2 * number, fold=2, seed=2 + number) for number in range(2)}
    monkeypatch.setattr(sampling, "SAMPLE_CELLS", 150)
    held = ct.annotate(samples, model, progress=False)

    sizes, read = [], Cells.read
    monkeypatch.setattr(Cells, "read", lambda *given: sizes.append((found := read(*given)).shape[0]) or found)
    monkeypatch.setattr(rows, "BLOCK_ROWS", 70)
    streamed = ct.annotate(samples, model, progress=False)
    assert max(sizes) == 150
    for name in ("celltransfer_proba", "celltransfer_pca"):
        np.testing.assert_allclose(streamed.obsm[name], held.obsm[name], atol=1e-4)


@pytest.mark.parametrize("n_large", [0, 1])
def test_small_samples_are_labelled_together_and_leave_the_large_ones_alone(n_large, tmp_path):
    model = ct.train(simulate(200, seed=1), label_key="cell_type", progress=False)
    small = {f"s{number}": simulate(40, batch=0.2 * number, fold=2, seed=2 + number) for number in range(3)}
    large = [("large", simulate(150, batch=0.3, fold=2, seed=9))][:n_large]
    study = ct.annotate(dict([*list(small.items())[:1], *large, *list(small.items())[1:]]), model, progress=False)
    proba, is_large = study.obsm["celltransfer_proba"], (study.obs["sample"] == "large").to_numpy()
    together = ct.annotate(small, model, batch_key="sample", progress=False)
    np.testing.assert_allclose(proba[~is_large], together.obsm["celltransfer_proba"], atol=1e-4)
    for _, cells in large:
        ct.annotate(cells, model, progress=False)
        np.testing.assert_allclose(proba[is_large], cells.obsm["celltransfer_proba"], atol=1e-4)
    assert "Samples of under 100 cells" in ct.report(study, tmp_path / "study.html").read_text()


def test_stop_leaves_the_later_samples_unadapted():
    def stop(event):
        raise FinishEarly

    model = ct.train(simulate(200, seed=1), label_key="cell_type", progress=False)
    samples = {f"s{number}": simulate(150, batch=0.5, fold=2, seed=2 + number) for number in range(8)}
    study = ct.annotate(samples, model, progress=stop)
    last = ct.annotate(samples["s7"], model, adapt=False, progress=False, copy=True)
    assert study.uns["celltransfer"]["stopped"]
    np.testing.assert_allclose(study.obsm["celltransfer_proba"][-150:], last.obsm["celltransfer_proba"], atol=1e-4)


def test_an_interrupt_stops_the_jobs_in_hand_and_drops_the_rest():
    all_started = threading.Barrier(3, timeout=60)

    def until_stopped(run):
        all_started.wait()
        while not run.stopped:
            threading.Event().wait(0.01)

    with pytest.raises(KeyboardInterrupt), Workers(Run()) as workers:
        jobs = [workers.start(until_stopped) for _ in range(4)]
        all_started.wait()
        raise KeyboardInterrupt
    assert [job.cancelled() for job in jobs] == [False, False, True, True]
