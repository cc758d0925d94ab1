"""Choosing one side's cells: an example, a file on the server or an upload."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets as widgets
from anndata import AnnData

from ... import datasets
from ...errors import InputWarning
from ...io.folders import is_matrix_folder
from ...io.reading import SHEET_SUFFIXES, TABLE_SUFFIXES, holds_cells, is_large, is_readable, read, suffix_of
from ...io.study import study_of
from ...prepare.notes import some
from ...results.columns import Columns
from ...transfer.models.model import Model, load
from ..components import controls
from ..components.file_buttons import Upload
from ..components.messages import Message

MAX_LISTED = 300
MAX_DEPTH = 3
MODEL_SUFFIXES = (".model", ".safetensors")
FIELD = {"style": {"description_width": "7em"}, "layout": {"width": "36em", "max_width": "100%"}}


class Example(NamedTuple):
    loader: str
    part: int | str


EXAMPLES = {
    "human pancreas (Baron)": Example("demo", 0),
    "mouse pancreas (Baron)": Example("demo", 1),
    "human pancreas (Segerstolpe; downloads)": Example("pancreas", "segerstolpe"),
    "human pancreas (Muraro; downloads)": Example("pancreas", "muraro"),
    "blood, 10x 3' (downloads)": Example("pbmc", "3p"),
    "blood, 10x 5' (downloads)": Example("pbmc", "5p"),
    "blood, control (Kang; downloads)": Example("kang", "control"),
    "blood, interferon (Kang; downloads)": Example("kang", "stimulated"),
}
_ELSEWHERE = "Another path on the server…"


def files_under(folder: Path, depth: int = MAX_DEPTH) -> Iterator[Path]:
    """What could be opened, the nearest first."""
    entries = sorted(path for path in folder.glob("[!._]*") if os.access(path, os.R_OK))
    found = [path for path in entries if is_readable(path) or path.suffix.lower() in (*MODEL_SUFFIXES, *SHEET_SUFFIXES)]
    yield from found
    for path in entries:
        if depth > 1 and path.is_dir() and path not in found and not (path / "pyvenv.cfg").exists():
            inner = list(itertools.islice(files_under(path, depth - 1), MAX_LISTED))
            if sum(one.parent == path and is_readable(one) for one in inner) > 1:  # it may be a study
                yield path
            yield from inner


def _has_orientation(path: Path) -> bool:
    return is_matrix_folder(path) if path.is_dir() else suffix_of(path) in (*TABLE_SUFFIXES, ".mtx")


class Source(widgets.VBox):
    """`loaded` is the chosen cells, or a model, or None, and `code` is the Python that gives it."""

    more_choices: tuple[str, ...] = ()

    def __init__(
        self, side: str, folder: Path, changed: Callable[[], None], more_fields: Sequence[widgets.Widget] = ()
    ) -> None:
        self.side, self.folder, self._changed = side, folder, changed
        self.loaded: Any = None
        self.code, self.message = "", Message()
        self._annotated: dict[str, AnnData] = {}
        self._listing = False
        self.choice = widgets.Dropdown(description=side.capitalize(), **FIELD)
        self.path = widgets.Text(description="Path", placeholder="then press Enter", continuous_update=False, **FIELD)
        self.table = widgets.Dropdown(description="Cell table", **FIELD)
        orientations = [("where the names show", None), ("rows", "rows"), ("columns", "columns")]
        self.genes_in = widgets.Dropdown(description="Genes are in", options=orientations, **FIELD)
        self._table_row = self._with_upload(self.table, f"Upload {side} table")
        first_row = self._with_upload(self.choice, f"Upload {side}")
        super().__init__([first_row, *more_fields, self.path, self._table_row, self.genes_in, self.message])
        self.list_files()
        self._show_fields()
        for field in (self.choice, self.path, self.table, self.genes_in):
            field.observe(self._load, "value")

    def list_files(self) -> None:
        files = list(itertools.islice(files_under(self.folder), MAX_LISTED))
        examples = [(f"Example: {name}", example) for name, example in EXAMPLES.items()]
        self._offer(
            self.choice,
            [("Choose…", ""), *((label, label) for label in self.more_choices), *examples, (_ELSEWHERE, _ELSEWHERE)],
            files,
        )
        tables = [path for path in files if suffix_of(path) in SHEET_SUFFIXES]
        self._offer(self.table, [("None: labels and donors, if any, are in the file", "")], tables)

    @property
    def name(self) -> str | None:
        """What a report calls the data. It has no folders, since reports are sent to others."""
        if isinstance(self.choice.value, Example):
            return self.choice.label.removeprefix("Example: ").replace("; downloads", "")
        return None if (file := self._file()) is None else file.name

    def keep(self) -> None:
        """If a person corrects these cells, choosing them again after other data gives this object back."""
        if isinstance(self.loaded, AnnData):
            self._annotated[self.code] = self.loaded

    def _offer(self, field: widgets.Dropdown, fixed: list[tuple[str, Any]], files: list[Path]) -> None:
        chosen, self._listing = field.value, True
        files = [*dict.fromkeys([*files, *([chosen] if isinstance(chosen, Path) else [])])]
        controls.offer(field, fixed + [(path.relative_to(self.folder).as_posix(), path) for path in files])
        self._listing = False

    def _with_upload(self, field: widgets.Dropdown, label: str) -> widgets.HBox:
        def choose(path: Path) -> None:
            fixed = [option for option in field.options if not isinstance(option[1], Path)]
            self._offer(field, fixed, [*(value for _, value in field.options if isinstance(value, Path)), path])
            field.value = path

        return widgets.HBox([field, Upload(label, self.message, self.folder / "uploads", choose)])

    def _file(self) -> Path | None:
        if self.choice.value == _ELSEWHERE and (typed := self.path.value.strip(" \"'")):
            return self.folder / Path(typed).expanduser()
        return self.choice.value if isinstance(self.choice.value, Path) else None

    def _show_fields(self) -> None:
        file = self._file()
        controls.show(self.path, self.choice.value == _ELSEWHERE)
        controls.show(self._table_row, file is not None and not isinstance(self.loaded, Model))
        controls.show(self.genes_in, file is not None and _has_orientation(file))

    def _load(self, change: Any) -> None:
        if self._listing:
            return
        if change["owner"] in (self.choice, self.path):  # another file's table and orientation do not carry over
            self._listing = True
            self.table.value, self.genes_in.index, self._listing = "", 0, False
        self.load()

    def load(self) -> None:
        self.loaded, self.code = None, ""
        self._annotated = {code: cells for code, cells in self._annotated.items() if Columns(cells).was_corrected}
        self.message.say("Loading…")
        with self.message.catching():
            self.code, opener = self._recipe()
            with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
                self.loaded = self._annotated[self.code] if self.code in self._annotated else opener()
            cautions = [str(warning.message) for warning in caught if warning.category is InputWarning]
            show = self.message.alert if cautions else self.message.say  # the check knows nothing of these
            show(" ".join([self._summary(self.loaded), *cautions]))
        self._show_fields()
        self._changed()

    def _summary(self, loaded: Any) -> str:
        if isinstance(loaded, Model):
            return f"A {loaded.method} model of {len(loaded.types)} types."
        if loaded is None:
            return ""
        size = f"{loaded.n_obs:,} cells, {loaded.n_vars:,} features"
        if study := study_of(loaded):
            names = loaded.obs[study.sample_key].unique()
            return f"{size}, in {len(names):,} samples: {some(names, 12)}."
        return f"{size}."

    def _recipe(self) -> tuple[str, Callable[[], Any]]:
        choice, file = self.choice.value, self._file()
        if isinstance(choice, Example):
            code = f"ct.datasets.{choice.loader}()[{choice.part!r}]"
            return code, lambda: getattr(datasets, choice.loader)()[choice.part]
        if file is None:
            return "", lambda: None
        if self.side == "reference" and not holds_cells(file):
            return f"ct.load({file.as_posix()!r})", lambda: load(file)
        labels = self.table.value and self.table.value.as_posix()
        given = {"labels": labels, "genes_in": self.genes_in.value, "backed": is_large(file)}
        options: dict[str, Any] = {name: value for name, value in given.items() if value}
        arguments = "".join(f", {name}={value!r}" for name, value in options.items())
        return f"ct.read({file.as_posix()!r}{arguments})", lambda: read(file, **options)
