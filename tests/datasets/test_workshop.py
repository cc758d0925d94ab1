import celltransfer_nb as ct


def test_a_copied_folder_works_without_a_connection(real_files, tmp_path, monkeypatch):
    ct.datasets.copy_tutorials(tmp_path / "room" / "stick")
    assert len(real_files.requests) == 7
    monkeypatch.delenv("CELLTRANSFER_DATA")
    monkeypatch.chdir(tmp_path / "room" / "stick")
    assert ct.datasets.pbmc()["5p"].n_obs == 543
    assert ct.datasets.reference("human-blood").n_obs == 2828
    assert len(real_files.requests) == 7


def test_copying_again_keeps_an_attendees_work(mirror, tmp_path):
    first, *others = ct.datasets.copy_tutorials(tmp_path, fetch=False)
    first.write_text("my notes")
    others[0].unlink()
    ct.datasets.copy_tutorials(tmp_path, fetch=False)
    assert first.read_text() == "my notes"
    assert len(list(tmp_path.glob("*.ipynb"))) == 10
    assert not mirror.requests


def test_the_10x_example_reads_back_and_never_replaces_a_folder(real_files, tmp_path):
    cells = ct.read(ct.datasets.example_10x(tmp_path / "sample"))
    assert cells.shape == (1490, 14053)
    assert "cell_type" not in cells.obs
    (tmp_path / "mine").mkdir()
    assert not list(ct.datasets.example_10x(tmp_path / "mine").iterdir())


def test_the_other_10x_example_is_the_5_prime_sample_as_counts(real_files, tmp_path):
    counts, logs = ct.read(ct.datasets.example_10x(tmp_path / "sample", "pbmc")).X, ct.datasets.pbmc()["5p"].X
    ratios = counts[:1].data / logs[:1].expm1().data
    assert counts.shape == (543, 1764) and ratios.max() < 1.001 * ratios.min()
