import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """An explorer saves what is clicked in the working folder."""
    monkeypatch.chdir(tmp_path)
