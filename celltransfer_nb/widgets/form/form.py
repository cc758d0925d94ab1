"""The whole job as a form."""

from pathlib import Path
from typing import Any

import ipywidgets as widgets
from anndata import AnnData

from ...methods.registry import METHODS
from ...results.names import DEFAULT_KEY
from ...results.record import Record
from ...transfer.annotate import Stopped, annotate
from ...transfer.check import check
from ...transfer.models.model import Model
from ..components import controls
from ..components.chart import assets
from ..components.inputs import InputRules
from ..components.live import LiveBox
from ..explorer.explorer import Explorer
from ..explorer.threshold_file import thresholds_of
from ..monitor.monitor import Monitor
from .job import Job
from .layout import FIELD, heading
from .listing import Listing
from .picker import Suggestion
from .references import ReferenceStep
from .results import Results
from .saved_work import SavedWork, plain_name
from .source import Source
from .wording import FormMessage


class App(LiveBox):
    def __init__(self, folder: Path) -> None:
        self.query: AnnData | None = None
        self.model: Model | None = None
        self.results: Results | None = None
        self._listing = Listing(folder)
        self._own_thresholds: dict[str, Any] | None = None  # those that the query's file came with
        self.references = ReferenceStep(self._listing, self._check)
        self.reference_source, self.label_key = self.references.choices[0].source, self.references.choices[0].label_key
        self.query_source = Source("query", self._listing, self._query_changed)
        self.suggestion = Suggestion(self.reference_source.use)
        self.method = widgets.Dropdown(description="Method", options=list(METHODS), **FIELD)
        self.checked, self.status, self.python = FormMessage(), FormMessage(), FormMessage()
        self._run_row, self._progress, self._results = widgets.HBox(), widgets.VBox(), widgets.VBox()
        self._add_run_button()
        refresh = controls.button("Look for new files", self._listing.refresh, layout={"width": "auto"})
        super().__init__(
            [
                *(assets(), InputRules()),
                *(heading("1. Known types (or choose your cells first, and get a suggestion)"), self.references),
                *(heading("2. Cells to label"), self.query_source, widgets.HBox([refresh]), self.suggestion),
                *(heading("3. Check and run"), self.checked, self._run_row),
                *(self._progress, self.status, self._results),
                *(heading("The same in Python"), self.python),
            ]
        )
        self.method.observe(lambda _: self._show_choices(), "value")
        self._check()

    def __repr__(self) -> str:
        return "<The form: run the notebook to use it>"

    @property
    def explorer(self) -> Explorer | None:
        return None if self.results is None else self.results.explorer

    def picture(self) -> str | None:
        return None if self.explorer is None else self.explorer.picture()

    def _job(self) -> Job:
        references, source = self.references, self.query_source
        training = {} if isinstance(references.loaded, Model) else {"method": self.method.value}
        return Job(
            query=source.loaded,
            reference=references.loaded,
            options=references.naming | training,
            loading=f"{references.code}query = {source.code or '...'}\n",
            versions=[source.version, *(choice.source.version for choice in references.choices if choice.source.code)],
            query_name=source.name,
            reference_name=references.name,
            query_label=source.label,
            title=plain_name((source.name or "").partition(".")[0]),
        )

    def _query_changed(self) -> None:
        query, self._own_thresholds = self.query_source.loaded, None
        self.suggestion.reset(query)
        self._check()
        if query is not None:
            with self.checked.catching():
                self._own_thresholds = thresholds_of(Record.of(query, DEFAULT_KEY))
        if self.references.loaded is None:
            self.suggestion.compare()

    def _check(self) -> None:
        query, reference = self.query_source.loaded, self.references.loaded
        self.run.disabled, self.method.disabled = True, isinstance(reference, Model)
        self._show_choices()
        if self.references.lacks_labels:
            self.checked.alert("The reference has no column of labels. Choose or upload a cell table that has one.")
        elif not isinstance(query, AnnData) or reference is None:
            self.checked.say("Choose a reference and a query. To try it out, take the human and the mouse pancreas.")
        else:
            self.checked.say("Checking…")
            with self.checked.catching():
                self.checked.notes(check(query, reference, **self.references.naming))
                self.run.disabled = False

    def _show_choices(self) -> None:
        """What the last run said no longer holds."""
        self.status.say()
        self._show_python()
        if self.results is not None:
            self.results.mark_outdated(not self._job().is_same(self.results.job))

    def _show_python(self) -> None:
        job = self._job()
        if self.results is None:
            self.python.code(job.python())
        elif job.is_same(self.results.job):
            self.python.code(self.results.python)
        else:
            self.python.code(job.python("# After Run, any thresholds and corrections of yours are added here.\n"))

    def _add_run_button(self) -> None:
        """A new one after each run. Clicks on the old one may still wait for the kernel, and must not start another."""
        button = controls.button("Run", lambda: None if button.disabled else self._run(), button_style="primary")
        self.run, self._run_row.children = button, [self.method, button]

    def _run(self) -> None:
        job, self.run.disabled = self._job(), True
        self.status.say("Running…")
        controls.show(self._results, False)
        with self.status.catching():
            if self.explorer is not None:
                self.explorer.refresh()  # which saves what code has changed
            if (model := self._label(job)) is None:
                earlier = "" if self.results is None else " The results below are from the run before."
                self.status.alert(f"Stopped before any cell was labelled.{earlier} Press Run to start again.")
            else:
                self._show_results(job, model)
        controls.show(self._results, True)
        self._add_run_button()

    def _label(self, job: Job) -> Model | None:
        """None if it was stopped with nothing to show."""
        self._progress.children = [monitor := Monitor()]
        try:
            return annotate(job.query, job.reference, progress=monitor, return_model=True, **job.options)
        except Stopped as stopped:
            return stopped.model
        except KeyboardInterrupt:
            return None
        finally:
            controls.empty(self._progress)

    def _show_results(self, job: Job, model: Model) -> None:
        if self.results is not None:
            self._results.children = []
            self.results.discard()
        self.query, self.model, self.results = job.query, model, None
        work = SavedWork(job.query, self._listing.folder, job.title, self._own_thresholds)
        self.results = Results(job, model, work, self._show_python)
        self._results.children = [self.results]
        record = self.results.fields.record
        self.checked.notes(record.report)  # now with what only a trained model can notice
        (self.status.alert if record.stopped else self.status.say)(self.results.summary)
        self._show_python()
