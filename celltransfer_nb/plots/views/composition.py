"""The mix of labels in each sample."""

from anndata import AnnData

from ...analysis.composition import composition as count_labels
from ...results.columns import Columns
from ...results.names import DEFAULT_KEY
from ..coloring import in_tree_order
from ..short_names import short_labels
from ..spec import Spec, marks, name, number


def composition(
    query: AnnData, sample_key: str | None = None, *, level: str | None = None, key: str = DEFAULT_KEY
) -> Spec:
    """The share of each label in each sample, with Unknown last. The arguments are those of `ct.composition`."""
    counts, columns = count_labels(query, sample_key, counts=True, level=level, key=key), Columns(query, key)
    colors = columns.colors
    table = counts.stack().rename("cells").reset_index().query("cells > 0")
    table["share"] = table["cells"] / table["sample"].map(counts.sum(axis=1))
    present = in_tree_order(columns.tree, counts.columns[counts.any()])
    table["order"] = table["label"].map(present.index)
    scale = {"domain": present, "range": [colors[label] for label in present]}
    legend = {"symbolLimit": 0, "columns": min(3, 1 + len(present) // 16)} | short_labels(present)
    chart = marks(
        {"type": "bar", "style": "pick"},
        x=number("share", title="Share of the sample's cells", axis={"format": "%"}, scale={"domain": [0, 1]}),
        y=name("sample", sort=None, title=None, axis=short_labels(counts.index)),
        color=name("label", title=None, scale=scale, legend=legend),
        order=number("order"),
        tooltip=[name("sample"), name("label"), number("cells"), number("share", format=".1%")],
    )
    return chart | {"data": table, "width": 460, "height": {"step": 26}}
