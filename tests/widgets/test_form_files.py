"""Bringing files to the form, and what it says of the wrong ones."""

import ast
import itertools
import re
from pathlib import Path

import pytest

import celltransfer_nb as ct
from celltransfer_nb.widgets.components import file_buttons
from celltransfer_nb.widgets.form import wording
from tests.simulate import simulate
from tests.widgets.form_user import cell_ranger_files, shown, upload

FIRST, SECOND = simulate(60, seed=1), simulate(60, seed=2)
PDF = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n<</Length 9>>\nstream\n\x00\x81\x8d\x90"


@pytest.fixture
def form(tmp_path, nothing_downloaded):
    form = ct.app(tmp_path)
    form.suggestion.compare = lambda: None
    return form


def labels(menu):
    return [label for label, value in menu.options if isinstance(value, Path)]


def h5ad(cells, folder):
    ct.write(cells, path := folder / ".made.h5ad", overwrite=True)
    return path.read_bytes()


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_three_files_one_by_one_raise_no_alarm_and_never_meet_another_samples(form, order):
    source = form.query_source
    for cells in (FIRST, SECOND):
        files = list(cell_ranger_files(cells).items())
        for number in order:
            assert 'role="alert"' not in source.message.value
            upload(source.upload, dict([files[number]]))
            assert (source.loaded is None) == (number != order[-1]) == ("Now upload" in shown(source.message))
        assert source.loaded.obs_names.equals(cells.obs_names) and (source.loaded.X != cells.X).nnz == 0
    assert labels(source.choice) == ["uploads", "uploads/2_sample", "uploads/sample"]


def test_lists_that_are_named_for_another_sample_are_not_taken(form):
    first, second = list(cell_ranger_files(FIRST, "A_").items()), list(cell_ranger_files(SECOND, "B_").items())
    upload(form.query_source.upload, dict(first[1:]))
    upload(form.query_source.upload, dict(second[:1]))
    assert shown(form.query_source.message).endswith("Now upload the same sample's barcodes and features.")
    upload(form.query_source.upload, dict(second[1:]))
    assert form.query_source.label == "uploads/B" and form.query_source.loaded.obs_names.equals(SECOND.obs_names)


def test_a_browsers_numbered_downloads_are_read_but_not_mixed(form):
    source = form.query_source
    numbered = {name.replace(".gz", " (1).gz"): content for name, content in cell_ranger_files(SECOND).items()}
    upload(source.upload, numbered | cell_ranger_files(FIRST))
    assert "one sample at a time" in shown(source.message)
    upload(source.upload, numbered)
    assert source.loaded.obs_names.equals(SECOND.obs_names)


def test_a_matrix_that_was_given_up_on_waits_no_longer(form):
    source, (matrix, *_) = form.query_source, cell_ranger_files(FIRST).items()
    upload(source.upload, dict([matrix]))
    source.choice.label = "Another path on the server…"
    upload(source.upload, dict(list(cell_ranger_files(SECOND).items())[1:]))
    assert shown(source.message).endswith("the same sample's matrix.")


@pytest.mark.parametrize("name", ["2_matrix.mtx.gz", "matrix (1).mtx.gz", "matrix copy.mtx.gz"])
def test_a_numbered_matrix_does_not_borrow_the_barcodes_beside_it(tmp_path, name):
    for own, content in (cell_ranger_files(FIRST) | {name: cell_ranger_files(SECOND)["matrix.mtx.gz"]}).items():
        (tmp_path / own).write_bytes(content)
    with pytest.raises(ct.InputError, match=r"barcodes\.tsv\.gz belongs to matrix\.mtx\.gz"):
        ct.read(tmp_path / name)
    assert ct.read(tmp_path / "matrix.mtx.gz").obs_names.equals(FIRST.obs_names)


def test_folders_and_several_files_and_all_stay_in_every_menu(form, tmp_path):
    source = form.query_source
    upload(source.upload, {"genes.csv": FIRST.to_df().to_csv().encode()})
    assert source.loaded.shape == FIRST.shape
    table = {"outs/types.csv": SECOND.obs.to_csv().encode(), "outs/possorted_genome_bam.bam": b"BAM"}
    upload(source.upload_folder, cell_ranger_files(SECOND, "outs/filtered_feature_bc_matrix/") | table)
    assert source.loaded.obs_names.equals(SECOND.obs_names) and not list(tmp_path.rglob("*.bam"))
    upload(source.upload, {"a.h5ad": h5ad(FIRST, tmp_path), "b.h5ad": h5ad(SECOND, tmp_path)})
    assert "in 2 samples: 'a', 'b'" in shown(source.message)
    for menu in (source.choice, form.reference_source.choice):
        assert {"uploads/genes.csv", "uploads/outs", "uploads/samples", "uploads/samples/a.h5ad"} <= {*labels(menu)}
    assert "uploads/outs/types.csv" in labels(source.table)


def test_an_upload_stays_in_its_folder_replaces_nothing_and_has_a_limit(form, tmp_path, monkeypatch):
    source = form.query_source
    upload(source.upload, {"cells.csv": b"first"})
    upload(source.upload, {"../cells.csv": b"second"})
    upload(source.upload, {"cut.csv": b"half"}, missing_bytes=4)
    assert "did not arrive whole" in shown(source.message)
    monkeypatch.setattr(file_buttons, "MAX_UPLOAD", 3)
    upload(source.upload, {"large.csv": b"four"})
    kept = {path.name: path.read_bytes() for path in (tmp_path / "uploads").iterdir()}
    assert kept == {"cells.csv": b"first", "2_cells.csv": b"second"} and "limit for uploads" in shown(source.message)


def test_wrong_files_are_refused_in_the_forms_own_words(form, tmp_path):
    reference, query = form.reference_source, form.query_source
    model = (Path(__file__).parents[1] / "transfer/format_3/linear.model").read_bytes()
    for source, button, name, content, words in [
        (reference, reference.upload, "paper.pdf", PDF, "paper.pdf is not a celltransfer model, nor cells"),
        (reference, reference.upload, "cut.model", model[:500], "damaged"),
        (query, query.upload, "paper.pdf", PDF, "is not in a format that can be read"),
        (query, query.upload, "saved.model", model, "is a saved model"),
        (query, query.upload, "types.csv", FIRST.obs.to_csv().encode(), "this file as its Cell table"),
        (query, query.upload, "odd.csv", "gene,a,b\nINS,1,2\n".encode("utf-16")[:-1], "Save it as CSV UTF-8."),
        (query, query.upload_table, "paper.pdf", PDF, "paper.pdf is not a table"),
    ]:
        upload(button, {name: content})
        assert words in shown(source.message) and not re.search(r"\w=|--\w", shown(source.message))
        assert ("damaged" in shown(source.message)) == (name == "cut.model")


def test_the_wording_keeps_up_with_the_librarys_messages():
    package, texts = Path(ct.__file__).parent, []
    for part in ("io", "prepare", "results", "transfer", "widgets/explorer"):
        for path in (package / part).rglob("*.py"):
            tree = ast.parse(path.read_text(encoding="utf-8"))
            docstrings = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
            nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]
            texts += [(part, node.value) for node in nodes if isinstance(node.value, str)]
    unused = [phrase for phrase in wording._IN_THE_FORM if not any(re.search(phrase, text) for _, text in texts)]
    of_input = [wording.reworded(text) for part, text in texts if part in ("io", "prepare")]
    with_arguments = [text for text in of_input if re.search(r" [a-z_]+=|\(--", text) and "overwrite=" not in text]
    assert not unused and not with_arguments


def test_the_input_tab_names_the_forms_controls_too(form, tmp_path):
    known = simulate(1200, seed=1)
    known.obs["cell_type"] = known.obs["cell_type"].astype(str)
    known.obs.loc[(known.obs["cell_type"] == "beta") & (known.obs["donor"] == "a"), "cell_type"] = "twin"
    upload(form.reference_source.upload, {"known.h5ad": h5ad(known, tmp_path)})
    upload(form.query_source.upload, {"mine.h5ad": h5ad(FIRST, tmp_path)})
    form.run.click()
    for explorer, words in ((form.explorer, "in a Cell table"), (ct.explore(form.query), "with label_map")):
        explorer.tabs.switch.value = "Input"
        assert f"Give them one name {words}" in shown(explorer.tabs.views["Input"].body.children[0])


def test_a_studys_missing_genes_can_count_as_zero_and_corrections_stay(form, tmp_path):
    files = {"study/a.h5ad": h5ad(FIRST, tmp_path), "study/b.h5ad": h5ad(SECOND[:, 5:].copy(), tmp_path)}
    source = form.query_source
    upload(form.reference_source.upload, {"known.h5ad": h5ad(simulate(200, seed=3), tmp_path)})
    assert form.reference_source.missing_genes.layout.display == "none"
    upload(source.upload_folder, files)
    assert source.loaded.n_vars == 595 and "set “Missing genes”" in shown(source.message)
    form.method.value = "linear"
    form.run.click()
    form.explorer.selection = [0, 70]
    form.explorer.relabel("mine")
    form.explorer.min_confidence = 0.9

    assert source.missing_genes.layout.display is None
    source.missing_genes.value = "zero"
    form.run.click()
    assert form.query.n_vars == 600 and "missing_genes='zero'" in shown(form.python)
    assert (form.query.obs["celltransfer"] == "mine").sum() == 2 and form.explorer.min_confidence == 0.9
    form.explorer.undo()
    source.missing_genes.index = 0
    form.run.click()
    assert form.query.n_vars == 595 and "mine" not in set(form.query.obs["celltransfer"])
