"""The input report and the parameters."""

import ipywidgets as w

from ...components import controls
from .base import Page


class InputReport(Page):
    title = "Input"
    depends_on_thresholds = False

    def content(self) -> list[w.Widget]:
        record = self.fields.record
        settings = ", ".join(f"{name}={value}" for name, value in record.params.items())
        notes = record.report[["side", "level"]].assign(message=record.report["message"].map(self.state.options.reword))
        return [w.HTML(controls.table(notes)), w.HTML(controls.text(settings))]
