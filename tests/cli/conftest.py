import pytest

import celltransfer_nb as ct
from celltransfer_nb.cli import main
from tests.prepare.forms import clean


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for side in ("reference", "query"):
        ct.write(clean(side), f"{side}.h5ad")

    def run(line):
        try:
            code = main(line.split())
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run
