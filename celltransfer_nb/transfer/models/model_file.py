"""The model file: safetensors, with one JSON document and a checksum in its header."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ...errors import InputError
from ...io.folders import is_zarr
from ...io.output import check_output
from ...io.reading import FORMATS, begins_as_model, holds_cells

FORMAT = "celltransfer-nb model"
FORMAT_VERSION = 4
MODEL_SUFFIXES = (".model", ".safetensors")
MAX_BYTES = 2**30
MAX_HEADER_BYTES = 2**25


def write(path: str | os.PathLike[str], arrays: dict[str, Tensor], facts: dict[str, Any], *, overwrite: bool) -> None:
    file = Path(path).expanduser()
    check_holds_no_data(file)
    output = check_output(file, overwrite=overwrite or _is_model_or_empty(file))
    arrays, text = {name: array.contiguous().clone() for name, array in arrays.items()}, json.dumps(facts)
    header = {"format": FORMAT, "format_version": str(FORMAT_VERSION), "facts": text, "crc32": _checksum(arrays, text)}
    with output.writing() as draft:
        draft.write_bytes(save(arrays, header))  # save_file would make it unreadable for colleagues
        _check_size(draft)


def check_holds_no_data(file: Path) -> None:
    """A model may have any name, so a slip could put it in place of cells or a table."""
    if is_zarr(file) or (file.is_file() and file.stat().st_size and holds_cells(file)):
        raise InputError(f"{file} holds data, which the model would replace. Choose another name, such as my.model.")


def _is_model_or_empty(file: Path) -> bool:
    if not file.is_file():
        return False
    try:
        with safe_open(file, "pt") as stored:
            return (stored.metadata() or {}).get("format") == FORMAT
    except SafetensorError:
        return file.stat().st_size == 0


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Tensor], dict[str, Any]]]:
    """Yield a file's arrays and facts. Whatever fails while they are put together is reported as damage."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no model file at {path}.")
    if file.suffix.lower() not in ("", *MODEL_SUFFIXES) and not begins_as_model(file):
        if holds_cells(file):
            raise InputError(f"{file.name} is not a celltransfer model. ct.read(path) opens a file of cells.")
        raise InputError(
            f"{file.name} is not a celltransfer model, nor cells in a format that can be read. "
            f"Supply a saved model, or {FORMATS}."
        )
    try:
        _check_size(file)
        with safe_open(file, "pt") as stored:
            header = stored.metadata() or {}
            if header.get("format") != FORMAT:
                raise ValueError("another program wrote it")
            if int(header["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path} was saved by a newer celltransfer-nb. Upgrade to open it.")
            arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118 (not a dict)
            if _checksum(arrays, header["facts"]) != header["crc32"]:
                raise ValueError("its checksum is wrong")
            # Copied, so that the model outlives the file.
            arrays = {name: array.clone() for name, array in arrays.items()}
        yield arrays, json.loads(header["facts"]) | {"format_version": int(header["format_version"])}
    except InputError:
        raise
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(
            f"{path} is damaged or is not a celltransfer model ({cause}). Copy it again, or train and save a new one."
        ) from error


def _check_size(file: Path) -> None:
    if (size := file.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"{file.name} is too large for a model: {size / 2**30:.1f} GB, and the limit is 1 GB. "
            "Check that it is the right file, or train on fewer types or genes."
        )
    with file.open("rb") as stream:
        if int.from_bytes(stream.read(8), "little") > MAX_HEADER_BYTES:
            raise ValueError("it does not begin as a model does")


def _checksum(arrays: dict[str, Tensor], text: str) -> str:
    crc = zlib.crc32(text.encode())
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].reshape(-1).numpy().data, crc)
    return str(crc)
