"""The form's state, driven as the front end would. tests/browser/test_app.py clicks through it."""

import pytest

import celltransfer_nb as ct
from tests.simulate import simulate, simulate_lineages
from tests.widgets.form_user import shown_python


@pytest.fixture
def form(pair, tmp_path, nothing_downloaded):
    reference, query = pair
    ct.write(reference, tmp_path / "reference.h5ad")
    ct.write(query, tmp_path / "query.h5ad")
    ct.train(reference, label_key="cell_type", method="linear", progress=False).save(tmp_path / "saved.model")
    return ct.app(tmp_path)


def test_the_examples_are_checked_as_soon_as_both_are_chosen(form):
    form.reference_source.choice.label = "Example: human pancreas (Baron)"
    assert form.run.disabled and form.label_key.value == "cell_type"
    form.query_source.choice.label = "Example: mouse pancreas (Baron)"
    assert not form.run.disabled and "orthologues" in form.checked.value
    assert "query = ct.datasets.demo()[1]" in form.python.value


def test_a_model_needs_no_label_column_and_corrections_outlive_another_choice(form):
    form.reference_source.choice.label, form.query_source.choice.label = "saved.model", "query.h5ad"
    assert form.label_key.disabled and "ct.annotate(query, reference)" in form.python.value
    form.run.click()
    ct.relabel(form.query, [0], "mine")
    for name in ("reference.h5ad", "query.h5ad"):
        form.query_source.choice.label = name
        form.run.click()
        assert (form.query.obs["celltransfer"].iloc[0] == "mine") == (name == "query.h5ad")


def test_a_bad_path_is_shown_as_text_and_stops_the_run(form):
    form.reference_source.choice.label, form.query_source.choice.label = "reference.h5ad", "query.h5ad"
    form.query_source.choice.label, form.query_source.path.value = "Another path on the server…", "<b>absent"
    assert form.run.disabled and "&lt;b&gt;absent" in form.query_source.message.value


def test_a_second_reference_gets_its_matches_shown_and_the_python_repeats_an_edit(form, pair, tmp_path, monkeypatch):
    other = simulate(300, batch=0.3, seed=3)
    other.obs["cell_type"] = other.obs["cell_type"].cat.rename_categories({"ductal": "tube"})
    ct.write(other, tmp_path / "other.h5ad")
    form.reference_source.choice.label, form.query_source.choice.label = "reference.h5ad", "query.h5ad"
    form.references.add.click()
    form.references.choices[1].source.choice.label = "other.h5ad"
    (menu,) = form.references.editor.menus.values()
    assert menu.label == "the same as ductal"
    menu.label = "a type of its own"
    form.run.click()
    assert "tube" in form.model.types
    monkeypatch.chdir(tmp_path)
    exec(shown_python(form), names := {})
    assert names["query"].obs["celltransfer"].equals(form.query.obs["celltransfer"])


def test_the_form_audits_a_reference_and_offers_the_columns_that_nest(form, tmp_path):
    ct.write(simulate_lineages(seed=1), tmp_path / "levels.h5ad")
    form.reference_source.list_files()
    form.reference_source.choice.label, form.query_source.choice.label = "levels.h5ad", "query.h5ad"
    choice = form.references.choices[0]
    choice.audit.click()
    assert "0 cells (0.0%) look mislabelled" in choice.findings.children[0].children[0].value
    assert [column for _, column in choice.coarser.options] == ["family"]
    choice.coarser.value = ["family"]
    form.run.click()
    assert "celltransfer_family" in form.query.obs


def test_the_picker_is_searched_by_species_and_tissue_and_downloads_nothing(form):
    form.reference_source.choice.label = "A ready-made reference…"
    picker = form.reference_source.picker
    picker.species.value, picker.tissue.value = "mouse", "lung"
    assert [name for _, name in picker.found.options] == ["mouse-lung", "mouse-fetal-lung"]
    assert "club cell" in picker.about.value and form.references.loaded is None
    picker.words.value = "hepatocyte"
    assert picker.use.disabled and "No reference matches" in picker.about.value


def test_the_form_offers_the_reference_that_fits_best(form):
    form.query_source.choice.label = "Example: mouse pancreas (Baron)"
    best, second = form.suggestion.offers.children
    assert best.description.startswith("Use mouse-pancreas") and "77 more" in form.suggestion.message.value
    second.click()
    assert form.reference_source.picker.found.value == "human-pancreas"
    form.run.click()
    assert form.model.params["reference"] == "human-pancreas"
    assert "reference = 'human-pancreas'" in shown_python(form) and "label_key" not in shown_python(form)


def test_markers_can_be_typed_and_the_python_repeats_the_run(form, tmp_path, monkeypatch):
    form.reference_source.choice.label = "Marker genes for each type…"
    form.query_source.choice.label = "Example: mouse pancreas (Baron)"
    form.reference_source.markers.value = "beta: INS, IAPP\nGCG TTR"
    assert form.run.disabled and "names no type" in form.reference_source.message.value
    form.reference_source.markers.value = "beta: INS, IAPP\n\nalpha\tGCG\tTTR\tINS-"
    form.run.click()
    assert form.model.types == ["beta", "alpha"]
    monkeypatch.chdir(tmp_path)
    exec(shown_python(form), names := {})
    assert names["reference"]["alpha"] == ["GCG", "TTR", "INS-"]
    assert names["query"].obs["celltransfer"].equals(form.query.obs["celltransfer"])
