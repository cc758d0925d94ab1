import inspect
import subprocess
import sys

import numpy as np
import pytest

import celltransfer_nb as ct
from celltransfer_nb.methods.training.events import Event, Snapshot
from celltransfer_nb.widgets.monitor import monitor as training


def test_a_new_method_needs_no_new_widget(monkeypatch):
    clock = iter(np.arange(0, 1000, 3.0))
    monkeypatch.setattr(training.time, "perf_counter", lambda: next(clock))
    monitor = training.Monitor()
    cells = Snapshot(np.eye(2), np.array([0, 1]), np.array([[0.5, np.nan]]), np.array([1]))
    for step in range(3):
        figures = {"odd_loss": 1 / (step + 1), "even_loss": np.nan if step == 1 else 2.0, "<warmth>": step}
        monitor(Event("<Annealing>", step, 10, figures, lambda: cells, ["a", "<b>"], ["#111111", "#222222"]))
    assert "&lt;Annealing&gt;</b> &nbsp;2 of 10, about 48 s left" in monitor.body.value
    page = monitor.summary("Done")
    for words in ("odd loss 0.333", "even loss 2", "&lt;warmth&gt; 2", "&lt;b&gt;", "#222222"):
        assert words in page
    assert "nan" not in page


def test_a_flood_of_events_draws_only_a_few_snapshots():
    monitor, calls = training.Monitor(), []
    cells = Snapshot(np.eye(2), np.array([0, 1]), np.eye(2), np.array([0, 1]))
    for step in range(2001):
        monitor(Event("Aligning", step, 2000, {"loss": 1.0}, lambda step=step: calls.append(step) or cells))
    assert (calls[0], calls[-1]) == (0, 2000)
    assert len(calls) < 50


def test_watching_changes_no_result(pair):
    reference, query = pair
    watched, alone = (
        ct.annotate(query, reference, label_key="cell_type", method="tripletcell", progress=progress, copy=True)
        for progress in (training.Monitor(), False)
    )
    assert np.array_equal(watched.obsm["celltransfer_proba"], alone.obsm["celltransfer_proba"])


def pressing_stop(monitor, stage, step):
    def listen(event):
        if (event.stage, event.step) == (stage, step):
            monitor.stop.press()
        monitor(event)

    return listen


@pytest.mark.parametrize(("stage", "step", "is_cut_short"), [("Training", 3, True), ("Labelling", 0, False)])
def test_stop_returns_as_usual_and_marks_only_a_model_that_it_cut_short(pair, stage, step, is_cut_short):
    reference, query = pair
    monitor = training.Monitor()
    options = {"method": "jind", "progress": pressing_stop(monitor, stage, step), "return_model": True}
    model = ct.annotate(query, reference, label_key="cell_type", **options)
    assert model.stopped == query.uns["celltransfer"]["stopped"] == is_cut_short
    assert ("Aligning" in [stage.name for stage in monitor.stages]) != is_cut_short
    assert ct.evaluate(query, "cell_type").loc["overall", "raw"] > 0.9


@pytest.mark.parametrize("method", ["consensus", "jind"])
def test_stop_before_training_begins_writes_nothing(pair, method):
    reference, query = pair
    monitor = training.Monitor()
    monitor.stop.press()
    with pytest.raises(KeyboardInterrupt, match="nothing was changed"):
        ct.annotate(query, reference, label_key="cell_type", method=method, progress=monitor)
    assert "celltransfer" not in query.obs


def test_outside_a_notebook_there_is_a_bar_and_no_widget_library():
    code = (
        "import sys, celltransfer_nb as ct; from tests.simulate import simulate\n"
        "ct.train(simulate(100), label_key='cell_type', method='linear')\n"
        "assert not {'ipywidgets', 'anywidget', 'altair'} & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Training" in result.stderr
    assert "label_key" in inspect.signature(ct.annotate).parameters
