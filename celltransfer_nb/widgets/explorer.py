"""One screen of linked views on an annotated query."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np
from anndata import AnnData
from IPython import get_ipython

from ..analysis import coloring
from ..analysis.metrics import Truth
from ..errors import InputError
from ..inputs.labels import read_groups
from ..transfer.fields import CORRECTED, DEFAULT_KEY, REASONS, UNKNOWN, Fields
from . import parts, pictures
from .chart import assets
from .correction_bar import CorrectionBar
from .map_panel import MapPanel
from .review import Review, refresh_all
from .selection_panel import SelectionPanel
from .tabs import Tabs
from .threshold_panel import ThresholdPanel

if TYPE_CHECKING:
    from ..transfer.model import Model


def explore(
    query: AnnData,
    *,
    truth_key: str | None = None,
    label_map: Mapping | None = None,
    reference: AnnData | None = None,
    model: "Model | None" = None,
    groupby: str | None = None,
    sample_key: str | None = None,
    layout: str | None = None,
    color: str = "label",
    key: str = DEFAULT_KEY,
) -> "Explorer":
    """See why each cell got its label, move the Unknown line, and correct what is wrong.

    The explorer shows when it is the last thing in a notebook's cell. Thresholds and corrections are written to
    `query` as they change; selections, layouts and colours are not.

    Parameters
    ----------
    query
        An annotated query. It may have been reopened from a file, subset or sorted.
    truth_key
        An `obs` column of true labels, for the confusion matrix and live accuracy figures.
    label_map
        As for `evaluate`.
    reference
        The reference that labelled the query. The map then opens on both batches, and colours the reference's cells
        by its own genes and `obs` columns too.
    model
        The model that labelled the query, for gene attributions. Everything else works without it.
    groupby
        An `obs` column of clusters for the rows of the matrix. By default the truth, or a clustering that the query
        has, or k-means clusters.
    sample_key
        The `obs` column of samples. By default the `batch_key` that `annotate` was given.
    layout
        The first map: "quick", "umap", "tsne" or an `obsm` key. By default the query's own UMAP or tSNE, else "quick".
    color
        The first colouring: "label", "confidence", "novelty", an `obs` column or a gene.
    key
        The `key_added` that `annotate` was given.
    """
    return Explorer(**locals())


class Explorer(Review, w.VBox):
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

    def __init__(self, query: AnnData, *, color: str = "label", key: str = DEFAULT_KEY, **options: Any) -> None:
        """The options are those of `explore`."""
        w.VBox.__init__(self, [assets()], _view_count=0)  # first, so that Vega is bundled while the cells are laid out
        fields, groupby, sample_key = Fields(query, key), options.get("groupby"), options.get("sample_key")
        self.truth_key, self.label_map = options.get("truth_key"), options.get("label_map")
        self.reference, self.model = options.get("reference"), options.get("model")
        _check(fields, [self.truth_key, groupby, sample_key], self.reference)
        given = {name: fields.record["params"].get(name) for name in ("groupby", "batch_key")}
        given = {name: column for name, column in given.items() if column in query.obs}
        groupings = [name for name in coloring.own_columns(fields) if coloring.is_grouping(query.obs[name])]
        clusters = given.get("groupby") or coloring.likely_column(groupings, "leiden|louvain|cluster")
        self.groupby, self.sample_key = groupby or self.truth_key or clusters, sample_key or given.get("batch_key")
        self._first_view = options.get("layout") or ("auto" if self.reference is None else "After alignment"), color
        self._was_shown = False
        self._open_on(query, key)
        parts.styled(self, "explorer")
        self.observe(lambda _: self._draw(), "_view_count")
        if (shell := get_ipython()) is not None:
            shell.events.register("post_run_cell", refresh_all)

    def color_by(self, color: str) -> None:
        """Colour the map by "label", "confidence", "novelty", an `obs` column or a gene."""
        self.refresh()
        self.map.color_by(color)

    def close(self) -> None:
        """Take the explorer off the page and free its memory. The query keeps what was written to it."""
        self._stop_following()
        self._close_panels(self.children)
        super().close()

    def _close_panels(self, children: Sequence[w.Widget]) -> None:
        for child in children[1:]:  # the first is the assets, which all explorers share
            parts.close(child)

    def _build(self) -> None:
        self.truth, self._warnings = None, _warnings(self.fields)
        if self.truth_key in self.query.obs:
            try:
                self.truth = Truth.read(self.fields, str(self.truth_key), self.label_map)
            except InputError as error:
                self._warnings.append(f"No accuracy is shown: {error}")
        self.groupby = self.groupby if self.groupby in self.query.obs else None
        self.header, self.footer = w.HTML(), w.HTML()
        self.map, self.thresholds = MapPanel(self, *self._first_view), ThresholdPanel(self)
        self.bar, self.tabs, self.details = CorrectionBar(self), Tabs(self), SelectionPanel(self)
        top, bottom = (
            parts.styled(w.HBox(pair), "columns") for pair in [(self.map, self.thresholds), (self.tabs, self.details)]
        )
        old, self.children = self.children, [assets(), self.header, top, self.bar, bottom, self.footer]
        self._close_panels(old)
        self._first_view = "auto", "label"

    def _draw(self) -> None:
        self._was_shown |= bool(self._view_count)
        if self._was_shown and not self._view_count:
            return  # its output was cleared: running a cell twenty times must not leave twenty explorers at work
        self.map.draw()
        self.thresholds.draw()
        self.header.value, self.footer.value = self._summary(), self._written()
        self.bar.draw()
        self.details.draw()
        self.tabs.draw()

    def _summary(self) -> str:
        labels, n_cells = self.fields.labels, self.query.n_obs
        unknown = np.asarray(labels == UNKNOWN)
        n_unknown, reasons = np.count_nonzero(unknown), np.bincount(self.fields.reasons.codes[unknown] + 1)[1:]
        n_types = np.count_nonzero(np.bincount(labels.codes[~unknown]))
        why = ", ".join(f"{count:,} {reason}" for reason, count in zip(REASONS, reasons, strict=False) if count)
        return (
            f'<span class="ct-large"><b>{parts.counted(n_cells)}</b> in {parts.counted(n_types, "type")}, and '
            f'<b>{n_unknown:,} Unknown</b> ({n_unknown / n_cells:.1%})</span> &nbsp;<span class="ct-soft">{why}</span>'
        ) + "".join(parts.text(warning, "warning") for warning in self._warnings)

    def _written(self) -> str:
        corrected = np.count_nonzero(self.fields.reasons == CORRECTED)
        target = "explorer.query" if self.was_view else "query"
        subset = "This is a subset, so the AnnData that it came from does not change. " * self.was_view
        return (
            f'<div class="ct-soft" role="status">{subset}<code>{target}.obs["{escape(self.key)}"]</code> '
            f"holds these labels, with {parts.counted(corrected, 'corrected cell')}. "
            f"No file changes until <code>ct.write({target}, path)</code>.</div>"
        )

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The live widget, and a picture for wherever the notebook is read without its kernel."""
        picture = pictures.explorer_picture(self.map.scatter)
        # Colab draws an anywidget only in an output that has anywidget's own metadata.
        _, metadata = assets()._repr_mimebundle_() or ({}, {})
        return pictures.bundle(self, repr(self)) | {"image/svg+xml": picture}, metadata

    _ipython_display_ = None  # ipywidgets 7 would show the widget through this, without the picture

    def __repr__(self) -> str:
        return f"<Explorer of {parts.counted(self.query.n_obs)}: run the notebook to use it>"


def _check(fields: Fields, columns: list[str | None], reference: AnnData | None) -> None:
    if not fields.query.n_obs:
        raise InputError("The query has no cells, so there is nothing to explore.")
    for column in filter(None, columns):
        read_groups(fields.query, column)
    if reference is None:
        return
    stored, label_key = fields.record["reference"], fields.record["params"].get("label_key")
    same = np.max(stored["row"]) < reference.n_obs
    if same and label_key in reference.obs:
        pairs = set(zip(stored["type"], read_groups(reference, label_key).codes[stored["row"]], strict=True))
        same = len(pairs) < 1.5 * len(set(stored["type"]))  # spellings of one type may have been merged
    if not same:
        raise InputError(
            "These are not the reference cells that labelled the query, or they have been subset or sorted since. "
            "Leave reference= out: the Map menu shows the alignment without it."
        )


def _warnings(fields: Fields) -> list[str]:
    report = fields.record["report"]
    stopped = ["Training was stopped early: these labels come from the best state so far."] * bool(
        fields.record["stopped"]
    )
    return stopped + report["message"][report["level"] == "warning"].tolist()
