import pytest

from tests.browser.harness import NO_CHROMIUM, Server, chromium


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, it holds the event loop that notebook tests need."""
    with chromium() as found:
        if found is None:
            pytest.skip(NO_CHROMIUM)
        yield found


@pytest.fixture(scope="module")
def jupyter(browser, tmp_path_factory):
    with Server(browser, tmp_path_factory.mktemp("jupyter")) as server:
        yield server
