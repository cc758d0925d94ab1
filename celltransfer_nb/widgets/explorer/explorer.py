"""One screen of linked views on an annotated query."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np
import traitlets
from anndata import AnnData
from IPython import get_ipython

from ...analysis.metrics import usual_lines
from ...errors import InputError
from ...results.log import Correction, corrections
from ...results.names import DEFAULT_KEY
from ...results.thresholds import Setting
from ..components import controls
from ..components.chart import assets
from ..components.live import LiveBox
from .cards import Cards
from .kept_work import KeptWork, LogPath, kept_work
from .panels.cell_map import MapPanel
from .panels.corrections import CorrectionBar
from .panels.selection import SelectionPanel
from .panels.status import Footer, Header
from .panels.tabs import Tabs
from .panels.thresholds import ThresholdPanel
from .state import Options, State, refresh_all

if TYPE_CHECKING:
    from ...transfer.models.model import Model


def explore(
    query: AnnData,
    *,
    truth_key: str | None = None,
    label_map: Mapping | None = None,
    reference: Any = None,
    model: "Model | None" = None,
    groupby: str | None = None,
    sample_key: str | None = None,
    level: str | None = None,
    layout: str | None = None,
    color: str = "label",
    log_file: LogPath = None,
    key: str = DEFAULT_KEY,
) -> "Explorer":
    """See why each cell got its label, move the Unknown line, and correct what is wrong.

    The explorer shows when it is the last thing in a notebook's cell. Thresholds and corrections are written to
    `query` as they change; selections, layouts and colours are not. Those that you make on the page are also saved
    in the folder `corrections`, and come back when you run the notebook again.

    Parameters
    ----------
    query
        An annotated query. It may have been reopened from a file, subset or sorted.
    truth_key
        An `obs` column of true labels, for the confusion matrix and live accuracy figures.
    label_map
        As for `evaluate`.
    reference
        The reference that labelled the query, or all of them. The map then opens on both batches, and colours the
        reference's cells by its own genes and `obs` columns too.
    model
        The model that labelled the query, for gene attributions. Everything else works without it.
    groupby
        An `obs` column of clusters for the rows of the matrix. By default the truth, or a clustering that the query
        has, or k-means clusters.
    sample_key
        The `obs` column of samples. By default `annotate`'s `batch_key`, or a study's samples.
    level
        The level of the types to open at. By default the finest.
    layout
        The first map: "quick", "umap", "tsne" or an `obsm` key, such as "spatial" for the cells' places in the
        tissue. By default the query's own UMAP or tSNE, else "quick".
    color
        The first colouring: "label", "confidence", "novelty", an `obs` column or a gene.
    log_file
        A JSON file of your choice in place of that folder. It also keeps the corrections that code makes, and holds
        for any reference. With False, nothing is saved or brought back.
    key
        The `key_added` that `annotate` was given.
    """
    return Explorer(**locals())


class Explorer(LiveBox):
    """The linked views that `explore` returns. Whatever a click does, a method or a trait does too.

    Attributes
    ----------
    query
        The AnnData that the explorer writes to.
    selection
        The positions of the selected cells, as a sorted list. Set it to positions, a mask or barcodes.
    min_confidence, outlier_fraction, novelty
        The sliders. Setting one is `set_threshold`. They and `selection` are traits, so they can be observed.
    """

    children: Sequence[w.Widget]
    min_confidence = traitlets.CFloat(help="Less confident cells are Unknown. Setting it sets every type's line.")
    outlier_fraction = traitlets.CFloat(help="The same lines, as the share of held-out reference cells below them.")
    novelty = traitlets.CFloat(help="Cells with a higher novelty are Unknown.")
    selection = traitlets.Any(help="The selected cells' positions, as a sorted list. Also takes a mask or barcodes.")

    def __init__(
        self,
        query: AnnData,
        *,
        level: str | None = None,
        layout: str | None = None,
        color: str = "label",
        log_file: LogPath | KeptWork = None,
        key: str = DEFAULT_KEY,
        **options: Any,
    ) -> None:
        """The options are those of `explore`."""
        super().__init__([assets()], _view_count=0)  # first, so that Vega is bundled while the cells are laid out
        self.query, self.state = query, State(query, key, Options(**options), level)
        self._work = log_file if isinstance(log_file, KeptWork) else kept_work(query, key, log_file)
        if self._work is not None and self._work.restored:
            self.state.refresh()
            self.state.restored = self._work.restored
        self._was_shown = self._mirroring = False
        self._listed: np.ndarray | None = None
        self._build(layout or ("auto" if self.state.reference is None else "After alignment"), color)
        self._draw()
        self.state.on_new_cells, self.state.on_change = self._build, self._draw
        self.state.on_new_level = self._build_for_level
        self.state.follow()
        controls.styled(self, "explorer")
        self.observe(lambda _: self._draw(), "_view_count")
        if (shell := get_ipython()) is not None:
            shell.events.register("post_run_cell", refresh_all)

    @property
    def corrections(self) -> list[Correction]:
        """The log of corrections, oldest first, as `replay` takes it."""
        return corrections(self.query, key=self.state.key)

    @property
    def level(self) -> str | None:
        """The level of the types that every view shows, and that thresholds and corrections act on. It can be set."""
        return self.state.fields.level

    @level.setter
    def level(self, level: str | None) -> None:
        self.state.show_level(level)

    def select(self, cells: Any, *, add: bool = False, caption: str = "") -> None:
        """Select cells (a mask, positions or barcodes), or add them to the selection."""
        self.state.select(cells, add=add, caption=caption)

    def select_doubtful(self) -> None:
        """Select the group of cells with the most doubt and, on each further call, the next."""
        self.state.select_doubtful()

    def set_threshold(
        self, outlier_fraction: Setting = None, *, min_confidence: Setting = None, novelty: float | None = None
    ) -> None:
        """`set_threshold` on the query."""
        self.state.set_threshold(outlier_fraction, min_confidence=min_confidence, novelty=novelty)

    def relabel(self, label: str | None) -> None:
        """Give the selected cells a known type, a new one or "Unknown". None hands them back to the model."""
        self.state.relabel(label)

    def spread(self) -> None:
        """`spread` on the query. The cells that take a label become the selection."""
        self.state.spread()

    def undo(self) -> None:
        """Take back the last correction or spread, even one from before the query was saved."""
        self.state.undo()

    def redo(self) -> None:
        """Make the correction that was last taken back again."""
        self.state.redo()

    def refresh(self) -> None:
        """Catch up with changes that were made to the query elsewhere. In a notebook, this follows every cell."""
        self.state.refresh()

    def color_by(self, color: str) -> None:
        """Colour the map by "label", "confidence", "novelty", an `obs` column or a gene."""
        self.state.refresh()
        self.map.color_by(color)

    def close(self) -> None:
        """Take the explorer off the page and free its memory. The query keeps what was written to it."""
        if hasattr(self, "state"):  # a refused explorer is closed too
            self.state.stop_following()
        _close_panels(self.children)
        super().close()

    def _build(self, layout: str = "auto", color: str = "label") -> None:
        state = self.state
        self.header, self.footer, self.map = Header(state), Footer(state), MapPanel(state, layout, color)
        self._cards, self._bar_row = Cards(), controls.styled(w.HBox(), "bar")
        self._fill()
        old, self.children = self.children, [assets(), self.header, self._cards, self._bar_row, self.footer]
        _close_panels(old)

    def _build_for_level(self) -> None:
        """The map stays, with its zoom, and so do the open tab and the matrix's rows."""
        tabs, old = self.tabs, [self.thresholds, self.bar, self.tabs, self.details]
        self._fill()
        self.tabs.resume(tabs)
        for panel in old:
            controls.close(panel)

    def _fill(self) -> None:
        state = self.state
        self.thresholds, self.bar = ThresholdPanel(state), CorrectionBar(state)
        self.tabs, self.details = Tabs(state), SelectionPanel(state)
        state.on_refresh = self.map.follow_layouts
        state.on_gene_picked, state.on_naming = self.map.try_gene, self.bar.ask_for_name
        self._cards.arrange(self.map, self.tabs, self.thresholds, self.details)
        self._bar_row.children = [self.bar]

    def _draw(self) -> None:
        self._save_log()
        self._mirror()
        self._was_shown |= bool(self._view_count)
        if self._was_shown and not self._view_count:
            return  # its output was cleared: running a cell twenty times must not leave twenty explorers at work
        for panel in (self.map, self.thresholds, self.header, self.footer, self.bar, self.details, self.tabs):
            panel.draw()

    def _save_log(self) -> None:
        """A failure must show on the page, and not keep the correction itself from showing."""
        try:
            if self._work is not None:
                self._work.save(by_hand=self.state.is_by_hand)
                self.state.log_file = self._work.place
            self.state.log_error = ""
        except (InputError, OSError) as error:
            self.state.log_error = str(error)

    def _mirror(self) -> None:
        """Set the traits to what the state holds."""
        values: dict[str, Any] = usual_lines(self.state.fields) | {"novelty": self.state.fields.thresholds.novelty}
        del values["apart"]
        if self._listed is not self.state.cells:
            self._listed, values["selection"] = self.state.cells, self.state.cells.tolist()
        for name, value in values.items():
            self._mirroring = True
            setattr(self, name, value)

    # A validator, because an observer would miss setting the usual fraction again to bring all types back to it.
    @traitlets.validate("min_confidence", "outlier_fraction", "novelty", "selection")
    def _write_through(self, proposal: Any) -> Any:
        name, value = proposal.trait.name, proposal.value
        if self._mirroring:
            self._mirroring = False  # here, so that the user's observers can set traits in turn
            return value
        if name == "selection":
            self.select([] if value is None else value)
        else:
            self.set_threshold(**{name: value})
        return getattr(self, name)

    def picture(self) -> str:
        """The map as an SVG, which a saved notebook shows."""
        return self.map.scatter.picture()

    def __repr__(self) -> str:
        return f"<Explorer of {controls.counted(self.query.n_obs)}: run the notebook to use it>"


def _close_panels(children: Sequence[w.Widget]) -> None:
    for child in children[1:]:  # the first is the assets, which all explorers share
        controls.close(child)
