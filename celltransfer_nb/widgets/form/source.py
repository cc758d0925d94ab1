"""Choosing one side's cells: an example, a file on the server or an upload."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets as widgets
from anndata import AnnData

from ... import datasets
from ...errors import InputWarning
from ...io.folders import is_matrix_folder, is_zarr
from ...io.reading import SHEET_SUFFIXES, TABLE_SUFFIXES, holds_cells, is_large, read, suffix_of
from ...io.study import study_of
from ...prepare.notes import some
from ...transfer.models.model import Model, load
from ..components import controls
from ..components.file_buttons import Upload
from .layout import FIELD, WRAPPING
from .listing import Listing
from .uploads import Uploads
from .wording import FormMessage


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
_ORIENTATIONS = [("where the names show", None), ("rows", "rows"), ("columns", "columns")]
_MISSING_GENES = [("leave out genes that some samples lack", None), ("count them as zero in those samples", "zero")]


def _has_orientation(path: Path) -> bool:
    return is_matrix_folder(path) if path.is_dir() else suffix_of(path) in (*TABLE_SUFFIXES, ".mtx")


class Source(widgets.VBox):
    """`loaded` is the chosen cells, or a model, or None, and `code` is the Python that gives it."""

    more_choices: tuple[str, ...] = ()
    takes_models = False

    def __init__(
        self, side: str, listing: Listing, changed: Callable[[], None], more_fields: Sequence[widgets.Widget] = ()
    ) -> None:
        self.side, self.listing, self._changed = side, listing, changed
        self.loaded: Any = None
        self.version: int | None = None  # when the file that was read had last been written
        self.code, self.message = "", FormMessage()
        self.uploads, self._is_setting = Uploads(listing.folder), False
        self.choice = widgets.Dropdown(description=side.capitalize(), **FIELD)
        self.path = widgets.Text(description="Path", placeholder="then press Enter", continuous_update=False, **FIELD)
        self.table = widgets.Dropdown(description="Cell table", **FIELD)
        self.genes_in = widgets.Dropdown(description="Genes are in", options=_ORIENTATIONS, **FIELD)
        self.missing_genes = widgets.Dropdown(description="Missing genes", options=_MISSING_GENES, **FIELD)
        self.upload = Upload(f"Upload {side}", self.message, self._take_cells, "files")
        self.upload_folder = Upload("Upload a folder", self.message, self._take_cells, "folder")
        self.upload_table = Upload(f"Upload {side} table", self.message, self._take_table)
        first_row = widgets.HBox([self.choice, self.upload, self.upload_folder], layout=WRAPPING)
        self._table_row = widgets.HBox([self.table, self.upload_table], layout=WRAPPING)
        options = [self._table_row, self.genes_in, self.missing_genes]
        super().__init__([first_row, *more_fields, self.path, *options, self.message])
        listing.follow(self._offer_files)
        self._show_fields()
        for field in (self.choice, self.path, self.table, self.genes_in, self.missing_genes):
            field.observe(self._load, "value")

    def list_files(self) -> None:
        self.listing.refresh()

    @property
    def name(self) -> str | None:
        """What a report calls the data. It has no folders, since reports are sent to others."""
        if isinstance(self.choice.value, Example):
            return self.choice.label.removeprefix("Example: ").replace("; downloads", "")
        return None if (file := self._file()) is None else file.name

    @property
    def label(self) -> str:
        """The choice, as a person would know it again."""
        return self.path.value if self.choice.value == _ELSEWHERE else self.choice.label

    def _offer_files(self, files: list[Path]) -> None:
        examples = [(f"Example: {name}", example) for name, example in EXAMPLES.items()]
        more = [(label, label) for label in self.more_choices]
        self._offer(self.choice, [("Choose…", ""), *more, *examples, (_ELSEWHERE, _ELSEWHERE)], files)
        tables = [path for path in files if suffix_of(path) in SHEET_SUFFIXES]
        self._offer(self.table, [("None: labels and donors, if any, are in the file", "")], tables)

    def _offer(self, field: widgets.Dropdown, fixed: list[tuple[str, Any]], files: list[Path]) -> None:
        chosen, self._is_setting = field.value, True
        files = [*dict.fromkeys([*files, *([chosen] if isinstance(chosen, Path) else [])])]
        controls.offer(field, fixed + [self._option(path) for path in files])
        self._is_setting = False

    def _option(self, path: Path) -> tuple[str, Path]:
        return path.relative_to(self.listing.folder).as_posix(), path

    def _take_cells(self, picked: list[Path]) -> None:
        if (path := self.uploads.keep_cells(picked)) is None:
            self.choice.value = ""  # or Run would label the sample before
            self.message.say(self.uploads.lacking)
        else:
            self._choose(self.choice, path)

    def _take_table(self, picked: list[Path]) -> None:
        self._choose(self.table, self.uploads.keep_table(picked[0], SHEET_SUFFIXES))

    def _choose(self, field: widgets.Dropdown, path: Path) -> None:
        """Even a file that the menus would not offer, so that reading it says what is wrong with it."""
        self.listing.refresh()
        self._is_setting = True
        controls.offer(field, dict.fromkeys([*field.options, self._option(path)]))
        self._is_setting = False
        field.value = path

    def _file(self) -> Path | None:
        if self.choice.value == _ELSEWHERE and (typed := self.path.value.strip(" \"'")):
            return self.listing.folder / Path(typed).expanduser()
        return self.choice.value if isinstance(self.choice.value, Path) else None

    def _show_fields(self) -> None:
        file = self._file()
        controls.show(self.path, self.choice.value == _ELSEWHERE)
        controls.show(self._table_row, file is not None and not isinstance(self.loaded, Model))
        controls.show(self.genes_in, file is not None and _has_orientation(file))
        is_joined = file is not None and suffix_of(file) != ".h5ad" and not is_zarr(file)
        controls.show(
            self.missing_genes, is_joined and isinstance(self.loaded, AnnData) and bool(study_of(self.loaded))
        )

    def _load(self, change: Any) -> None:
        if self._is_setting:
            return
        if change["owner"] in (self.choice, self.path):  # another file's table and options do not carry over
            self._is_setting = True
            self.table.index = self.genes_in.index = self.missing_genes.index = 0
            self._is_setting = False
            if self.choice.value:
                self.uploads.stop_waiting()
        self.load()

    def load(self) -> None:
        self.loaded, self.code = None, ""
        self.message.say("Loading…")
        with self.message.catching():
            self.code, opener = self._recipe()
            with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
                self.loaded = opener()
            self.version = None if (file := self._file()) is None else file.stat().st_mtime_ns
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
        if self.takes_models and not holds_cells(file):
            return f"ct.load({file.as_posix()!r})", lambda: load(file)
        labels = self.table.value and self.table.value.as_posix()
        given = {"labels": labels, "genes_in": self.genes_in.value, "missing_genes": self.missing_genes.value}
        given["backed"] = is_large(file)
        options: dict[str, Any] = {name: value for name, value in given.items() if value}
        arguments = "".join(f", {name}={value!r}" for name, value in options.items())
        return f"ct.read({file.as_posix()!r}{arguments})", lambda: read(file, **options)
