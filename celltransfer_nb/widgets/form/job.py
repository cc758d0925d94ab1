"""The form's choices at one moment, and the Python that does the same."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, eq=False)
class Job:
    query: Any
    reference: Any
    options: dict[str, Any]  # of `annotate`
    loading: str  # the Python that makes `reference`, `query` and, for several references, `matches`
    versions: list[int | None]  # of the chosen files
    query_name: str | None
    reference_name: str | None
    query_label: str  # as in the menu
    title: str  # the query's name, for the names of files

    def is_same(self, other: "Job") -> bool:
        return (self._labelling, self.versions) == (other._labelling, other.versions)

    def python(self, afterwards: str = "", log: Path | None = None) -> str:
        """`afterwards` are the lines for what a person changed."""
        # Before the writing, since it takes away a correction in the query's file that was undone in the form.
        log_file = f", log_file={log.as_posix()!r}" if log else ""
        return (
            f"import celltransfer_nb as ct\n\n{self._labelling}{afterwards}"
            f"explorer = ct.explore(query{log_file})\n"
            f"ct.write(query, {self._free_output()!r}, overwrite=True)\n"
            "explorer"
        )

    @property
    def _labelling(self) -> str:
        options = (
            f", {name}={'matches' if name == 'label_map' else repr(value)}" for name, value in self.options.items()
        )
        return f"{self.loading}ct.annotate(query, reference{''.join(options)})\n"

    def _free_output(self) -> str:
        """So that the code replaces no file but its own."""
        names = (f"{self.title}_labelled{f'_{copy}' if copy > 1 else ''}.h5ad" for copy in itertools.count(1))
        return next(name for name in names if not Path(name).exists())
