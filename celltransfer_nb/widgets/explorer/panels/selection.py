"""What the selected cells are, what else they could be, and which genes say so."""

from html import escape

import ipywidgets as w
import numpy as np

from ....analysis.differential import differential
from ....analysis.groups import subsample
from ....analysis.selection import count_sets, labels_hide_guesses, runners_up
from ....errors import InputError
from ....plots.views.bars import bars, gene_bars, label_bars
from ...components import controls
from ...components.chart import Chart, Row
from ..state import State

N_TYPES, N_SETS, N_GENES = 4, 3, 6
TESTED_CELLS = 400
BAR_LETTERS = 17
HINT = (
    "Draw around cells on the map, or click a name in the legend, a square of the matrix or a bar. "
    "Their labels, best guesses and runners-up, and the genes that set them apart will show here. Shift adds cells."
)
_BARS = bars({"name": "rows"}, "container") | {"autosize": {"type": "fit-x", "resize": True}}


class SelectionPanel(w.VBox):
    def __init__(self, state: State) -> None:
        self.state, self.fields = state, state.fields
        self.summary, self.gene_note = w.HTML(), w.HTML()
        self.labels = Chart("Labels in the selection", lambda row, *_: self._narrow(self._label_codes(), row))
        self.seconds = Chart("Runners-up in the selection", lambda row, *_: self._narrow(self._seconds, row))
        self.genes = Chart("Genes of the selection", lambda row, *_: state.pick_gene(row["name"]))
        self.guesses = Chart("Best guesses in the selection", lambda row, *_: self._narrow(self._best_codes(), row))
        self._guess_box = _titled("Best guesses", self.guesses)
        halves = [w.VBox([_titled("Labels", self.labels), self._guess_box]), _titled("Runners-up", self.seconds)]
        self.details = w.VBox([controls.styled(w.HBox(halves), "halves"), self.gene_note, self.genes])
        self._described: np.ndarray | None = None
        super().__init__([self.summary, self.details])
        controls.styled(self, "card narrow")

    def draw(self) -> None:
        cells = self.state.cells
        if len(cells):
            self._count(self.labels, self._label_codes())
            controls.show(self._guess_box, labels_hide_guesses(self.fields, cells))
        if cells is self._described:
            return
        self._described = cells
        controls.show(self.details, len(cells) > 0)
        if len(cells):
            self._describe(cells)
            self._find_genes(cells)  # last, because it is the only part that reads the expression
        else:
            heading = escape(self.state.caption) or "No cells are selected"
            self.summary.value = f"<b>{heading}</b>{controls.text(HINT, 'empty')}"

    def _describe(self, cells: np.ndarray) -> None:
        fields, sample = self.fields, subsample(cells, 20_000)
        self._seconds = runners_up(fields, cells)
        self._count(self.guesses, self._best_codes())
        self._count(self.seconds, self._seconds)
        sets = count_sets(fields, sample)[:N_SETS] / len(sample)
        sets = sets[sets >= min(0.01, sets.max())]
        confidence, novelty = np.median(fields.confidence[cells]), np.median(fields.novelty[cells])
        caption = f": {escape(self.state.caption)}" if self.state.caption else ""
        self.summary.value = (
            f"<b>{controls.counted(len(cells))} selected</b>{caption}"
            + controls.text(f"Median confidence {confidence:.0%}, novelty {novelty:.2f}")
            + controls.text("Could be: " + "; ".join(f"{names} ({share:.0%})" for names, share in sets.items()))
        )

    def _find_genes(self, cells: np.ndarray) -> None:
        try:
            tests = differential(
                self.fields.query, cells, sample_key=False, n_splits=0, max_cells=TESTED_CELLS, key=self.fields.key
            )
        except InputError as error:
            self.gene_note.value = controls.text(str(error))
            controls.show(self.genes, False)
            return
        self.gene_note.value = '<b>Genes that set them apart</b> <span class="ct-soft">(click to colour)</span>'
        self.genes.show(_BARS, rows=gene_bars(tests, N_GENES))
        controls.show(self.genes, True)

    def _count(self, chart: Chart, codes: np.ndarray) -> None:
        chart.show(_BARS, rows=label_bars(self.fields, codes, BAR_LETTERS)[:N_TYPES])

    def _label_codes(self) -> np.ndarray:
        return self.fields.labels[self.state.cells].codes

    def _best_codes(self) -> np.ndarray:
        return self.fields.best[self.state.cells]

    def _narrow(self, codes: np.ndarray, row: Row) -> None:
        self.state.select(self.state.cells[codes == row["code"]])


def _titled(title: str, chart: Chart) -> w.VBox:
    return w.VBox([w.HTML(f"<b>{title}</b>"), chart])
