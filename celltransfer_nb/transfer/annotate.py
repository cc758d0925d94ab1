"""The whole job: `train` and `annotate`."""

import warnings
from collections.abc import Iterable
from typing import Any

from anndata import AnnData

from ..errors import InputError, InputWarning
from ..methods.registry import DEFAULT_METHOD, untrained
from ..methods.training.events import Listener
from ..prepare.labels import read_groups, read_labels
from ..prepare.lazy import copied
from ..prepare.matrix.expression import select_expression
from ..prepare.notes import Note
from ..prepare.pairing import prepare, prepare_reference
from ..results.names import DEFAULT_KEY
from ..results.thresholds import read_lines
from ..results.writing import check_writable, write_fields
from .job import plan, read_batches
from .labelling.labeller import fit_labeller
from .labelling.notes import findings
from .labelling.streaming import label_all
from .models.model import Model
from .models.training import Reference, fit_model
from .progress import running
from .recording import first_thresholds, new_record, origin_of


class Stopped(KeyboardInterrupt):
    """Training was interrupted. `model` is the best state so far, and a query has whole fields from it."""

    def __init__(self, model: Model) -> None:
        super().__init__("Stopped early; the best state so far was kept.")
        self.model = model


def train(
    reference: AnnData,
    *,
    label_key: str | None = None,
    method: str = DEFAULT_METHOD,
    genes: AnnData | Iterable[str] | None = None,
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
        Labelled cells. It is not changed.
    genes
        Train only on these genes, or on those of this query. Use it for queries with far fewer genes.
    """
    chosen = untrained(method, options, as_published)
    expression = select_expression(reference, "reference", layer=layer, scale=scale)
    labels = read_labels(reference, label_key)
    if isinstance(genes, AnnData):
        cells, _, notes = prepare(expression, select_expression(genes, "query"))
    else:
        cells, notes = prepare_reference(expression, genes)
    batches, batch_notes = read_batches(reference, batch_key, "reference")
    notes = [*(note for note in notes if note.side == "reference"), *labels.notes, *batch_notes]
    source = Reference(cells, labels, batches, notes)
    _warn(notes)
    with running(seed, device, progress, source.types, source.colors) as run:
        model = fit_model(source, chosen, _training_params(method, label_key, seed, layer, scale), run)
    if run.stopped:
        raise Stopped(model)
    return model


def annotate(
    query: AnnData,
    reference_or_model: AnnData | Model,
    *,
    label_key: str | None = None,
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
    reference_or_model
        Labelled cells, which are not changed, or a model from `train` or `load`.
    label_key
        The column of the reference's `obs` that holds its types.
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
        A cell whose best guess has a lower probability is Unknown. The default is 0.58; `set_threshold` moves it later.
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
    - `obsm["celltransfer_proba"]`, `obsm["celltransfer_set"]`: cells by `uns["celltransfer"]["types"]`
    - `obsm["X_celltransfer"]`: the embedding
    - `uns["celltransfer"]`: parameters, thresholds, the input report and important genes

    Raises
    ------
    InputError
        For a fault in the input. The query is then as it was.
    Stopped
        After an interrupt during training, once the fields of the best state so far are written.
    """
    job = plan(
        query,
        reference_or_model,
        label_key=label_key,
        batch_key=batch_key,
        matrix={"layer": layer, "scale": scale},
        reference_matrix={"layer": reference_layer, "scale": reference_scale},
    )
    source = job.source
    if isinstance(source, Model):
        _refuse_other_settings(source, {"method": method, "as_published": as_published or None, **options})
    else:
        chosen = untrained(method := method or DEFAULT_METHOD, options, as_published)
    check_writable(query, key_added, copy=copy)
    if groupby is not None:
        read_groups(query, groupby)
    lines = read_lines(source.types, outlier_fraction, min_confidence)
    _warn(job.notes if isinstance(source, Model) else [*job.notes, *source.notes])

    with running(seed, device, progress, source.types, source.colors) as run:
        params = _training_params(method, label_key, seed, reference_layer, reference_scale)
        model = source if isinstance(source, Model) else fit_model(source, chosen, params, run)
        run.restart()  # so that a saved model gives what training it here does
        labeller, answers = fit_labeller(model, job, run, adapt=adapt)
        answers = answers or label_all(labeller, job, run)

    _warn(found := findings(model, labeller, answers))
    params = {"seed": int(seed), "adapt": bool(adapt), "batch_key": batch_key, "groupby": groupby}
    params |= {"layer": layer, "scale": scale}
    thresholds = first_thresholds(model, labeller.droplets.min_genes, lines)
    notes = [*job.notes, *model.notes, *found]
    record = new_record(model, params, thresholds, notes, stopped=run.stopped or model.stopped)
    if copy:
        query = copied(query)
    write_fields(query, key_added, answers, record, origin_of(job.query))
    if run.stopped:
        raise Stopped(model)
    if copy and return_model:
        return query, model
    if return_model:
        return model
    return query if copy else None


def _training_params(method: str | None, label_key: str | None, seed: int, layer: Any, scale: Any) -> dict[str, Any]:
    matrix = {"reference_layer": layer, "reference_scale": scale}
    given = {name: value for name, value in matrix.items() if value is not None}
    return {"method": method, "label_key": str(label_key), "seed": int(seed), **given}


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
