"""What each command does. Results go to standard output; progress and the input report go to standard error."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
from anndata import AnnData

import celltransfer_nb as ct

from ..analysis.sample_fit import sample_fit
from ..datasets import catalogue
from ..errors import InputError
from ..io.name_table import read_marker_file
from ..io.reading import SHEET_SUFFIXES as TEXT_SUFFIXES
from ..io.reading import holds_cells, is_large, read, suffix_of
from ..io.study import study_of
from ..io.writing import LABELS_SUFFIXES, OUTPUT_SUFFIXES, PAGE_SUFFIXES, TABLE_SUFFIXES, write, write_table
from ..methods.registry import METHODS
from ..results.fields import Fields
from ..results.names import DEFAULT_KEY
from .inputs import file_name, is_ready_made, only_adds_to
from .naming import naming
from .outputs import Outputs, Writer

_TRAINING = ("method", "as_published", "seed", "device", "batch_key")
_MATRICES = ("layer", "scale", "reference_layer", "reference_scale")
_DEMO_NAMES = {
    "query_name": "mouse pancreas (Baron et al. 2016)",
    "reference_name": "human pancreas of Baron et al. 2016",
}


def demo(arguments: Namespace) -> None:
    outputs = _outputs_for_cells(arguments)
    reference, query = ct.datasets.demo()
    _tell(
        arguments, f"Labelling {query.n_obs:,} mouse pancreas cells from {reference.n_obs:,} human ones (Baron 2016)."
    )
    ct.annotate(query, reference, label_key="cell_type", progress=not arguments.quiet, **_given(arguments, *_TRAINING))
    _tell_report(arguments, Fields(query))
    figures = ct.evaluate(query, "cell_type")
    _print(figures.dropna(axis=1, how="all").to_string(float_format="{:.3f}".format, na_rep=""))
    _print("\nraw: accuracy of the best guesses; rejected: share called Unknown; effective: accuracy of the rest")
    outputs.save(_writers_for_cells(arguments, query, DEFAULT_KEY, truth_key="cell_type", **_DEMO_NAMES))


def annotate(arguments: Namespace) -> None:
    if not arguments.output and not arguments.save_labels:
        arguments.output = [Path(f"{_stem(arguments.query)}_labelled.h5ad")]
    outputs = _outputs_for_cells(arguments)
    outputs.add(arguments.save_labels, suffixes=LABELS_SUFFIXES)
    _add_model(outputs, arguments.save_model)
    query, reference = _read_pair(arguments)
    lines = "min_confidence", "outlier_fraction"
    options = _given(arguments, *_TRAINING, *_MATRICES, *lines, "adapt", "groupby", "key_added") | naming(arguments)
    model = ct.annotate(query, reference, progress=not arguments.quiet, return_model=True, **options)
    fields = Fields(query, arguments.key_added or DEFAULT_KEY)
    fields.record.params["query_file"] = "; ".join(map(file_name, _query_paths(arguments)))
    if isinstance(reference, ct.Model):
        fields.record.params["model_file"] = file_name(arguments.reference[0])
    else:
        fields.record.params.update(_reference_files(arguments))
        model.params.update(_reference_files(arguments))
    _tell_report(arguments, fields)
    writers = _writers_for_cells(arguments, query, fields.key)
    writers[arguments.save_labels] = partial(write, query, labels_only=True, key=fields.key)
    writers[arguments.save_model] = model.save
    outputs.save(writers)
    counts = fields.labels.value_counts().loc[lambda counts: counts > 0]
    table = pd.DataFrame({"cells": counts, "share": counts / query.n_obs})
    _print(table.to_string(formatters={"cells": "{:,}".format, "share": "{:.1%}".format}))
    if study_of(query):
        _print(f"\n{_sample_lines(sample_fit(query, key=fields.key))}")


def train(arguments: Namespace) -> None:
    outputs = _outputs(arguments)
    _add_model(outputs, arguments.output)
    reference = _read_references(arguments)
    genes = {"genes": _read(arguments, arguments.genes_from)} if arguments.genes_from else {}
    options = _given(arguments, *_TRAINING, "layer", "scale") | naming(arguments) | genes
    model = ct.train(reference, progress=not arguments.quiet, **options)
    model.params.update(_reference_files(arguments))
    outputs.save({arguments.output: model.save})
    _print(f"{model.method}: {len(model.types)} types, {len(model.genes):,} genes")


def check(arguments: Namespace) -> None:
    query, reference = _read_pair(arguments)
    _print(_lines(ct.check(query, reference, **_given(arguments, *_MATRICES), **naming(arguments))))


def references(arguments: Namespace) -> None:
    found = catalogue.select(arguments.words)
    if arguments.fetch:
        _tell(arguments, f"The files are in {ct.datasets.fetch_references(one.name for one in found)}")
    width = max(len(one.name) for one in found)
    for one in found:
        _print(f"{one.name:<{width}}  {one.status:<14}  {len(one.type_names):>2} types  {one.covers}")
    if len(found) == 1:
        _print(f"Types: {', '.join(found[0].type_names)}\nCite: {found[0].citation}\nLicence: {found[0].licence}")


def suggest(arguments: Namespace) -> None:
    table = ct.suggest(_read(arguments, arguments.query), **_given(arguments, "download", "layer", "scale"))
    _print(table[["name", "fit", "shared_genes", "nearest_types"]].to_string(index=False, float_format="{:.2f}".format))


def audit(arguments: Namespace) -> None:
    outputs = _outputs(arguments)
    outputs.add(arguments.output, arguments.types, suffixes=TABLE_SUFFIXES)
    result = ct.audit(_read_references(arguments), **_given(arguments, "layer", "scale"), **naming(arguments))
    _print("\n".join(result.findings))
    _print(result.types.rename_axis(None).to_string(float_format="{:.2f}".format, na_rep=""))
    cells, types = result.cells.rename_axis("cell").reset_index(), result.types.rename_axis("type").reset_index()
    outputs.save({arguments.output: partial(write_table, cells), arguments.types: partial(write_table, types)})


def match(arguments: Namespace) -> None:
    outputs = _outputs(arguments)
    outputs.add(arguments.output, suffixes=TABLE_SUFFIXES)
    table = ct.match_types(_read_references(arguments), **_given(arguments, "layer", "scale"), **naming(arguments))
    _print(table.to_string(index=False, float_format="{:.2f}".format, na_rep=""))
    outputs.save({arguments.output: partial(write_table, table)})


def report(arguments: Namespace) -> None:
    path = arguments.output or Path(f"{_stem(arguments.query)}.html")
    outputs = _outputs(arguments)
    outputs.add(path, suffixes=PAGE_SUFFIXES)
    options = _given(arguments, "truth_key", "sample_key", "condition_key", "level", "title", "key")
    query = _read(arguments, arguments.query)
    if "query_file" not in Fields(query, arguments.key or DEFAULT_KEY).record.params:
        options["query_name"] = file_name(arguments.query)
    outputs.save({path: partial(ct.report, query, **options)})


def compare(arguments: Namespace) -> None:
    outputs = _outputs(arguments)
    outputs.add(arguments.output, suffixes=TABLE_SUFFIXES)
    pancreas, blood, kang = ct.datasets.pancreas(), ct.datasets.pbmc(), ct.datasets.kang()
    pairs = {
        "pancreas, human to mouse": ct.datasets.demo(),
        "pancreas, Baron to Segerstolpe": (pancreas["baron"], pancreas["segerstolpe"]),
        "blood, 3' to 5'": (blood["3p"], blood["5p"]),
        "blood, control to stimulated": (kang["control"], kang["stimulated"]),
    }
    methods = arguments.method or [*METHODS, "svm"]
    runs = ct.benchmark(pairs, methods, seeds=arguments.seeds, progress=not arguments.quiet)
    titles = {"raw": "right", "rejected": "Unknown", "seconds": "seconds"}
    table = runs.groupby(["pair", "method"], sort=False)[list(titles)].mean().rename(columns=titles)
    _print(table.to_string(formatters=["{:.1%}".format, "{:.1%}".format, "{:.1f}".format]))
    _print("\nright: best guesses that match the published label. These data sets played a part in the design.")
    outputs.save({arguments.output: partial(write_table, runs)})


def app(arguments: Namespace) -> None:
    if not (folder := arguments.folder.expanduser()).is_dir():
        raise InputError(f"There is no folder {str(folder)!r}.")
    if not 0 < arguments.port < 2**16:
        raise InputError(f"--port must be from 1 to 65535, not {arguments.port}.")
    if not find_spec("voila"):
        raise InputError("The form needs Voila to open without a notebook. Install it with: pip install voila")
    from .form_server import serve

    serve(folder, port=arguments.port, browser=arguments.browser)


def tutorials(arguments: Namespace) -> None:
    notebooks = ct.datasets.copy_tutorials(arguments.folder, fetch=arguments.fetch)
    _print(f"{len(notebooks)} notebooks are in {arguments.folder}. Open them with: jupyter lab {arguments.folder}")


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """The options that the user gave, so that each default is stated once, in the function."""
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def _stem(path: Path) -> str:
    return Path(path.resolve().name.removesuffix(".gz")).stem


def _query_paths(arguments: Namespace) -> list[Path]:
    return [arguments.query, *(arguments.more_samples or [])]


def _reference_files(arguments: Namespace) -> dict[str, str]:
    """A parameter for the report. Ready-made references record their own names."""
    names = [file_name(path) for path in arguments.reference if not is_ready_made(path)]
    return {"reference_file": "; ".join(names)} if names else {}


def _outputs(arguments: Namespace) -> Outputs:
    return Outputs(arguments, partial(_tell, arguments))


def _outputs_for_cells(arguments: Namespace) -> Outputs:
    outputs = _outputs(arguments)
    outputs.add(*arguments.output, suffixes=OUTPUT_SUFFIXES)
    outputs.add(arguments.report, suffixes=PAGE_SUFFIXES)
    return outputs


def _writers_for_cells(
    arguments: Namespace, query: AnnData, key: str, **report_options: Any
) -> dict[Path | None, Writer]:
    writers: dict[Path | None, Writer] = dict.fromkeys(arguments.output, partial(write, query, key=key))
    if arguments.report:  # otherwise its charts need not be imported
        writers[arguments.report] = partial(ct.report, query, key=key, **report_options)
    return writers


def _add_model(outputs: Outputs, path: Path | None) -> None:
    from ..transfer.models.model_file import check_holds_no_data  # it imports torch, which some commands do without

    if path is not None:
        outputs.add(path)
        check_holds_no_data(path.expanduser())


def _read(arguments: Namespace, path: Path, labels: Path | None = None, more: Sequence[Path] = ()) -> AnnData:
    _tell(arguments, f"Reading {', '.join(map(str, [path, *more]))}")
    # Only an h5ad, and not on Windows, can go on being read while a new file takes its name.
    outputs = arguments.output if arguments.command == "annotate" else []
    replaced = any(only_adds_to(output.expanduser(), path.expanduser()) for output in outputs)
    can_stay_on_disk = not replaced or (path.is_file() and sys.platform != "win32")
    may_be_several = bool(more) or suffix_of(path) not in (".h5ad", ".zarr")
    return read(
        [path, *more] if more else path,
        labels=labels,
        backed=(may_be_several or is_large(path)) and can_stay_on_disk,
        annotations=[
            *_given(arguments, "label_key").get("label_key", []),
            *_given(arguments, "batch_key", "groupby").values(),
        ],
        **_given(arguments, "genes_in", "decimal", "encoding", "missing_genes"),
    )


def _read_pair(arguments: Namespace) -> tuple[AnnData, Any]:
    """The reference comes first, so that a mistyped name does not wait for a large query."""
    first, *more = arguments.reference
    is_model = not more and not _holds_markers(arguments, first) and not holds_cells(first)
    reference = ct.load(first) if is_model else _read_references(arguments)
    return _read(arguments, arguments.query, arguments.query_labels, arguments.more_samples or ()), reference


def _read_references(arguments: Namespace) -> Any:
    """One, or several by their files' names."""
    paths, tables = arguments.reference, arguments.labels or [None] * len(arguments.reference)
    if len(tables) != len(paths):
        raise InputError(f"There are {len(paths)} references. Give --labels once for each, in the same order.")
    references = [_read_reference(arguments, path, table) for path, table in zip(paths, tables, strict=True)]
    if len(references) == 1:
        return references[0]
    names = [_stem(path) for path in paths]
    return dict(zip(names, references, strict=True)) if len(set(names)) == len(names) else references


def _read_reference(arguments: Namespace, path: Path, labels: Path | None) -> Any:
    if is_ready_made(path):
        return catalogue.entry(str(path)).name
    if _holds_markers(arguments, path):
        return read_marker_file(path, arguments.encoding)
    return _read(arguments, path, labels)


def _holds_markers(arguments: Namespace, path: Path) -> bool:
    return suffix_of(path) == ".json" or (getattr(arguments, "markers", False) and suffix_of(path) in TEXT_SUFFIXES)


def _lines(notes: pd.DataFrame) -> str:
    marks = {"warning": "WARNING: "}
    rows = notes[["side", "topic", "message", "level"]].to_numpy()
    return "\n".join(f"{side:<10}{topic:<12} {marks.get(level, '')}{message}" for side, topic, message, level in rows)


def _sample_lines(fit: pd.DataFrame) -> str:
    shown = fit[["cells", "labelled", "note"]].rename_axis(None)
    return shown.to_string(formatters={"cells": "{:,}".format, "labelled": "{:.1%}".format})


def _tell_report(arguments: Namespace, fields: Fields) -> None:
    _tell(arguments, _lines(fields.record.report.query("level != 'warning'")))  # warnings were shown as they came


def _tell(arguments: Namespace, text: str) -> None:
    if not getattr(arguments, "quiet", False):
        _print(text, sys.stderr)


def _print(text: str, stream: TextIO | None = None) -> None:
    """Labels may hold terminal codes, or letters that a Windows console lacks."""
    stream = stream or sys.stdout
    text, encoding = "".join(c if c.isprintable() or c == "\n" else " " for c in text), stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:  # a reader such as `head` has seen enough, but the files must still be written
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
