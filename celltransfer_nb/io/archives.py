"""zip and tar archives, unpacked into a temporary folder."""

import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import InputError

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz")
MAX_BYTES = 10_000_000_000
MAX_FILES = 50_000


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Only plain files are written, and only inside the folder. Their sizes are checked before they are."""
    with tempfile.TemporaryDirectory(prefix="celltransfer-") as temporary:
        folder = Path(temporary)
        (_unpack_zip if path.suffix.lower() == ".zip" else _unpack_tar)(path, folder)
        yield folder


def _unpack_zip(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
        _check_size(path, len(members), sum(member.file_size for member in members))
        for member in members:
            if member.flag_bits & 1:
                raise InputError(f"{path.name} needs a password. Unpack it first.")
            with archive.open(member) as content:
                _write(content, member.file_size, _place(path, folder, member.filename), path)


def _unpack_tar(path: Path, folder: Path) -> None:
    n_bytes = 0
    with tarfile.open(path) as archive:
        for n_files, member in enumerate(archive, 1):
            n_bytes += member.size
            _check_size(path, n_files, n_bytes)
            if member.isfile():
                _write(archive.extractfile(member), member.size, _place(path, folder, member.name), path)
            elif member.islnk():  # a second name for an earlier file, as in a study whose samples share a gene list
                original = _place(path, folder, member.linkname)
                n_bytes += original.stat().st_size
                _check_size(path, n_files, n_bytes)
                with original.open("rb") as content:
                    _write(content, original.stat().st_size, _place(path, folder, member.name), path)
        # tarfile takes a cut between two files for the end, which two blocks of zeros should mark.
        stream: Any = archive.fileobj
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it ends too early")
        stream.read(1 << 20)  # reaching the end checks a compressed file's checksum


def _check_size(path: Path, n_files: int, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES or n_files > MAX_FILES:
        raise InputError(
            f"{path.name} unpacks to more than the limit of {MAX_BYTES / 1e9:g} GB or {MAX_FILES:,} files. "
            "Unpack it yourself, and name the folder."
        )


def _place(path: Path, folder: Path, name: str) -> Path:
    inner = PureWindowsPath(name)  # this takes both kinds of slash, and knows drives
    if inner.anchor or any(not part.strip(". ") or ":" in part[:2] for part in inner.parts):
        raise InputError(f"{path.name} has a file that would land outside its folder ({name!r}). Ask for a new copy.")
    return folder.joinpath(*inner.parts)


def _write(content: Any, size: int, target: Path, path: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if size > shutil.disk_usage(target.parent).free:
        raise InputError(f"The temporary folder has no room for {path.name}. Unpack it yourself, and name the folder.")
    with target.open("wb") as file:
        shutil.copyfileobj(content, file)
