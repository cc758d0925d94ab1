"""With no option given, what a person does on the page outlives the kernel."""

from pathlib import Path

import pytest

import celltransfer_nb as ct
from celltransfer_nb.results.fields import Fields
from tests.simulate import TYPES, simulate


def relabel(explorer, cells, label):
    explorer.select(cells)
    explorer.bar.picker._handle_custom_msg({"label": label}, [])


def work_on(query):
    lines = Fields(query).thresholds
    return query.obs["celltransfer_manual"].dropna().to_dict(), lines.confidence.tolist(), lines.novelty


@pytest.fixture
def worked(annotated):
    explorer = ct.explore(annotated.copy())
    relabel(explorer, [0, 1], "tip cell")
    explorer.thresholds.novelty.value = 0.3
    explorer.thresholds.type_menu.label = "beta"
    explorer.thresholds.confidence.value = 0.9
    yield explorer
    explorer.close()


def test_corrections_and_thresholds_come_back_and_say_so(worked, annotated):
    assert "kept in <code>corrections" in worked.footer.value
    again = ct.explore(annotated)
    assert work_on(annotated) == ({"cell2-0": "tip cell", "cell2-1": "tip cell"}, [0.58, 0.9, 0.58, 0.58], 0.3)
    assert "Your earlier corrections and thresholds are back" in again.header.value and again.novelty == 0.3


def test_looking_and_code_leave_no_file(annotated):
    explorer = ct.explore(annotated)
    explorer.selection, explorer.min_confidence = [0], 0.9
    explorer.relabel("by code")
    assert not list(Path().iterdir())


def test_a_line_of_code_that_is_deleted_leaves_nothing_behind(worked, annotated):
    before = work_on(worked.query)
    ct.relabel(worked.query, [5], "slip")
    ct.set_threshold(worked.query, min_confidence=0.2)
    worked.refresh()
    relabel(worked, [1], "tip cell")
    ct.explore(annotated)
    assert work_on(annotated) == before


def test_thresholds_that_code_has_set_since_win(worked, annotated):
    ct.set_threshold(annotated, min_confidence=0.7)
    ct.explore(annotated)
    assert work_on(annotated)[1:] == ([0.7] * 4, 0.5)


def test_code_can_put_the_thresholds_back_for_good(worked, annotated):
    worked.set_threshold()
    worked.novelty = 0.5
    ct.explore(annotated)
    assert work_on(annotated)[1:] == ([0.58] * 4, 0.5)


def test_running_the_cells_again_loses_nothing(worked, annotated, pair):
    ct.annotate(worked.query, pair[0], label_key="cell_type", progress=False)
    worked.refresh()
    ct.explore(worked.query)
    last = ct.explore(worked.query)
    last.thresholds.novelty.value = 0.2
    last.bar.undo.click()
    ct.explore(annotated)
    assert work_on(annotated) == ({}, [0.58, 0.9, 0.58, 0.58], 0.2)


def test_another_reference_or_log_file_false_starts_clean(worked, annotated):
    clean = work_on(annotated)
    relabel(ct.explore(annotated.copy(), log_file=False), [9], "not kept")
    ct.explore(annotated, log_file=False)
    assert work_on(annotated) == clean
    other = annotated.copy()
    ct.annotate(other, simulate(300, types=TYPES[:3], seed=7), label_key="cell_type", progress=False)
    assert not ct.explore(other).corrections
    assert [entry["label"] for entry in ct.explore(annotated).corrections] == ["tip cell"]


@pytest.mark.parametrize("log_file", [None, "mine.json"])
def test_an_undone_correction_from_the_querys_own_file_stays_undone_until_redone(annotated, log_file):
    ct.relabel(annotated, [0], "right")
    ct.relabel(annotated, [1], "wrong")
    explorer = ct.explore(annotated.copy(), log_file=log_file)
    explorer.bar.undo.click()
    explorer.thresholds.confidence.value = 0.8
    ct.explore(again := annotated.copy(), log_file=log_file)
    assert work_on(again) == ({"cell2-0": "right"}, [0.8] * 4, 0.5)
    explorer.bar.redo.click()
    ct.explore(annotated, log_file=log_file)
    assert list(work_on(annotated)[0].values()) == ["right", "wrong"]


def test_a_folder_that_cannot_be_made_is_said_and_tried_again(annotated):
    Path("corrections").write_text("my notes")
    explorer = ct.explore(annotated.copy())
    relabel(explorer, [0], "one")
    assert "changes are not saved" in explorer.header.value
    Path("corrections").unlink()
    explorer.select([])
    assert "not saved" not in explorer.header.value and ct.explore(annotated).corrections


def test_a_late_slide_moves_the_type_that_it_was_made_on(worked):
    of_beta = worked.thresholds.confidence
    worked.thresholds.type_menu.label = "alpha"
    of_beta.value = 0.7
    assert work_on(worked.query)[1] == [0.58, 0.7, 0.58, 0.58]
