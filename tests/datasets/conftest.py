import dataclasses
import functools
import hashlib
import http.server
import threading
from unittest.mock import Mock

import pooch  # noqa: F401  (its logger keeps the stderr of the first import, which must not be one test's)
import pytest

from celltransfer_nb.datasets import registry
from tests.cache import fill_cache


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.server.stalls:
            self.server.stalls.pop()
            threading.Event().wait(0.3)
        else:
            super().do_GET()

    def log_message(self, *_):
        self.server.requests.append(self.path)


class Mirror:
    """A loopback server that stands in for every download's address."""

    def __init__(self, folder, server):
        self.folder, self.requests, self.stalls = folder, server.requests, server.stalls

    def pin(self, name):
        """Make the stand-in that was written to the folder the expected file."""
        content, source = (self.folder / name).read_bytes(), registry.SOURCES[name]
        if source.git_blob:
            hashes = {"git_blob": hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()}
        else:
            hashes = {"sha256": hashlib.sha256(content).hexdigest()}
        registry.SOURCES[name] = dataclasses.replace(source, **hashes)


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    (folder := tmp_path / "mirror").mkdir()
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=folder))
    server.requests, server.stalls = [], []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name, source in registry.SOURCES.items():
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        monkeypatch.setitem(registry.SOURCES, name, dataclasses.replace(source, url=url))
    monkeypatch.setenv("CELLTRANSFER_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", Mock())  # no pause between attempts
    yield Mirror(folder, server)
    server.shutdown()
    server.server_close()


@pytest.fixture
def real_files(mirror, shared):
    fill_cache(mirror.folder, shared)
    return mirror
