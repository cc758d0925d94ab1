"""The form loses none of a person's work, and says which choices its results are from."""

import pytest

import celltransfer_nb as ct
from celltransfer_nb.results.fields import Fields
from celltransfer_nb.widgets.monitor.monitor import Monitor
from tests.simulate import TYPES, simulate
from tests.widgets.form_user import download, shown, shown_python


def opened(query="query.h5ad", reference="reference.h5ad"):
    form = ct.app()
    form.reference_source.choice.label, form.query_source.choice.label, form.method.value = reference, query, "linear"
    form.run.click()
    return form


@pytest.fixture
def form(pair, tmp_path, monkeypatch):
    """After a run, with 12 cells corrected and three kinds of threshold moved."""
    monkeypatch.chdir(tmp_path)
    reference, query = pair
    ct.write(reference, "reference.h5ad")
    ct.write(query, "query.h5ad")
    twin = simulate(query.n_obs, seed=5)
    twin.obs_names = query.obs_names
    ct.write(twin, "twin.h5ad")
    query.obs[["donor"]].rename(columns={"donor": "lane"}).to_csv("lanes.csv")
    form = opened()
    form.explorer.selection = list(range(12))
    form.explorer.relabel("mine")
    form.explorer.min_confidence, form.explorer.novelty = 0.9, 0.3
    form.explorer.set_threshold({"beta": 0.4})
    return form


def work_on(query):
    lines = Fields(query).thresholds
    return query.obs["celltransfer"].tolist(), lines.confidence.tolist(), lines.novelty


def test_work_outlives_a_run_a_cell_table_another_sample_and_the_kernel(form):
    work = work_on(form.query)
    form.run.click()
    assert work_on(form.query) == work
    assert "Your corrections to 12 cells and your thresholds were kept" in shown(form.status)
    form.query_source.table.label = "lanes.csv"
    form.run.click()
    assert "lane" in form.query.obs and work_on(form.query) == work
    form.query_source.choice.label = "twin.h5ad"
    form.run.click()
    assert not form.explorer.corrections and form.explorer.novelty == 0.5
    again = opened()
    assert work_on(again.query) == work
    again.explorer.undo()
    again.explorer.set_threshold()
    last = opened()
    assert not last.explorer.corrections and last.explorer.min_confidence == 0.58


def test_another_references_new_type_gets_the_usual_line(form):
    ct.write(simulate(300, types=(*TYPES, "delta"), seed=7), "wider.h5ad")
    fields = Fields(opened(reference="wider.h5ad").query)
    lines = dict(zip(fields.types, fields.thresholds.confidence, strict=True))
    assert lines["delta"] == lines["alpha"] == 0.9 != lines["beta"]


def test_a_downloaded_result_brings_its_work_to_another_folder(form, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    name = download(form, "Everything (h5ad)", elsewhere).name
    ct.write(ct.read("reference.h5ad"), elsewhere / "reference.h5ad")
    monkeypatch.chdir(elsewhere)
    assert work_on(opened(name).query) == work_on(form.query)


def test_a_correction_in_the_chosen_file_stays_undone(form, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    name = download(form, "Everything (h5ad)", elsewhere).name
    ct.write(ct.read("reference.h5ad"), elsewhere / "reference.h5ad")
    monkeypatch.chdir(elsewhere)
    opened(name).explorer.bar.undo.click()
    again = opened(name)
    assert not again.explorer.corrections
    exec(shown_python(again), {})
    assert not ct.corrections(ct.read("query_labelled_labelled.h5ad"))


def test_the_python_repeats_the_work_twice_and_replaces_no_other_file(form, tmp_path):
    (tmp_path / "query_labelled.h5ad").write_bytes(b"mine")
    form.explorer.novelty = 0.35
    code = shown_python(form)
    for _ in range(2):
        exec(code, {})
        assert work_on(ct.read("query_labelled_2.h5ad")) == work_on(form.query)
    assert (tmp_path / "query_labelled.h5ad").read_bytes() == b"mine"


def test_results_of_other_choices_say_so(form):
    for field, other in [(form.query_source.choice, "twin.h5ad"), (form.method, "jind"), (form.label_key, "donor")]:
        first, field.label = field.label, other
        assert all("from the earlier run on query.h5ad" in shown(notice) for notice in form.results.notices)
        assert not shown(form.status) and "replay" not in shown_python(form)
        field.label = first
        assert not shown(form.results.notices[0]) and "replay" in shown_python(form)


def test_a_corrected_result_as_the_reference_offers_the_corrected_labels(form, tmp_path):
    name = download(form, "Everything (h5ad)", tmp_path).name
    form.reference_source.list_files()
    form.reference_source.choice.label = name
    assert form.label_key.value == "celltransfer" and "mine (12)" in shown(form.references.choices[0].names)
    assert "celltransfer_reason" not in dict(form.label_key.options)


def test_saved_models_carry_the_thresholds_and_can_learn_the_corrections(form, tmp_path):
    plain, taught = (download(form, label, tmp_path) for label in ("Model", "Model with your corrections"))
    assert set(ct.load(taught).types) - set(ct.load(plain).types) == {"mine"}
    other = opened("twin.h5ad", plain.name)
    assert other.explorer.novelty == 0.3 and "set_threshold" not in shown_python(other)
    other.explorer.set_threshold()
    other.explorer.novelty = 0.5
    other.run.click()
    assert (other.explorer.min_confidence, other.explorer.novelty) == (0.58, 0.5)


def test_a_click_that_waited_for_the_run_starts_no_other(form):
    button = form.run
    button.click()
    model = form.model
    button.click()
    assert form.model is model and not form.run.disabled


def test_a_stop_before_training_keeps_the_earlier_results(form, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    explorer, work = form.explorer, work_on(form.query)
    monkeypatch.setattr("celltransfer_nb.transfer.annotate.plan", lambda *_, **__: interrupt())
    form.run.click()
    assert "Stopped before any cell was labelled. The results below are from the run before" in shown(form.status)
    assert form.explorer is explorer and work_on(form.query) == work


def test_an_interrupt_during_training_shows_the_best_state_so_far(form, monkeypatch):
    events = []

    def interrupt_once(_, event):
        if event.figures and event.step > 1 and not events:
            events.append(event)
            raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "__call__", interrupt_once)
    form.method.value = "jind"
    form.run.click()
    assert shown(form.status).startswith("Stopped early") and form.model.stopped and form.explorer.corrections
