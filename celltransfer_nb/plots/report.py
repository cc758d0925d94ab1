"""One HTML page about an annotated query, which needs nothing else to open."""

import os
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from anndata import AnnData

from ..analysis.discovery import discover
from ..analysis.markers import markers
from ..analysis.metrics import evaluate
from ..errors import InputError
from ..io.output import check_output
from ..io.study import study_of
from ..io.writing import PAGE_SUFFIXES
from ..prepare.types.tree import ancestry
from ..results.fields import Fields
from ..results.levels import fields_at
from ..results.log import log_table
from ..results.names import CORRECTED, DEFAULT_KEY, SPREAD, UNKNOWN
from .coloring import in_tree_order
from .report_charts import label_charts, marker_charts
from .report_methods import methods, recorded_reference
from .report_samples import sample_tables
from .short_names import short_names

TEMPLATE = Path(__file__).with_name("report.html")
SIGNATURE = b"Model-labelled by celltransfer-nb"  # under the heading of every report
SIGNATURE_WITHIN = 10_000  # bytes


def report(
    query: AnnData,
    path: str | os.PathLike[str] = "report.html",
    *,
    truth_key: str | None = None,
    label_map: Mapping | None = None,
    sample_key: str | None = None,
    condition_key: str | None = None,
    level: str | None = None,
    title: str = "Cell labels",
    query_name: str | None = None,
    reference_name: str | None = None,
    key: str = DEFAULT_KEY,
    overwrite: bool = False,
) -> Path:
    """Write a page for a colleague: labels, charts, markers, corrections, a methods paragraph and the parameters.

    The page is one file with no scripts, and opens with no internet. It holds no expression matrix and no cell names.

    Parameters
    ----------
    query
        An annotated query.
    path
        The file to write, ending in ``.html``. An earlier report is replaced.
    truth_key
        An ``obs`` column of known labels, to add the scores and a confusion matrix.
    label_map
        As for `evaluate`.
    sample_key
        An ``obs`` column of samples, to add each one's mix of types and how well it mapped. By default the one that
        `read` made of several samples.
    condition_key
        An ``obs`` column of the samples' conditions, to test how their mixes differ. By default the sample sheet's.
    level
        The level of the types to show. By default the finest.
    title
        The heading.
    query_name, reference_name
        What to call the two. By default, the files' names if the command line labelled the cells, and a ready-made
        reference's name.
    key
        The ``key_added`` that `annotate` was given.
    overwrite
        Replace the file even if it is not a report.

    Returns
    -------
    The file's path.
    """
    output = check_output(path, PAGE_SUFFIXES, overwrite=overwrite or _is_report(Path(path).expanduser()))
    fields = fields_at(query, key, level)
    if (study := study_of(query)) and sample_key in (None, study.sample_key):
        sample_key, condition_key = study.sample_key, condition_key or study.condition_key
    page = render(
        fields,
        truth_key=truth_key,
        label_map=label_map,
        sample_key=sample_key,
        condition_key=condition_key,
        title=title,
        query_name=query_name or fields.record.params.get("query_file"),
        reference_name=reference_name or recorded_reference(fields),
    )
    with output.writing() as draft:
        draft.write_text(page, encoding="utf-8")
    return output.path


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return SIGNATURE in file.read(SIGNATURE_WITHIN)


def render(
    fields: Fields,
    *,
    truth_key: str | None,
    label_map: Mapping | None,
    sample_key: str | None,
    condition_key: str | None,
    title: str,
    query_name: str | None,
    reference_name: str | None,
) -> str:
    query, key, record = fields.query, fields.key, fields.record
    scores = None if truth_key is None else evaluate(query, truth_key, label_map=label_map, level=fields.level, key=key)
    study = sample_tables(fields, sample_key, condition_key)
    heatmaps, groups, no_expression = [], None, None
    try:
        heatmaps = marker_charts(fields)
        groups = discover(query, sample_key=sample_key, key=key)
    except InputError as error:  # the labels are worth a page even where the matrix was dropped to save space
        no_expression = str(error)
    unknown, overruled = fields.labels == UNKNOWN, fields.overruled
    reasons = fields.reasons[unknown & ~overruled].value_counts()
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"count": "{:,.0f}".format, "percent": _or_blank("{:.1%}"), "figure": _or_blank("{:.3f}")}
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        title=title,
        query_name=query_name,
        reference_name=reference_name,
        methods=methods(fields, query_name, reference_name, compared="tests" in study),
        today=date.today(),
        record=record,
        n_cells=query.n_obs,
        level=fields.level,
        n_unknown=unknown.sum(),
        n_parents=(fields.parents.notna() & ~overruled).sum(),
        n_corrected=(fields.reasons == CORRECTED).sum(),
        n_spread=(fields.reasons == SPREAD).sum(),
        support=fields.support.value_counts().nlargest(20).loc[lambda counts: counts > 0].items(),
        reasons=reasons.loc[lambda counts: counts > 0].items(),
        labels=_label_table(fields).to_dict("records"),
        notes=record.report.to_dict("records"),
        charts=label_charts(fields, truth_key, label_map, sample_key),
        heatmaps=heatmaps,
        scores=None if scores is None else scores.to_dict("index"),
        truth_key=truth_key,
        groups=[] if groups is None else groups.to_dict("records"),
        no_expression=no_expression,
        corrections=log_table(fields).to_dict("records"),
        cautions=joined.cautions if (joined := study_of(query)) else [],
        **study,
    )


def _or_blank(template: str) -> Any:
    return lambda value: "" if pd.isna(value) else template.format(value)


def _label_table(fields: Fields) -> pd.DataFrame:
    """A row for each label that is possible, with what it rests on."""
    labels, tree = fields.labels, fields.tree
    table = pd.Series(fields.confidence).groupby(labels, observed=False).agg(cells="size", confidence="median")
    table.index = pd.Index(fields.categories)
    table.loc[tree.names[len(tree.types) :], "confidence"] = np.nan  # it is the confidence in a finer guess
    important = markers(fields.query, level=fields.level, key=fields.key).groupby("type")["gene"].agg(", ".join)
    columns = {
        "name": table.index,
        "short": pd.Series(short_names(table.index)),
        "color": pd.Series(fields.colors),
        "depth": [len(ancestry(name, tree.parents)) - 1 for name in table.index],
        "with_subtypes": tree.within(fields.categories, fields.categories).T @ table["cells"].to_numpy(),
        "in_reference": pd.Series(fields.reference.n_cells, fields.types),
        "threshold": pd.Series(fields.record.thresholds.confidence, fields.finest.tree.names),
        "genes": important.reindex(table.index, fill_value=""),
        "term_id": [tree.ids.get(name, "") for name in table.index],
    }
    return table.assign(**columns).loc[in_tree_order(tree, table.index)]
