"""The files that a command writes: all checked before the work starts, and saved after it."""

from argparse import Namespace
from collections.abc import Callable, Collection
from pathlib import Path

from ..errors import InputError
from ..io.output import NameTaken, Output, check_output
from .inputs import check_not_an_input

Writer = Callable[[Path], object]


class Outputs:
    def __init__(self, arguments: Namespace, tell: Callable[[str], None]) -> None:
        self._arguments, self._tell = arguments, tell
        self._checked: dict[Path, Output] = {}

    def add(self, *paths: Path | None, suffixes: Collection[str] = ()) -> None:
        for path in filter(None, paths):
            # First, so that the refusal does not advise --overwrite for an input.
            check_not_an_input(path.expanduser(), self._arguments)
            output = check_output(path, suffixes, overwrite=self._arguments.overwrite)
            if any(output.path.resolve() == other.path.resolve() for other in self._checked.values()):
                raise InputError("Two outputs have the same name. Give each its own.")
            self._checked[path] = output

    def save(self, writers: dict[Path | None, Writer]) -> None:
        """Each writer gets a draft's path. A name that another job has taken does not stop the other files."""
        clashes = []
        for path, write in writers.items():
            if path is None:
                continue
            try:
                with self._checked[path].writing() as draft:
                    write(draft)
            except NameTaken as clash:
                clashes.append(str(clash))
            else:
                self._tell(f"Wrote {path}")
        if clashes:
            raise InputError(" ".join(clashes))
