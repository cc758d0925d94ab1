"""`annotate` for anything that `read` opens, and for a study: one model, adapted to each sample by itself."""

import functools
import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import pandas as pd
from anndata import AnnData

from ..io.study import study_of
from ..methods.registry import DEFAULT_METHOD, untrained
from ..prepare.groups import read_groups
from ..prepare.lazy import copied
from ..results.ownership import check_writable
from ..results.thresholds import read_lines
from ..results.writing import write_fields
from . import annotate as whole
from .by_sample import label_by_sample
from .job import Naming, plan
from .models.model import Model
from .models.training import fit_model
from .progress import running
from .recording import first_thresholds, new_record, origin_of


@functools.wraps(whole.annotate)
def annotate(query: Any, reference_or_model: Any, **options: Any) -> Any:
    if isinstance(query, str | os.PathLike | Sequence | Mapping | Iterator):
        from ..io.reading import read

        query = read(query)
        model = annotate(query, reference_or_model, **options | {"copy": False})
        return query if model is None else (query, model)
    study = study_of(query) if isinstance(query, AnnData) and options.get("batch_key") is None else None
    if study is None or len((samples := read_groups(query, study.sample_key)).categories) < 2:
        return whole.annotate(query, reference_or_model, **options)
    call = inspect.signature(whole.annotate).bind(query, reference_or_model, **options)
    call.apply_defaults()
    return _annotate_samples(query, samples, SimpleNamespace(**call.arguments), study.sample_key)


def _annotate_samples(query: AnnData, samples: pd.Categorical, given: SimpleNamespace, sample_key: str) -> Any:
    """`given` holds the arguments of `annotate`."""
    naming, method = Naming(given.label_key, given.hierarchy, given.label_map), given.method
    matrix = {"layer": given.layer, "scale": given.scale}
    reference_matrix = {"layer": given.reference_layer, "scale": given.reference_scale}
    job = plan(
        query, given.reference_or_model, naming, batch_key=None, matrix=matrix, reference_matrix=reference_matrix
    )
    source = job.source
    if isinstance(source, Model):
        whole._refuse_other_settings(
            source, {"method": method, "as_published": given.as_published or None, **given.options}
        )
    else:
        chosen = untrained(method := method or DEFAULT_METHOD, given.options, given.as_published)
    check_writable(query, given.key_added, source.tree, list(job.queries), copy=given.copy)
    if given.groupby is not None:
        read_groups(query, given.groupby)
    lines = read_lines(source.tree.names, given.outlier_fraction, given.min_confidence)
    whole._warn(job.notes if isinstance(source, Model) else [*job.notes, *source.notes])

    with running(given.seed, given.device, given.progress) as run:
        if isinstance(source, Model):
            model = source
        else:
            params = whole._training_params(method, source, naming, given.seed, reference_matrix)
            model = fit_model(source, chosen, params, run)
        answers, calls, min_genes, found = label_by_sample(model, job.queries, run, samples, adapt=given.adapt)

    whole._warn([*(note for note in model.notes if note not in source.notes), *found])
    params = {"seed": int(given.seed), "adapt": bool(given.adapt), "sample_key": sample_key, "groupby": given.groupby}
    thresholds, notes = first_thresholds(model, min_genes, lines), [*job.notes, *model.notes, *found]
    record = new_record(model, params | matrix, thresholds, notes, stopped=run.stopped or model.stopped)
    if given.copy:
        query = copied(query)
    write_fields(query, given.key_added, answers, calls, record, origin_of(job.queries[model.lead_name].cells))
    if run.stopped:
        raise whole.Stopped(model)
    if given.return_model:
        return (query, model) if given.copy else model
    return query if given.copy else None
