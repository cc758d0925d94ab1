"""What became of each sample's cells."""

from anndata import AnnData

from ...analysis.sample_fit import OUTCOMES
from ...analysis.sample_fit import sample_fit as fit_table
from ...palette import UNKNOWN_COLOR
from ...results.names import DEFAULT_KEY
from ..short_names import short_labels
from ..spec import FILL, Spec, long_table, marks, name, number

COLORS = (FILL, "#f0c75e", "#d55e00", "#cc79a7", UNKNOWN_COLOR)  # of `OUTCOMES`


def sample_fit(query: AnnData, sample_key: str | None = None, *, key: str = DEFAULT_KEY) -> Spec:
    """The share of each sample that was labelled, and why not the rest. The arguments are those of `ct.sample_fit`."""
    table = long_table(fit_table(query, sample_key, key=key)[list(OUTCOMES)], "sample", "outcome", "share")
    table["order"] = table["outcome"].map(OUTCOMES.index)
    chart = marks(
        {"type": "bar"},
        x=number("share", title="Share of the sample's cells", axis={"format": "%"}, scale={"domain": [0, 1]}),
        y=name("sample", sort=None, title=None, axis=short_labels(table["sample"])),
        color=name("outcome", title=None, scale={"domain": list(OUTCOMES), "range": list(COLORS)}),
        order=number("order"),
        tooltip=[name("sample"), name("outcome"), number("share", format=".1%")],
    )
    return chart | {"data": table, "width": 460, "height": {"step": 20}}
