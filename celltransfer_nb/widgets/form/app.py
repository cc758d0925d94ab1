"""The whole job as a form."""

import functools
import os
from pathlib import Path
from typing import Any

import ipywidgets as widgets
from anndata import AnnData

from ...errors import InputError
from ...io.writing import write
from ...methods.registry import METHODS
from ...results.fields import Fields
from ...results.names import UNKNOWN
from ...transfer.annotate import annotate
from ...transfer.check import check
from ...transfer.models.model import Model
from ..components import controls
from ..components.chart import assets
from ..components.file_buttons import Download
from ..components.live import LiveBox
from ..components.messages import Message
from ..explorer.explorer import Explorer, explore
from ..monitor.monitor import Monitor
from .picker import Suggestion
from .references import ReferenceStep
from .source import FIELD, Source


def app(folder: str | os.PathLike[str] = ".") -> "App":
    """A form that does the whole job in a notebook: pick data, check, run, explore and download.

    Parameters
    ----------
    folder
        Its files are offered, and uploads go to ``uploads`` inside it.

    Returns
    -------
    The form. After a run, its ``query`` holds the labelled cells, ``model`` the model and ``explorer`` the views.
    """
    if not (folder := Path(folder).expanduser()).is_dir():
        raise InputError(f"There is no folder {str(folder)!r}.")
    return App(folder)


class App(LiveBox):
    def __init__(self, folder: Path) -> None:
        self.query: AnnData | None = None
        self.model: Model | None = None
        self.explorer: Explorer | None = None
        self.references = ReferenceStep(folder, self._check)
        self.reference_source, self.label_key = self.references.choices[0].source, self.references.choices[0].label_key
        self.query_source = Source("query", folder, self._query_changed)
        self.suggestion = Suggestion(self.reference_source.use)
        self.method = widgets.Dropdown(description="Method", options=list(METHODS), **FIELD)
        self.run = widgets.Button(description="Run", button_style="primary", disabled=True)
        self.checked, self.status, self.python = Message(), Message(), Message()
        self._progress, self._results = widgets.VBox(), widgets.VBox()
        refresh = widgets.Button(description="Look for new files", layout={"width": "auto"})
        super().__init__(
            [
                *(
                    assets(),
                    _heading("1. Known types (or choose your cells first, and get a suggestion)"),
                    self.references,
                ),
                *(_heading("2. Cells to label"), self.query_source, widgets.HBox([refresh]), self.suggestion),
                *(_heading("3. Check and run"), self.checked, widgets.HBox([self.method, self.run])),
                *(self._progress, self.status, self._results),
                *(_heading("The same in Python"), self.python),
            ]
        )
        self.method.observe(self._show_python, "value")
        self.run.on_click(self._run)
        refresh.on_click(self._list_files)
        self._check()

    def __repr__(self) -> str:
        return "<The form: run the notebook to use it>"

    def _list_files(self, _: Any) -> None:
        for source in [self.query_source, *(choice.source for choice in self.references.choices)]:
            source.list_files()

    def _query_changed(self) -> None:
        self.suggestion.reset(self.query_source.loaded)
        self._check()
        if self.references.loaded is None:
            self.suggestion.compare()

    def _training(self) -> dict[str, Any]:
        return {} if isinstance(self.references.loaded, Model) else {"method": self.method.value}

    def _check(self, *_: Any) -> None:
        query, reference = self.query_source.loaded, self.references.loaded
        self.run.disabled, self.method.disabled = True, isinstance(reference, Model)
        self._show_python()
        if self.references.lacks_labels:
            self.checked.alert("The reference has no column of labels. Choose or upload a cell table that has one.")
        elif not isinstance(query, AnnData) or reference is None:
            self.checked.say("Choose a reference and a query. To try it out, take the human and the mouse pancreas.")
        else:
            self.checked.say("Checking…")
            with self.checked.catching():
                self.checked.notes(check(query, reference, **self.references.naming))
                self.run.disabled = False

    def _run(self, _: Any) -> None:
        query, reference = self.query_source.loaded, self.references.loaded
        if self.run.disabled or not isinstance(query, AnnData) or reference is None:
            return
        self.run.disabled = True
        self._clear_results()
        self.status.say("Running…")
        self._progress.children = [monitor := Monitor()]
        with self.status.catching():
            try:
                self.model = annotate(
                    query, reference, progress=monitor, return_model=True, **self.references.naming, **self._training()
                )
            finally:
                self._progress.children = []
                controls.close(monitor)
            self.query = query
            self._show_results(query)
        self.run.disabled = False

    def _clear_results(self) -> None:
        if self.explorer is not None:
            self.explorer.close()
        self._results.children, self.explorer = [], None

    def _show_results(self, query: AnnData) -> None:
        self.query_source.keep()
        fields, message, save = Fields(query), Message(), functools.partial(write, query, overwrite=True)
        self.explorer = explore(query, model=self.model)
        names: dict[str, Any] = {"query_name": self.query_source.name, "reference_name": self.references.name}
        downloads = [
            Download("Labels (CSV)", message, "labels.csv", save),
            Download("For Loupe or Seurat", message, "barcode_labels.csv", functools.partial(save, labels_only=True)),
            Download("Everything (h5ad)", message, "labelled.h5ad", save),
            Download("Report (HTML)", message, "report.html", functools.partial(_report, query, **names)),
        ]
        self._results.children = [
            *(_heading("4. Explore and correct"), self.explorer),
            *(_heading("5. Download"), widgets.HBox(downloads), message),
        ]
        self.checked.notes(fields.record.report)  # now with what only a trained model can notice
        n_unknown = (fields.labels == UNKNOWN).sum()
        self.status.say(
            f"Ran on {query.n_obs:,} cells from {self.query_source.choice.label}; {n_unknown:,} came out Unknown."
        )

    def _show_python(self, *_: Any) -> None:
        arguments = {name: repr(value) for name, value in (self.references.naming | self._training()).items()}
        if "label_map" in arguments:
            arguments["label_map"] = "matches"
        options = "".join(f", {name}={value}" for name, value in arguments.items())
        self.python.code(
            "import celltransfer_nb as ct\n\n"
            f"{self.references.code}"
            f"query = {self.query_source.code or '...'}\n"
            f"ct.annotate(query, reference{options})\n"
            "ct.write(query, 'labelled.h5ad')\n"
            "ct.explore(query)"
        )


def _report(query: AnnData, path: Path, **names: Any) -> None:
    from ...plots.report import report

    report(query, path, **names)


def _heading(text: str) -> widgets.HTML:
    return widgets.HTML(f'<h4 style="margin: 12px 0 0">{text}</h4>')
