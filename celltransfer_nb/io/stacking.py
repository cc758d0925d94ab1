"""Samples' matrices, one below the other, in memory or in a temporary file."""

import tempfile
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import h5py
import numpy as np
from anndata.io import sparse_dataset, write_elem
from scipy import sparse

from ..prepare.matrix.rows import Rows, as_sparse


class Stack:
    """Rows that have the same columns."""

    def __init__(self, n_columns: int, *, on_disk: bool) -> None:
        self._parts = [sparse.csr_matrix((0, n_columns), dtype=np.float32)]
        self._file = None
        if on_disk:
            # With no cache of chunks a full disk is an ordinary error, as in `write_h5ad`.
            self._file = h5py.File(tempfile.TemporaryFile(), "w", rdcc_nbytes=0)  # noqa: SIM115 (the matrix keeps it)
            write_elem(self._file, "X", self._parts[0], dataset_kwargs={"indptr_dtype": "int64", "chunks": (2**17,)})

    def add(self, matrix: Any, moves: sparse.csr_array | None = None) -> None:
        """`moves` has a 1 from each column that is kept to its new place."""
        for block in _blocks(Rows(matrix)):
            part = sparse.csr_matrix(block if moves is None else (block @ moves).sorted_indices())
            if self._file is None:
                self._parts.append(part)
            else:
                self._append(self._file, part)

    @property
    def matrix(self) -> Any:
        return sparse.vstack(self._parts, format="csr") if self._file is None else sparse_dataset(self._file["X"])

    @staticmethod
    def _append(file: h5py.File, part: sparse.csr_matrix) -> None:
        try:
            sparse_dataset(file["X"]).append(part)
        except OSError as error:
            with suppress(Exception):
                file.close()
            raise OSError(
                f"The samples' matrices could not be kept in the temporary folder, {tempfile.gettempdir()} ({error}). "
                "Make room there, or name another folder in the variable TMPDIR."
            ) from error


def _blocks(rows: Rows) -> Iterable[sparse.csr_array]:
    return (as_sparse(rows.read(range(rows.n_rows)[block])) for block in rows.blocks())
