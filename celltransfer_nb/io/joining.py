"""Several samples as one AnnData. They are read one at a time, so on disk the memory is that of one."""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from anndata import AnnData

from ..errors import InputError, InputWarning
from ..prepare.lazy import in_memory
from ..prepare.matrix.expression import Expression, select_expression
from ..prepare.matrix.rows import tidied
from ..prepare.matrix.scales import Scale
from .gene_lists import MissingGenes, common_genes
from .matrix_table import unique_titles
from .sample_sheet import SAMPLE
from .samples import Sample
from .stacking import Stack
from .study import mark_as_study, study_of

BARCODE = "barcode"


def join_samples(
    samples: list[Sample], open_one: Callable[[Path], AnnData], *, missing_genes: MissingGenes, on_disk: bool
) -> AnnData:
    """Each sample gives its table of cells, and the matrix that `annotate` would choose."""
    if missing_genes not in get_args(MissingGenes):
        raise InputError(f"missing_genes must be 'drop' or 'zero', not {missing_genes!r}.")
    joiner = _Joiner(on_disk)
    for sample in samples:
        with _naming(sample.name):
            joiner.add(sample, open_one(sample.source) if isinstance(sample.source, Path) else sample.source)
    joined = joiner.joined(missing_genes)
    mark_as_study(joined, samples[0].facts, joiner.cautions)
    for caution in joiner.cautions:
        warnings.warn(caution, InputWarning, stacklevel=3)
    return joined


class _Joiner:
    def __init__(self, on_disk: bool) -> None:
        self.cautions: list[str] = []
        self._on_disk = on_disk
        self._tables: list[pd.DataFrame] = []
        self._scales: dict[str, Scale] = {}
        self._owners: dict[bytes, str] = {}
        # One of each for every run of samples with the same genes, under its first sample's name.
        self._genes: dict[str, pd.DataFrame] = {}
        self._stacks: list[Stack] = []

    def add(self, sample: Sample, cells: AnnData) -> None:
        if study_of(cells):
            raise InputError("It holds several samples itself, as a result does. Move it away, or use a sample sheet.")
        expression = select_expression(cells, "sample")
        self._check_scale(sample.name, expression)
        self._check_new(sample.name, expression)
        var = in_memory(cells.raw.var if cells.raw is not None and expression.where == ".raw" else cells.var)
        if not self._genes or not var.index.equals([*self._genes.values()][-1].index):
            self._genes[sample.name] = _names_only(var)
            self._stacks.append(Stack(len(var), on_disk=self._on_disk))
        self._stacks[-1].add(expression.rows.matrix)
        self._tables.append(_cell_table(sample, in_memory(cells.obs)))

    def joined(self, missing_genes: MissingGenes) -> AnnData:
        if len(self._stacks) == 1:
            (var,), (stack,) = self._genes.values(), self._stacks
        else:
            var, moves, left_out = common_genes(self._genes, missing_genes)
            self.cautions += filter(None, [left_out])
            stack = Stack(len(var), on_disk=self._on_disk)
            for own in moves:
                stack.add(self._stacks.pop(0).matrix, own)
        self._note_units()
        with warnings.catch_warnings(action="ignore"):  # of repeated gene names, and of columns that some samples lack
            return AnnData(stack.matrix, _joined_tables(self._tables), var)

    def _check_scale(self, name: str, expression: Expression) -> None:
        scale, remedy = expression.scale, "Supply every sample's counts, or label this one by itself."
        if expression.scaled or expression.restore or expression.mend:
            raise InputError(f"Its values are scaled or otherwise changed, so they cannot be joined. {remedy}")
        self._scales[name] = scale
        first, other = next(iter(self._scales.items()))
        if not math.isclose(_log_base(scale), _log_base(other), rel_tol=0.02):
            raise InputError(f"It holds {scale}, but {first!r} holds {other}. {remedy}")

    def _check_new(self, name: str, expression: Expression) -> None:
        """A normalised or labelled copy has the same cells, with as many genes in each."""
        sizes = np.diff(tidied(expression.rows.read(range(min(expression.n_cells, 500)))).indptr).astype(np.int64)
        cells = "\n".join(expression.cell_names).encode(errors="replace")
        owner = self._owners.setdefault(hashlib.blake2b(cells + sizes.tobytes()).digest(), name)
        if owner != name and len(set(sizes)) > 1:
            raise InputError(f"It has the same cells as {owner!r}. Name one of the two, or use a sample sheet.")

    def _note_units(self) -> None:
        names = {scale.kind: name for name, scale in reversed(self._scales.items())}
        if len(names) > 1:
            self.cautions.append(
                f"The sample {names['counts']!r} holds counts, but {names['linear']!r} holds fractional values. "
                "Labelling allows for that; normalise the cells before you compare their values."
            )


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Sample {name!r}: {error}") from error


def _log_base(scale: Scale) -> float:
    return scale.base if scale.kind == "log" else 0


def _names_only(var: pd.DataFrame) -> pd.DataFrame:
    """Figures such as a gene's mean hold for one sample only."""
    return var.select_dtypes(exclude=["number", "bool"])


def _cell_table(sample: Sample, obs: pd.DataFrame) -> pd.DataFrame:
    """The sample's name goes before each barcode, as in Seurat. Its own columns give way to the new ones."""
    barcodes = obs.index.to_numpy(object)
    added: dict[str, Any] = {SAMPLE: sample.name, **sample.facts, BARCODE: barcodes}
    same = [
        title
        for title in obs.columns.unique()
        if title in added and np.all(added[title] == obs[[title]].to_numpy(object).T)
    ]
    obs = obs.drop(columns=same)
    titles = [f"{title}_in_file" if title in added else title for title in obs.columns]
    names = pd.Index(f"{sample.name}_" + barcodes)
    own = obs.set_axis(unique_titles(map(str, titles)), axis=1).set_axis(names)
    return pd.concat([pd.DataFrame(added, names), own], axis=1)


def _joined_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Text that repeats becomes categories, in the order in which they come."""
    obs = pd.concat(tables)
    for title, values in obs.items():
        if title != BARCODE and pd.api.types.infer_dtype(values) == "string":
            codes, names = pd.factorize(values.to_numpy(object))
            if title == SAMPLE or len(names) < len(values):
                obs[title] = pd.Categorical.from_codes(codes, names)
    return obs
