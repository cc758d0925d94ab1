"""Buttons that move files of any size between the browser and the server."""

import itertools
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

import anywidget
import traitlets

from ...errors import InputError
from ...io.atomic import replacing
from .messages import Message

MAX_UPLOAD = 2_000_000_000


class _FileButton(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("static") / "file_buttons.js"
    label = traitlets.Unicode().tag(sync=True)
    uploads = traitlets.Bool(False).tag(sync=True)

    def __init__(self, label: str, message: Message, step: Callable[..., tuple[dict, list[bytes]]]) -> None:
        super().__init__(label=label)
        self._scratch = tempfile.TemporaryDirectory()

        def reply(_: Any, request: dict[str, Any], buffers: list[memoryview]) -> None:
            content, pieces = {"failed": True}, list[bytes]()
            with message.catching():
                content, pieces = step(request, *buffers)
            self.send(content | {"view": request["view"]}, pieces)

        self.on_msg(reply)


class Upload(_FileButton):
    """Saves a file in `folder`, whole and under a name that is free, and hands its path to `done`."""

    def __init__(self, label: str, message: Message, folder: Path, done: Callable[[Path], None]) -> None:
        super().__init__(label, message, self._receive)
        self.uploads, self._folder, self._done = True, folder, done

    def _receive(self, request: dict[str, Any], piece: bytes = b"") -> tuple[dict, list[bytes]]:
        name, received = PureWindowsPath(request["name"]).name, Path(self._scratch.name) / "upload"
        with received.open("ab" if request["offset"] else "wb") as file:
            size = file.tell() + file.write(piece)
        if max(size, request["size"]) > MAX_UPLOAD:
            raise InputError(f"{name} is over the {MAX_UPLOAD / 1e9:g} GB limit for uploads. Copy it to the server.")
        if size == request["size"]:
            self._folder.mkdir(exist_ok=True)
            names = (f"{copy}_{name}" if copy > 1 else name for copy in itertools.count(1))
            path = next(self._folder / free for free in names if not (self._folder / free).exists())
            with replacing(path) as draft:
                shutil.move(received, draft)
            self._done(path)
        return {}, []


class Download(_FileButton):
    """Has `save` write a file at each click, so that it holds the state of that moment."""

    def __init__(self, label: str, message: Message, name: str, save: Callable[[Path], object]) -> None:
        super().__init__(label, message, self._give)
        self._path, self._save = Path(self._scratch.name) / name, save

    def _give(self, request: dict[str, Any]) -> tuple[dict, list[bytes]]:
        if not request["offset"]:
            self._save(self._path)
        with self._path.open("rb") as file:
            file.seek(request["offset"])
            piece, size = file.read(request["length"]), self._path.stat().st_size
        if request["offset"] + len(piece) == size:
            self._path.unlink()
        return {"name": self._path.name, "size": size}, [piece]
