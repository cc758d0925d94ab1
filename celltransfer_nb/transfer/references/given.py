"""The forms that references are given in, each as labelled cells under a name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
from anndata import AnnData

from ...datasets import catalogue, ready_made
from ...errors import InputError
from ...prepare.matrix.expression import Expression
from ...prepare.notes import Note
from ...results.names import MARKER_COLUMN
from . import seeds
from .marker_lists import Marker, are_markers, read_markers

OneReference: TypeAlias = AnnData | str | Mapping | pd.DataFrame
References: TypeAlias = OneReference | Sequence[OneReference]

ONLY = "reference"  # the name of a reference that stands alone
MAX_REFERENCES = 20


class Given(NamedTuple):
    adata: AnnData
    label_key: Any = None  # for where the caller gives none
    matrix: dict[str, Any] | None = None  # its `layer` and `scale`; None for the caller's own cells
    notes: Sequence[Note] = ()
    markers: Sequence[Marker] = ()


def by_name(references: References) -> dict[str, OneReference]:
    if are_markers(references) or not isinstance(references, Mapping | list | tuple):
        return {name_of(references, ONLY): references}
    if not 0 < len(references) <= MAX_REFERENCES:
        raise InputError(f"{len(references)} references were given. Pass from 1 to {MAX_REFERENCES}.")
    if not isinstance(references, Mapping):
        names = [name_of(one, f"{ONLY} {number}") for number, one in enumerate(references, 1)]
        if len(set(names)) < len(names):
            raise InputError(f"{max(names, key=names.count)!r} is in the list of references twice.")
        references = dict(zip(names, references, strict=True))
    for name, reference in references.items():
        if not isinstance(name, str) or not name or "/" in name:
            raise InputError(f"A reference is called {name!r}, but its name must be text without a slash.")
        if not isinstance(reference, AnnData | str) and not are_markers(reference):
            raise InputError(
                f"{name!r} must be an AnnData, a reference's name or marker lists, not {type(reference).__name__}. "
                "ct.read(path) opens a file, and ct.train takes several references to make one model of them."
            )
    return dict(references)


def as_cells(reference: OneReference, query: Expression | None = None) -> Given:
    if are_markers(reference):
        return _from_markers(read_markers(reference), query)
    is_name = isinstance(reference, str)
    adata = ready_made.reference(reference) if isinstance(reference, str) else reference
    if not (about := about_of(adata)):
        return Given(adata)
    message = f"{about['name']}. {about['covers']} Please cite: {about['citation']}."
    return Given(adata, list(about["levels"]), {} if is_name else None, [Note("reference", "source", message)])


def about_of(adata: Any) -> Mapping[str, Any]:
    """What a ready-made reference says of itself. It is empty for any other."""
    return adata.uns.get(ready_made.ABOUT, {}) if isinstance(adata, AnnData) else {}


def _from_markers(markers: list[Marker], query: Expression | None) -> Given:
    if query is None:
        raise InputError(
            "Marker lists become a reference only together with a query's cells. Pass them to annotate, "
            "which returns the model with return_model=True, or use train(markers, genes=query)."
        )
    cells, notes = seeds.seed_cells(markers, query)
    return Given(cells, MARKER_COLUMN, {"scale": "scaled" if query.scaled else "log1p"}, notes, markers)


def name_of(reference: OneReference, otherwise: str) -> str:
    return catalogue.entry(reference).name if isinstance(reference, str) else otherwise
