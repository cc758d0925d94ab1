"""The whole job: `train` and `annotate`."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from anndata import AnnData

from ..errors import Brief, InputError, InputWarning
from ..io.reading import read
from ..io.study import study_of
from ..methods.registry import DEFAULT_METHOD, untrained
from ..methods.training.events import Listener
from ..prepare.groups import read_groups
from ..prepare.lazy import copied
from ..prepare.notes import Note
from ..results.chosen import ChosenThresholds
from ..results.names import DEFAULT_KEY
from ..results.ownership import check_writable
from ..results.record import Record
from ..results.thresholds import read_lines
from ..results.writing import write_fields
from .by_sample import label_by_sample, pooled_below
from .job import Naming, plan, plan_training
from .labelling.querying import label_query
from .models.model import Model
from .models.training import Training, fit_model
from .progress import running
from .recording import first_thresholds, new_record, origin_of
from .references.corrected import Corrected
from .references.given import References
from .references.sources import LabelMap
from .references.vocabulary import Hierarchy


class Stopped(Brief, KeyboardInterrupt):
    """Training was interrupted. `model` is the best state so far, and a query has whole fields from it."""

    def __init__(self, model: Model) -> None:
        super().__init__("Interrupted. The best state so far is this exception's `model`.")
        self.model = model


def train(
    reference: References,
    *,
    label_key: Any = None,
    hierarchy: Hierarchy = None,
    label_map: LabelMap = None,
    method: str = DEFAULT_METHOD,
    genes: AnnData | Iterable[str] | None = None,
    corrections: AnnData | None = None,
    key: str = DEFAULT_KEY,
    batch_key: str | None = None,
    layer: str | None = None,
    scale: str | float | None = None,
    as_published: bool = False,
    seed: int = 0,
    device: str = "auto",
    progress: bool | Listener = True,
    **options: Any,
) -> Model:
    """Train once, to annotate many queries.

    The other arguments are those of `annotate`, with `layer` and `scale` describing the reference.

    Parameters
    ----------
    reference
        Labelled cells, which are not changed, or a ready-made reference's name, or several of those.
    genes
        Train only on these genes, or on those of this query. Use it for queries with far fewer genes.
        Marker lists as the reference need the query here.
    corrections
        An annotated query that you have corrected, which is not changed. Its labelled cells are trained on too, on
        the genes that both sides have, so the model knows the types that you named. The model also carries the
        thresholds that you set on it.
    key
        The `key_added` that `corrections` was annotated with.
    """
    chosen = untrained(method, options, as_published)
    naming, matrix = Naming(label_key, hierarchy, label_map), {"layer": layer, "scale": scale}
    corrected = None if corrections is None else Corrected.read(corrections, key)
    training = plan_training(reference, naming, genes=genes, batch_key=batch_key, matrix=matrix, corrected=corrected)
    _warn(training.notes)
    with running(seed, device, progress) as run:
        model = fit_model(training, chosen, _training_params(method, training, naming, seed, matrix), run)
    if corrections is not None:
        model = replace(model, thresholds=ChosenThresholds.of(Record.of(corrections, key), model.tree.names))
    _warn([note for note in model.notes if note not in training.notes])
    if run.interrupted:
        raise Stopped(model)
    return model


def annotate(
    query: Any,
    reference_or_model: References | Model,
    *,
    label_key: Any = None,
    hierarchy: Hierarchy = None,
    label_map: LabelMap = None,
    method: str | None = None,
    key_added: str = DEFAULT_KEY,
    adapt: bool = True,
    batch_key: str | None = None,
    groupby: str | None = None,
    min_confidence: float | None = None,
    outlier_fraction: float | None = None,
    layer: str | None = None,
    scale: str | float | None = None,
    reference_layer: str | None = None,
    reference_scale: str | float | None = None,
    as_published: bool = False,
    seed: int = 0,
    device: str = "auto",
    progress: bool | Listener = True,
    copy: bool = False,
    return_model: bool = False,
    **options: Any,
) -> Any:
    """Label the query's cells with the reference's types, or as "Unknown".

    Parameters
    ----------
    query
        The cells to label: counts or log data, dense or sparse, in memory, backed or lazy. Its `X` is not changed.
        A path, or several samples as `read` takes them, is read and returned with its labels. The samples of a study
        are labelled separately, but those of under 1,000 cells together. With `batch_key`, all are labelled together.
    reference_or_model
        Labelled cells, which are not changed; a name from `datasets.references`, such as `"human-blood"`; marker
        lists, such as `{"B": ["MS4A1", "CD79A"], "NK": ["GNLY", "CD3E-"]}` or a table of them; or a model from
        `train` or `load`. Several references go in a list, or in a mapping from your names for them.
    label_key
        The column of the reference's `obs` that holds its types, or a list of columns from coarse to fine. Where
        references differ in that, a mapping from each one's name to its own. A ready-made reference brings its own.
    hierarchy
        Parents for the types, as in `{"T": ["CD4 T", "CD8 T"]}`, or `"ontology"` for those of the Cell Ontology.
        With levels, a cell gets the finest name that it can be given with confidence.
    label_map
        New names for the references' types, as `{"old": "new"}`, or the table from `match_types`. None as a new name
        leaves those cells out.
    method
        `"consensus"` (the default), `"jind"`, `"tripletcell"` or `"linear"`. A model brings its own.
    key_added
        The name of the label column, and the prefix of the other fields.
    adapt
        Correct the batch effect between the two sides.
    batch_key
        A column of donors or runs, on either side or both, whose differences are evened out first.
    groupby
        A column of the query's clusters. Each also gets one label, its cells' commonest.
    min_confidence
        A cell whose best guess has a lower probability is Unknown, or gets a parent's name. The default is 0.58,
        and 0.84 for a name that has a parent. `set_threshold` moves it later.
    outlier_fraction
        Instead, put that line where this share of held-out reference cells would be Unknown. The published forms do
        so by default, at 0.05.
    layer, reference_layer
        Which matrix to read: a layer's name, `"X"` or `"raw"`. By default the most suitable.
    scale, reference_scale
        What that matrix holds, such as `"counts"`, `"log1p"` or `"log2"`. By default it is recognised.
    as_published
        Run JIND or TripletCell with its paper's settings, instead of the faster and safer defaults.
    seed
        The same seed gives the same result. Global random state is not touched.
    device
        `"cpu"`, `"cuda"`, or `"auto"` for CUDA where there is one.
    progress
        Show a live monitor in a notebook and a bar elsewhere, or pass each progress event to this function.
    copy
        Annotate and return a copy, and leave the query as it is.
    return_model
        Return the trained model, which has not been adapted to this query.
    options
        `self_train=False` gives plain JIND instead of JIND+. `annotator` is TripletCell's: `"knn"`, `"forest"`,
        `"svm"` or `"mean"`.

    Returns
    -------
    `None`, the copy, the model, or `(copy, model)`. These fields are written, here with the default key:

    - `obs["celltransfer"]`: the label, or `"Unknown"`, with the cause in `obs["celltransfer_reason"]`
    - `obs["celltransfer_best"]`, `obs["celltransfer_unadapted"]`: the best guess after and before adaptation
    - `obs["celltransfer_confidence"]`, `obs["celltransfer_novelty"]`: both from 0 to 1
    - `obs["celltransfer_doublet_of"]`: a likely doublet's two types, such as "B + NK"
    - with levels, a column for each, such as `obs["celltransfer_class"]`, and `obs["celltransfer_ontology_id"]`
    - with several references, `obs["celltransfer_support"]`: those that agree with the label
    - `obsm["celltransfer_proba"]`, `obsm["celltransfer_set"]`: cells by `uns["celltransfer"]["types"]`
    - `obsm["X_celltransfer"]`: the embedding
    - `uns["celltransfer"]`: parameters, thresholds, the input report and important genes

    Raises
    ------
    InputError
        For a fault in the input. The query is then as it was.
    Stopped
        After an interrupt during training, once the fields of the best state so far are written. The monitor's
        Stop button writes them too, and returns as usual.
    """
    was_read = isinstance(query, str | os.PathLike | Sequence | Mapping | Iterator)
    if was_read:
        query, copy = read(query), False
    naming = Naming(label_key, hierarchy, label_map)
    matrix, reference_matrix = {"layer": layer, "scale": scale}, {"layer": reference_layer, "scale": reference_scale}
    job = plan(query, reference_or_model, naming, batch_key=batch_key, matrix=matrix, reference_matrix=reference_matrix)
    source = job.source
    if isinstance(source, Model):
        _refuse_other_settings(source, {"method": method, "as_published": as_published or None, **options})
    else:
        chosen = untrained(method := method or DEFAULT_METHOD, options, as_published)
    check_writable(query, key_added, source.tree, list(job.queries), copy=copy)
    if groupby is not None:
        read_groups(query, groupby)
    lines = read_lines(source.tree.names, outlier_fraction, min_confidence)
    _warn(job.notes if isinstance(source, Model) else [*job.notes, *source.notes])

    sample_key = _sample_key(query) if batch_key is None else None
    samples = None if sample_key is None else read_groups(query, sample_key)
    with running(seed, device, progress) as run:
        if isinstance(source, Model):
            model = source
        else:
            model = fit_model(source, chosen, _training_params(method, source, naming, seed, reference_matrix), run)
        if samples is None:
            labelled = label_query(model, job.queries, run, adapt=adapt)
        else:
            labelled = label_by_sample(model, job.queries, run, samples, adapt=adapt)
    answers, calls, min_genes, found = labelled

    _warn([*(note for note in model.notes if note not in source.notes), *found])
    columns = {"batch_key": batch_key, "sample_key": sample_key, "groupby": groupby}
    params = {"seed": int(seed), "adapt": bool(adapt)} | columns | matrix
    params["pooled_below"] = None if samples is None else pooled_below(samples)
    notes = [*job.notes, *model.notes, *found]
    record = new_record(
        model, params, first_thresholds(model, min_genes, lines), notes, stopped=run.stopped or model.stopped
    )
    if copy:
        query = copied(query)
    write_fields(query, key_added, answers, calls, record, origin_of(job.queries[model.lead_name].cells))
    if run.interrupted:
        raise Stopped(model)
    is_returned = copy or was_read
    if return_model:
        return (query, model) if is_returned else model
    return query if is_returned else None


def _sample_key(query: AnnData) -> str | None:
    """The column of samples, if this is a study of several."""
    study = study_of(query)
    return study.sample_key if study and len(read_groups(query, study.sample_key).categories) > 1 else None


def _training_params(
    method: str | None, training: Training, naming: Naming, seed: int, matrix: dict[str, Any]
) -> dict[str, Any]:
    columns = dict.fromkeys(reference.labels.column for reference in training.references.values())
    params = {"method": method, "label_key": ", ".join(columns), "seed": int(seed)}
    if ready_made := [reference.about for reference in training.references.values() if reference.about]:
        titles = {"name": "reference", "sha256": "reference_sha256", "citation": "reference_citation"}
        params |= {title: "; ".join(about[field] for about in ready_made) for field, title in titles.items()}
    if naming.hierarchy is not None:
        params["hierarchy"] = naming.hierarchy if isinstance(naming.hierarchy, str) else "given"
    return params | {f"reference_{name}": value for name, value in matrix.items() if value is not None}


def _refuse_other_settings(model: Model, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if value is not None and model.params.get(name) != value:
            raise InputError(
                f"{name}={value!r} is settled in training, and this model has {model.params.get(name)!r}. "
                "Leave it out, or pass the reference instead of the model."
            )


def _warn(notes: list[Note]) -> None:
    for note in notes:
        if note.level == "warning":
            warnings.warn(note.message, InputWarning, stacklevel=4)  # past the public wrapper, to the caller's line
