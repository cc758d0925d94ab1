"""Writing that leaves either the old file or the new one, never half of either."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path of the same name, and move what was written there onto `path` on success.

    Of two writers the later one wins, which suits a cache. A user's result is written through an `Output`.
    """
    target = Path(path).expanduser().resolve()
    with drafting(target) as draft:
        yield draft
        flush(draft)
        move_over(draft, target)


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Yield a path of the same name in a temporary folder. Whatever is left there is removed."""
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist. Create it first.")
    # Beside the target, because a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder) / target.name


def flush(draft: Path) -> None:
    """A network drive may report a full disk only now."""
    if draft.is_file():
        with draft.open("rb+") as file:
            os.fsync(file.fileno())


def move_over(draft: Path, target: Path) -> None:
    """Give the draft the name `target`, in place of whatever has it."""
    if target.exists():
        if target.is_dir() != draft.is_dir():
            raise InputError(f"Cannot write {target}: a {'folder' if target.is_dir() else 'file'} has that name.")
        shutil.copymode(target, draft)
    if target.is_dir():
        _swap_folder(draft, target)
    else:
        draft.replace(target)


def move_if_free(draft: Path, target: Path) -> bool:
    """Give the draft the name `target`, unless that is taken. Of two callers at once, only one gets it."""
    try:
        if draft.is_dir():
            draft.rename(target)  # no system renames a folder onto one that holds something
            return True
        target.touch(exist_ok=False)  # a hard link would claim the name too, but not every drive has those
    except OSError:
        if target.exists():
            return False
        raise
    try:
        draft.replace(target)
    finally:
        if draft.exists():
            target.unlink()
    return True


def _swap_folder(draft: Path, target: Path) -> None:
    """No portable call replaces a folder, so the old one steps aside, whole, for the instant between two renames."""
    old = target.replace(draft.with_name(f"old-{target.name}"))
    try:
        draft.replace(target)
    except BaseException:
        old.replace(target)
        raise
