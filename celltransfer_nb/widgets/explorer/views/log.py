"""The corrections so far."""

import ipywidgets as w

from ....results.log import log_table
from ....results.names import UNKNOWN
from ...components import controls
from .base import Page, message


class Log(Page):
    title = "Log"
    depends_on_thresholds = False

    def content(self) -> list[w.Widget]:
        log = log_table(self.fields)
        if log.empty:
            return [message(f"No corrections yet. Select cells, choose a label or {UNKNOWN}, and press Relabel.")]
        replay = "<code>ct.replay(query, 'corrections.json')</code> makes the downloaded corrections again."
        return [w.HTML(controls.table(log.fillna("(the model's label)")[::-1])), w.HTML(replay)]
