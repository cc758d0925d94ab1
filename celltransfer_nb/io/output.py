"""A place for a result: checked before the work starts, and written without harm to another job's result."""

import itertools
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .atomic import drafting, flush, move_if_free, move_over
from .folders import is_zarr

Stamp = tuple[int, int] | None


class NameTaken(InputError):
    """Another job wrote to an output's path first."""


@dataclass(frozen=True)
class Output:
    path: Path
    stamp: Stamp  # of the file that was there at the check, which is the only one that may be replaced

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a temporary path of the same name, and move what was written there onto `path` on success.

        Raises NameTaken if another job has written `path` since the check. Both results are then kept.
        """
        target = self.path.resolve()
        try:
            with drafting(target) as draft:
                draft = draft.with_name(self.path.name)  # a link's ending may differ from its target's
                yield draft
                flush(draft)
                self._put_in_place(draft, target)
        except OSError as error:
            if error.errno is None:
                raise
            raise OSError(error.errno, error.strerror, str(self.path)) from error  # the draft's name means nothing

    def _put_in_place(self, draft: Path, target: Path) -> None:
        if self.stamp is not None and self.stamp == _stamp(target):
            move_over(draft, target)
        elif not move_if_free(draft, target):
            spare = self._keep_beside(draft, target)
            raise NameTaken(
                f"Something else wrote {self.path} while this job ran. That was left as it is, "
                f"and this result is in {spare}."
            )

    def _keep_beside(self, draft: Path, target: Path) -> Path:
        names = (target.with_name(f"{self.path.stem}_{number}{self.path.suffix}") for number in itertools.count(2))
        return next(name for name in names if move_if_free(draft, name))


def check_output(path: str | os.PathLike[str], suffixes: Collection[str] = (), *, overwrite: bool) -> Output:
    """Refuse a place that cannot be written to, which is best known before a long job."""
    path = Path(path).expanduser()
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path.name}: the name must end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist or is read-only.")
    if path.is_dir() and not is_zarr(path):
        raise InputError(f"Cannot write {path}: it is a folder that holds something else. Choose another name.")
    stamp = _stamp(path)
    if stamp is not None and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with overwrite=True (--overwrite).")
    return Output(path, stamp)


def _stamp(path: Path) -> Stamp:
    """Without the inode's number, which some drives make up anew."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size
