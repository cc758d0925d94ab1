import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import celltransfer_nb as ct
from tests.cache import fill_cache
from tests.simulate import simulate

settings.register_profile(
    "quick", max_examples=15, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CELLTRANSFER_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skips are not allowed here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real data sets in ../shared, which are not part of the repository")
    return folder


@pytest.fixture(scope="session")
def full_cache(shared, tmp_path_factory):
    fill_cache(folder := tmp_path_factory.mktemp("cache"), shared)
    return folder


@pytest.fixture
def downloaded(full_cache, monkeypatch):
    """The shared folder's references and workshop data, as if they had been fetched."""
    monkeypatch.setenv("CELLTRANSFER_DATA", str(full_cache))


@pytest.fixture
def nothing_downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("CELLTRANSFER_DATA", str(tmp_path / "empty cache"))


@pytest.fixture
def pair():
    return simulate(400, seed=1), simulate(300, batch=0.3, seed=2)


@pytest.fixture(scope="session")
def annotated_once():
    return ct.annotate(
        simulate(300, batch=0.3, seed=2), simulate(400, seed=1), label_key="cell_type", progress=False, copy=True
    )


@pytest.fixture
def annotated(annotated_once):
    return annotated_once.copy()
