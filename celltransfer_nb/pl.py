"""Static Altair charts. They show in a notebook with no internet, and `chart.save("name.png")` or ".svg" keeps one."""

from .plots.alluvial import alluvial
from .plots.comparison import benchmark, composition
from .plots.genes import differential_heatmap, gene_scores, marker_heatmap, random_splits
from .plots.maps import alignment, embedding, tsne
from .plots.views import confidence, confusion, labels, novelty, rejection, selection

__all__ = [
    "alignment",
    "alluvial",
    "benchmark",
    "composition",
    "confidence",
    "confusion",
    "differential_heatmap",
    "embedding",
    "gene_scores",
    "labels",
    "marker_heatmap",
    "novelty",
    "random_splits",
    "rejection",
    "selection",
    "tsne",
]
