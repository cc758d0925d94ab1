"""The lines above and below the explorer: what the labels come to, and where they are written."""

from html import escape

import ipywidgets as w
import numpy as np

from ....results.names import CORRECTED, REASONS, SPREAD, UNKNOWN
from ...components import controls
from ..state import State


class Header(w.HTML):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.state, record = state, state.fields.record
        warnings = record.report["message"][record.report["level"] == "warning"].tolist()
        if record.stopped:
            warnings.insert(0, "Training was stopped early: these labels come from the best state so far.")
        if state.truth_error:
            warnings.append(f"No accuracy is shown: {state.truth_error}")
        self._warnings = "".join(controls.text(warning, "warning") for warning in warnings)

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
            f'&nbsp;<span class="ct-soft">{why}</span>{self._warnings}'
        )


class Footer(w.HTML):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state

    def draw(self) -> None:
        reasons = self.state.fields.reasons
        corrected = controls.counted(np.count_nonzero(reasons == CORRECTED), "corrected cell")
        if n_spread := np.count_nonzero(reasons == SPREAD):
            corrected += f" and {controls.counted(n_spread, 'spread label')}"
        target, subset = "query", ""
        if self.state.was_view:
            target, subset = "explorer.query", "This is a subset, so the AnnData that it came from does not change. "
        self.value = (
            f'<div class="ct-soft" role="status">{subset}<code>{target}.obs["{escape(self.state.key)}"]</code> '
            f"holds these labels, with {corrected}. No file changes until <code>ct.write({target}, path)</code>.</div>"
        )
