"""Static Altair charts. They show in a notebook with no internet, and `chart.save("name.png")` or ".svg" keeps one."""

from .plots.altair_charts import chart_function as _chart

alignment = _chart("maps:alignment")
alluvial = _chart("alluvial:alluvial")
audit = _chart("audit:audit")
benchmark = _chart("benchmark:benchmark")
composition = _chart("composition:composition")
confidence = _chart("histograms:confidence")
confusion = _chart("confusion:confusion")
differential_heatmap = _chart("differential_heatmap:differential_heatmap")
dot_plot = _chart("dot_plot:dot_plot")
embedding = _chart("maps:embedding")
gene_scores = _chart("gene_scores:gene_scores")
labels = _chart("bars:labels")
marker_heatmap = _chart("marker_heatmap:marker_heatmap")
matches = _chart("matches:matches")
novelty = _chart("histograms:novelty")
random_splits = _chart("gene_scores:random_splits")
rejection = _chart("rejection:rejection")
sample_fit = _chart("sample_fit:sample_fit")
selection = _chart("bars:selection")
tsne = _chart("maps:tsne")
