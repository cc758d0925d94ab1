"""Finding the chunks that a copy of a zarr store has lost.

zarr reads an absent chunk as zeros, and leaves out chunks of zeros on purpose, so absence alone proves nothing.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import zarr

from ..errors import InputError
from ..prepare.notes import some

_CHECKED = ("X", "layers", "raw", "obs", "var")
_TOO_WIDE_FOR_CHANCE = 10  # rows and columns; a last chunk of fewer may hold only silent genes or empty cells
_TOO_FULL_FOR_CHANCE = 50  # values in a neighbouring chunk

Position = tuple[int, ...]


def check_chunks(path: Path, root: zarr.Group) -> str | None:
    """Raise InputError for a chunk that cannot be zeros, or a hole in a matrix. Return a warning for other holes.

    A hole in a column is often true: two batches of one size end where the chunks do, and the first has the code 0.
    """
    doubtful: list[str] = []
    for group, array in _arrays(root, [name for name in _CHECKED if name in root]):
        grid = [-(-length // step) for length, step in zip(array.shape, _steps(array), strict=True)]
        files = {at: f"{array.path}/{array.metadata.encode_chunk_key(at)}" for at in np.ndindex(*grid)}
        absent = {at: file for at, file in files.items() if not (path / file).exists()}
        stored = files.keys() - absent.keys()
        for at, file in absent.items():
            if _cannot_be_empty(group, array, at):
                raise InputError(f"{path.name} lacks its file {file}, so values are lost. Copy the whole store again.")
            is_block = array.ndim == 2 and min(_extent(array, at)) >= _TOO_WIDE_FOR_CHANCE
            if (is_block or len(doubtful) < 3) and _is_hole(array, at, stored):
                if is_block:
                    raise InputError(
                        f"{path.name} lacks its file {file}, which leaves a hole in the matrix. Copy the whole store "
                        "again. If those values really are all zero, open it with anndata.read_zarr."
                    )
                doubtful.append(file)
    if not doubtful:
        return None
    return (
        f"{path.name} lacks files such as {some(doubtful)}, whose values are read as zeros although those around them "
        "are not. Unless they really are all zero, copy the whole store again."
    )


def _arrays(group: zarr.Group, names: list[str]) -> Iterator[tuple[zarr.Group, zarr.Array]]:
    for name in names:
        member = group[name]
        if isinstance(member, zarr.Group):
            yield from _arrays(member, sorted(member))
        elif member.ndim and member.size and not member.dtype.names:
            yield group, member


def _steps(array: zarr.Array) -> tuple[int, ...]:
    return array.shards or array.chunks


def _extent(array: zarr.Array, at: Position) -> list[int]:
    return [min(step, length - n * step) for n, step, length in zip(at, _steps(array), array.shape, strict=True)]


def _cannot_be_empty(group: zarr.Group, array: zarr.Array, at: Position) -> bool:
    start = at[0] * _steps(array)[0]
    stop = min(start + _steps(array)[0], array.shape[0])
    if group.attrs.get("encoding-type") not in ("csr_matrix", "csc_matrix"):
        return array.basename in (group.attrs.get("_index"), "categories") and stop - start > 1
    if array.basename == "data":  # a sparse matrix stores what is not zero
        return True
    pointers = np.asarray(zarr.open_array(group.store_path / "indptr", mode="r"), np.int64)
    if array.basename == "indptr":
        n_values = zarr.open_array(group.store_path / "data", mode="r").shape[0]
        return bool(pointers[-1] != n_values or (np.diff(pointers) < 0).any()) or _has_long_line(group, pointers)
    # Index 0 can occur only once in a row.
    return bool((np.diff(pointers.clip(start, stop)) > 1).any())


def _has_long_line(group: zarr.Group, pointers: np.ndarray) -> bool:
    """Losing the first pointers gives the values of all those rows to one."""
    shape = np.asarray(group.attrs["shape"])
    width = shape[1] if group.attrs["encoding-type"] == "csr_matrix" else shape[0]
    return bool(np.diff(pointers).max() > width)


def _is_hole(array: zarr.Array, at: Position, stored: set[Position]) -> bool:
    """Whether values run right up to an absent chunk on every side. True zeros seldom end at a chunk's edge."""
    found = False
    for axis in range(array.ndim):
        for direction in (-1, 1):
            beside = (*at[:axis], at[axis] + direction, *at[axis + 1 :])
            if beside not in stored:
                continue
            region = tuple(slice(n * step, (n + 1) * step) for n, step in zip(beside, _steps(array), strict=True))
            filled = np.moveaxis(np.asarray(array[region] != array.fill_value), axis, 0)[::direction]
            depth = 1 if array.ndim == 1 else 1 + len(filled) // 20
            if not filled[:depth].any():
                return False
            found |= bool(filled.sum() >= _TOO_FULL_FOR_CHANCE)
    return found
