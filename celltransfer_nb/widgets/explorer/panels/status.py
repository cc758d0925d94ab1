"""The lines above and below the explorer: what the labels come to, and where they are written."""

from html import escape

import ipywidgets as w
import numpy as np

from ....results.names import CORRECTED, REASONS, SPREAD, UNKNOWN
from ...components import controls
from ..state import State

REPLACED = (
    "The variable {name} no longer holds this explorer's cells, so changes made here do not reach it. Run the "
    "explorer's cell again. To take corrections along, first press Download log, and then pass that file to ct.replay."
)


class Header(w.HTML):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.state, record = state, state.fields.record
        self._of_run = record.report["message"][record.report["level"] == "warning"].tolist()
        if record.stopped:
            self._of_run.insert(0, "Training was stopped early: these labels come from the best state so far.")

    def draw(self) -> None:
        fields, n_cells = self.state.fields, self.state.query.n_obs
        labels = fields.labels
        unknown = np.asarray(labels == UNKNOWN)
        tree, sizes = fields.tree, np.bincount(labels.codes, minlength=len(labels.categories))
        parents = sizes[len(tree.types) : len(tree.names)]
        n_unknown, n_types = sizes[-1], np.count_nonzero(sizes[:-1]) - np.count_nonzero(parents)
        coarser = f", <b>{parents.sum():,}</b> with only a parent's name" if tree.has_levels else ""
        by_reason = np.bincount(fields.reasons.codes[unknown] + 1)[1:]
        why = ", ".join(f"{count:,} {reason}" for reason, count in zip(REASONS, by_reason, strict=False) if count)
        self.value = (
            f'<span class="ct-large"><b>{controls.counted(n_cells)}</b> in {controls.counted(n_types, "type")}'
            f"{coarser}, and <b>{n_unknown:,} Unknown</b> ({n_unknown / n_cells:.1%})</span> "
            f'&nbsp;<span class="ct-soft">{why}</span>{self._restored()}{self._warnings()}'
        )

    def _restored(self) -> str:
        return self.state.restored and controls.text(self.state.restored)

    def _warnings(self) -> str:
        warnings = list(self._of_run)
        if self.state.truth_error:
            warnings.append(f"No accuracy is shown: {self.state.truth_error}")
        if self.state.log_error:
            warnings.insert(0, f"Your latest changes are not saved. Press Download log. {self.state.log_error}")
        if name := self.state.lost_variable:
            warnings.insert(0, REPLACED.format(name=name))
        return "".join(controls.text(warning, "warning") for warning in warnings)


class Footer(w.HTML):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state

    def draw(self) -> None:
        reasons = self.state.fields.reasons
        corrected = controls.counted(np.count_nonzero(reasons == CORRECTED), "corrected cell")
        if n_spread := np.count_nonzero(reasons == SPREAD):
            corrected += f" and {controls.counted(n_spread, 'spread label')}"
        self.value = f'<div class="ct-soft" role="status">{self._whereabouts(corrected)}</div>'

    def _whereabouts(self, corrected: str) -> str:
        state, subset = self.state, ""
        if state.lost_variable:
            return f"This explorer has {corrected}, and no longer writes to <code>{escape(state.lost_variable)}</code>."
        target = state.variable
        if state.was_view:
            target, subset = "explorer.query", "This is a subset, so the AnnData that it came from does not change. "
        if target is None:  # as in the form
            return f"The cells have these labels, with {corrected}."
        column, saving = f'{target}.obs["{state.key}"]', f"ct.write({target}, path)"
        kept = state.log_file and f" Your changes here are kept in <code>{escape(state.log_file)}</code>."
        return (
            f"{subset}<code>{escape(column, quote=False)}</code> holds these labels, with {corrected}. "
            f"<code>{escape(saving)}</code> saves them.{kept}"
        )
