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
from ...transfer.match_types import match_types
from ...transfer.models.model import Model
from ..components import controls
from ..components.chart import assets
from ..components.file_buttons import Download
from ..components.messages import Message
from ..explorer.explorer import Explorer, explore
from ..monitor.monitor import Monitor
from .naming import MatchEditor
from .references import ReferenceChoice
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


class App(widgets.VBox):
    def __init__(self, folder: Path) -> None:
        self.query: AnnData | None = None
        self.model: Model | None = None
        self.explorer: Explorer | None = None
        self.editor: MatchEditor | None = None
        self.folder = folder
        self.choices = [ReferenceChoice(folder, self._references_changed)]
        self.reference_source, self.label_key = self.choices[0].source, self.choices[0].label_key
        self._more, self._matching = widgets.VBox(), widgets.VBox()
        self.add = controls.button("Add another reference", self._add_reference, layout={"width": "auto"})
        self.ontology = widgets.Checkbox(description="Take levels from the Cell Ontology", indent=False)
        self.query_source = Source("query", folder, self._check)
        self.method = widgets.Dropdown(description="Method", options=list(METHODS), **FIELD)
        self.run = widgets.Button(description="Run", button_style="primary", disabled=True)
        self.checked, self.status, self.python = Message(), Message(), Message()
        self._progress, self._results = widgets.VBox(), widgets.VBox()
        refresh = widgets.Button(description="Look for new files", layout={"width": "auto"})
        super().__init__(
            [
                *(assets(), _heading("1. Cells whose types are known"), self.choices[0], self._more),
                *(widgets.HBox([self.add, self.ontology]), self._matching),
                *(_heading("2. Cells to label"), self.query_source, widgets.HBox([refresh])),
                *(_heading("3. Check and run"), self.checked, widgets.HBox([self.method, self.run])),
                *(self._progress, self.status, self._results),
                *(_heading("The same in Python"), self.python),
            ]
        )
        self.ontology.observe(self._check, "value")
        self.method.observe(self._show_python, "value")
        self.run.on_click(self._run)
        refresh.on_click(self._list_files)
        self._check()

    def _list_files(self, _: Any) -> None:
        for source in [self.query_source, *(choice.source for choice in self.choices)]:
            source.list_files()

    def _add_reference(self) -> None:
        self.choices.append(
            ReferenceChoice(self.folder, self._references_changed, f"reference {len(self.choices) + 1}")
        )
        self._more.children = self.choices[1:]

    @property
    def _chosen(self) -> dict[str, ReferenceChoice]:
        """By the name that `annotate` is given. One that is left on "Choose…" plays no part."""
        numbered = enumerate(self.choices, 1)
        return {f"reference {number}": choice for number, choice in numbered if choice.source.loaded is not None}

    @property
    def _reference(self) -> Any:
        loaded = {name: choice.source.loaded for name, choice in self._chosen.items()}
        return loaded if len(loaded) > 1 else next(iter(loaded.values()), None)

    def _references_changed(self) -> None:
        self.method.disabled = self.ontology.disabled = isinstance(self._reference, Model)
        controls.empty(self._matching)
        self.editor = None
        if len(self._chosen) > 1:
            message = Message()
            self._matching.children = [message]
            message.say("Matching the references' types…")
            with message.catching():
                self.editor = MatchEditor(match_types(self._reference, label_key=self._label_key), self._check)
                self._matching.children = [message, self.editor]
                message.say()
        self._check()

    @property
    def _label_key(self) -> Any:
        keys = {name: choice.columns for name, choice in self._chosen.items()}
        return keys if len(keys) > 1 else next(iter(keys.values()), None)

    def _naming(self) -> dict[str, Any]:
        if isinstance(self._reference, Model):
            return {}
        return {"label_key": self._label_key} | ({"hierarchy": "ontology"} if self.ontology.value else {})

    def _options(self) -> dict[str, Any]:
        return {} if isinstance(self._reference, Model) else self._naming() | {"method": self.method.value}

    def _matches(self) -> dict[str, Any]:
        return {} if self.editor is None else {"label_map": self.editor.table}

    def _check(self, *_: Any) -> None:
        query, reference = self.query_source.loaded, self._reference
        self.run.disabled = True
        self._show_python()
        if any(isinstance(one.source.loaded, AnnData) and one.columns is None for one in self.choices):
            self.checked.alert("The reference has no column of labels. Choose or upload a cell table that has one.")
        elif not isinstance(query, AnnData) or reference is None:
            self.checked.say("Choose a reference and a query. To try it out, take the human and the mouse pancreas.")
        else:
            self.checked.say("Checking…")
            with self.checked.catching():
                self.checked.notes(check(query, reference, **self._naming(), **self._matches()))
                self.run.disabled = False

    def _run(self, _: Any) -> None:
        query, reference = self.query_source.loaded, self._reference
        if self.run.disabled or not isinstance(query, AnnData) or reference is None:
            return
        self.run.disabled = True
        self._clear_results()
        self.status.say("Running…")
        self._progress.children = [monitor := Monitor()]
        with self.status.catching():
            try:
                self.model = annotate(
                    query, reference, progress=monitor, return_model=True, **self._options(), **self._matches()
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
        downloads = [
            Download("Labels (CSV)", message, "labels.csv", save),
            Download("Everything (h5ad)", message, "labelled.h5ad", save),
            Download("Report (HTML)", message, "report.html", functools.partial(_report, query)),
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
        options = "".join(f", {name}={value!r}" for name, value in self._options().items())
        codes = [f"{name!r}: {choice.source.code}" for name, choice in self._chosen.items()]
        reference = next((choice.source.code for choice in self.choices if choice.source.code), "...")
        if len(codes) > 1:
            reference = "{" + ", ".join(codes) + "}"
        matching = ""
        if self.editor is not None:
            matching = f"matches = ct.match_types(reference, label_key={self._label_key!r})\n{self.editor.code}"
            options += ", label_map=matches"
        self.python.code(
            "import celltransfer_nb as ct\n\n"
            f"reference = {reference}\n{matching}"
            f"query = {self.query_source.code or '...'}\n"
            f"ct.annotate(query, reference{options})\n"
            "ct.write(query, 'labelled.h5ad')\n"
            "ct.explore(query)"
        )


def _report(query: AnnData, path: Path) -> None:
    from ...plots.report import report

    report(query, path)


def _heading(text: str) -> widgets.HTML:
    return widgets.HTML(f'<h4 style="margin: 12px 0 0">{text}</h4>')
