"""One side's matrix with what is known of it, and the checks on each block that is read from it."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from ...errors import InputError
from ..genes.names import Genes
from ..notes import Note
from .mending import Mend
from .mixtures import has_counts, scale_of_logs, witnesses
from .rows import Block, Rows, range_of, tidied
from .scales import Scale
from .unscaling import Restore


@dataclass(frozen=True, eq=False)
class Expression:
    """One side's matrix, with its genes and its scale."""

    side: str
    where: str
    rows: Rows
    cell_names: pd.Index
    feature_names: pd.Index
    genes: Genes
    scale: Scale
    more_notes: list[Note]
    has_repeated_entries: bool = False
    restore: Restore | None = None
    mend: Mend | None = None  # applied after `restore`
    is_scale_sampled: bool = False  # found from some cells of a matrix on disk, so the rest may still contradict it
    # The same cells in the other form (scaled if this is not, and the reverse), for a partner that needs it.
    counterparts: list["Expression"] = field(default_factory=list)

    @property
    def n_cells(self) -> int:
        return self.rows.n_rows

    @property
    def scaled(self) -> bool:
        return self.scale.kind == "scaled"

    @property
    def is_read_as_stored(self) -> bool:
        return not (self.restore or self.mend or self.has_repeated_entries)

    @property
    def notes(self) -> list[Note]:
        size = f"{self.n_cells:,} cells by {len(self.genes):,} genes"
        return [
            Note(self.side, "matrix", f"Used {self.where}: {size}."),
            Note(self.side, "scale", f"Read as {self.scale}."),
            *self.more_notes,
        ]

    def extremes(self, block: Block, rows: range | np.ndarray) -> tuple[float, float]:
        """The lowest and highest value of these raw rows. Raises InputError at the first that is not a number."""
        values = block if isinstance(block, np.ndarray) else block.data
        low, high = range_of(values)
        if not math.isfinite(low + high):
            self.refuse(
                block, rows, ~np.isfinite(values), "NaN or infinite", "Replace them, or drop those cells or genes."
            )
        return low, high

    def refuse_other_scale(self, block: sparse.csr_array, rows: range | np.ndarray) -> None:
        """Raises InputError if these raw rows have counts among logs, or logs among counts."""
        whole, fractional = witnesses(block)
        odd = whole if self.scale.kind == "log" else fractional
        if not len(odd):
            return
        cells = tidied(block[odd])[:, self.genes.columns]
        if has_counts(cells) if self.scale.kind == "log" else scale_of_logs(cells, None):
            raise InputError(
                f"The {self.side}'s {self.where} holds cells on different scales: it was read as {self.scale}, but "
                f"cells near row {rows[odd[0]]} are not. Supply the counts of all cells, or label each sample alone."
            )

    def refuse(self, block: Block, rows: range | np.ndarray, wrong: np.ndarray, what: str, remedy: str) -> None:
        first = int(wrong.argmax())
        if isinstance(block, np.ndarray):
            row, column = divmod(first, block.shape[1])
        else:
            row, column = int(np.searchsorted(block.indptr, first, "right")) - 1, block.indices[first]
        raise InputError(
            f"The {self.side}'s {self.where} has {what} values, such as {block[row, column]} in cell "
            f"{str(self.cell_names[rows[row]])!r} (row {rows[row]}), gene {str(self.feature_names[column])!r}. {remedy}"
        )
