"""One run's explorer and downloads."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import ipywidgets as widgets

from ...io.writing import write
from ...results.chosen import ChosenThresholds
from ...results.fields import Fields
from ...results.names import UNKNOWN
from ...transfer.annotate import train
from ...transfer.models.model import Model
from ..components import controls
from ..components.file_buttons import Download
from ..explorer.explorer import Explorer
from .job import Job
from .layout import WRAPPING, heading
from .saved_work import SavedWork
from .wording import FormMessage, reworded

_TAUGHT_MODEL = "Model with your corrections"


class Results(widgets.VBox):
    """`changed` is called whenever the explorer shows something new."""

    def __init__(self, job: Job, model: Model, work: SavedWork, changed: Callable[[], None]) -> None:
        self.job, self.model, self.work, self.fields = job, model, work, Fields(job.query)
        self.explorer = Explorer(job.query, model=model, log_file=work, reword=reworded)
        self.notices, self.message = [FormMessage(), FormMessage()], FormMessage()
        save = partial(write, job.query)
        files: list[tuple[str, str, Callable[[Path], None]]] = [
            ("Labels (CSV)", "labels.csv", save),
            ("For Loupe or Seurat", "barcode_labels.csv", partial(save, labels_only=True)),
            ("Everything (h5ad)", "labelled.h5ad", save),
            ("Report (HTML)", "report.html", self._save_report),
            ("Model", "trained.model", self._save_model),
            (_TAUGHT_MODEL, "corrected.model", self._train_on_corrections),
        ]
        self.downloads = {
            label: Download(label, self.message, f"{job.title}_{ending}", action) for label, ending, action in files
        }
        self._body = widgets.VBox([self.explorer])
        super().__init__(
            [
                *(heading("4. Explore and correct"), self.notices[0], self._body),
                *(heading("5. Download"), self.notices[1]),
                *(widgets.HBox(list(self.downloads.values()), layout=WRAPPING), self.message),
            ]
        )
        self.message.say(
            "A model can be chosen as the reference for your next samples. "
            f"Corrections and thresholds are kept as you make them, in the folder “{work.log.parent}”."
        )
        self._offer_training()
        self._changed, self._draw_explorer = changed, self.explorer.state.on_change
        self.explorer.state.on_change = self._keep_up

    @property
    def summary(self) -> str:
        fields = self.fields
        n_unknown, n_corrected = (fields.labels == UNKNOWN).sum(), fields.overruled.sum()
        kept = [f"corrections to {controls.counted(n_corrected)}"] * bool(n_corrected)
        kept += ["thresholds"] * bool(self.work.threshold_calls)
        stopped = "Stopped early, so the labels come from the best state so far. Press Run to train in full. "
        return (
            f"{stopped * fields.record.stopped}"
            f"Ran on {fields.query.n_obs:,} cells from {self.job.query_label}; {n_unknown:,} came out Unknown."
            + (f" Your {' and your '.join(kept)} were kept." if kept else "")
        )

    @property
    def python(self) -> str:
        lines = ["# The form's run was stopped early. This one trains to the end."] * self.fields.record.stopped
        for call in self.work.threshold_calls:
            lines.append(f"ct.set_threshold(query{''.join(f', {name}={value!r}' for name, value in call.items())})")
        if self.fields.was_corrected:
            lines.append(f"ct.replay(query, {self.work.log.as_posix()!r})  # your corrections")
        return self.job.python("".join(f"{line}\n" for line in lines), self.work.log)

    def mark_outdated(self, is_outdated: bool) -> None:
        """They stay on the page, since a person may not have downloaded them yet."""
        self._body.layout.border = "2px dashed #d55e00" if is_outdated else None
        for notice in self.notices:
            if is_outdated:
                notice.alert(
                    f"These results are from the earlier run on {self.job.query_label}, not from the choices above. "
                    "Press Run for new ones."
                )
            else:
                notice.say()

    def discard(self) -> None:
        self.explorer.close()
        self._body.children = []  # or the assets, which all explorers share, would be closed with it
        controls.close(self)

    def _keep_up(self) -> None:
        self._draw_explorer()
        self._offer_training()
        self._changed()

    def _offer_training(self) -> None:
        can_learn = self.fields.was_corrected and not isinstance(self.job.reference, Model)
        controls.show(self.downloads[_TAUGHT_MODEL], can_learn)

    def _save_report(self, path: Path) -> None:
        from ...plots.report import report

        report(self.job.query, path, query_name=self.job.query_name, reference_name=self.job.reference_name)

    def _save_model(self, path: Path) -> None:
        replace(self.model, thresholds=ChosenThresholds.of(self.fields.record, self.model.tree.names)).save(path)

    def _train_on_corrections(self, path: Path) -> None:
        train(self.job.reference, corrections=self.job.query, progress=False, **self.job.options).save(path)
