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
    """Yield a temporary path of the same name, and move what was written there onto `path` on success."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    # Beside the target, because a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent, ignore_cleanup_errors=True) as folder:
        draft = Path(folder) / target.name
        yield draft
        if target.exists() and target.is_dir() != draft.is_dir():
            raise InputError(f"Cannot write {path}: a {'folder' if target.is_dir() else 'file'} has that name.")
        if draft.is_file():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        if target.is_dir():
            _swap_folder(draft, target)
        else:
            draft.replace(target)


def _swap_folder(draft: Path, target: Path) -> None:
    """No portable call replaces a folder, so the old one steps aside, whole, for the instant between two renames."""
    old = target.replace(draft.with_name(f"old-{target.name}"))
    try:
        draft.replace(target)
    except BaseException:
        old.replace(target)
        raise
