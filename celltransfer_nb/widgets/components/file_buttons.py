"""Buttons that move files of any size between the browser and the server."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, TypeAlias

import anywidget
import traitlets

from ...errors import InputError
from .messages import Message
from .script import script

MAX_UPLOAD = 2_000_000_000
# What lies beside a pipeline's matrices, at up to a thousand times their size.
_NO_CELLS = re.compile(
    r".*\.(bam|bai|csi|cram|crai|cloupe|html|f(ast)?q(\.gz)?)|.*molecule_info\.h5|\._.*|\.DS_Store", re.IGNORECASE
)

Reply: TypeAlias = tuple[dict[str, Any], list[bytes]]


class _FileButton(anywidget.AnyWidget):
    _esm = script("file_buttons.js")
    label = traitlets.Unicode().tag(sync=True)
    takes = traitlets.Unicode().tag(sync=True)  # empty for a download

    def __init__(self, label: str, message: Message, step: Callable[..., Reply], takes: str = "") -> None:
        super().__init__(label=label, takes=takes)

        def reply(_: Any, request: dict[str, Any], buffers: list[memoryview]) -> None:
            content, pieces = {"failed": True}, list[bytes]()
            with message.catching():
                content, pieces = step(request, *buffers)
            self.send(content | {"view": request["view"]}, pieces)

        self.on_msg(reply)


class Upload(_FileButton):
    """Once all that was picked has arrived whole, hands `done` the files, or the folder, to move where they belong."""

    def __init__(
        self,
        label: str,
        message: Message,
        done: Callable[[list[Path]], None],
        takes: Literal["file", "files", "folder"] = "file",
    ) -> None:
        super().__init__(label, message, self._receive, takes)
        self._done = done
        self._arrivals: dict[float, _Arrival] = {}  # by the view that sends them

    def _receive(self, request: dict[str, Any], piece: bytes = b"") -> Reply:
        view = request["view"]
        if request["step"] == "begin":
            arrival = self._arrivals[view] = _Arrival(request["files"])
            return {"wanted": list(arrival.paths), "size": arrival.size}, []
        if request["step"] == "piece":
            self._arrivals[view].add(request["number"], piece)
        else:
            arrival = self._arrivals.pop(view)
            with arrival.scratch:
                self._done(arrival.finish())
        return {}, []


class _Arrival:
    """The files of one upload, in a temporary folder."""

    def __init__(self, files: list[dict[str, Any]]) -> None:
        names = {number: _inside(file["name"]) for number, file in enumerate(files)}
        wanted = [number for number, name in names.items() if not _NO_CELLS.fullmatch(name.name)]
        if not wanted:
            raise InputError(f"{names[0]} holds no matrix of cells. Choose Cell Ranger's filtered_feature_bc_matrix.")
        self.sizes = {number: files[number]["size"] for number in wanted}
        self.size = sum(self.sizes.values())
        if self.size > MAX_UPLOAD:
            raise InputError(
                f"That is {self.size / 1e9:.1f} GB, and the limit for uploads is {MAX_UPLOAD / 1e9:g} GB. "
                "Copy it to the server, and give its path."
            )
        self.scratch = tempfile.TemporaryDirectory()
        self.paths = {number: self.scratch.name / names[number] for number in wanted}
        for path in self.paths.values():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()

    def add(self, number: int, piece: bytes) -> None:
        with self.paths[number].open("ab") as file:
            file.write(piece)

    def finish(self) -> list[Path]:
        for number, path in self.paths.items():
            if path.stat().st_size != self.sizes[number]:
                raise InputError(f"{path.name} did not arrive whole, so nothing was kept. Upload it again.")
        return sorted(Path(self.scratch.name).iterdir())


def _inside(name: str) -> Path:
    """A browser's name for a file, as a path that cannot leave its folder."""
    path = PureWindowsPath(name)
    return Path(*(part for part in path.parts if part not in (path.anchor, "..")))


class Download(_FileButton):
    """Has `save` write a file at each click, so that it holds the state of that moment."""

    def __init__(self, label: str, message: Message, name: str, save: Callable[[Path], object]) -> None:
        super().__init__(label, message, self._give)
        self._scratch = tempfile.TemporaryDirectory()
        self._path, self._save = Path(self._scratch.name) / name, save

    def _give(self, request: dict[str, Any]) -> Reply:
        if not request["offset"]:
            self._path.unlink(missing_ok=True)  # left by a page that was closed halfway
            self._save(self._path)
        with self._path.open("rb") as file:
            file.seek(request["offset"])
            piece, size = file.read(request["length"]), self._path.stat().st_size
        if request["offset"] + len(piece) == size:
            self._path.unlink()
        return {"name": self._path.name, "size": size}, [piece]
