"""The samples that a folder holds. A pipeline writes several versions of each, of which one is chosen."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from .archives import ARCHIVE_SUFFIXES
from .delimited import OPENERS, TABLE_SUFFIXES, suffix_of
from .mtx import is_mtx
from .r_data import R_SUFFIXES
from .tenx import is_10x_h5

MAX_ENTRIES = 100_000
_MAX_DEPTH = 7
_HDF5_SUFFIXES = (".h5", ".hdf5")
_WHOLE_SUFFIXES = (".h5ad", ".zarr", ".loom", *R_SUFFIXES, *ARCHIVE_SUFFIXES)
# What Cell Ranger, STARsolo, kallisto and Parse call their folders and files. The rest of a path names the sample.
_PIPELINE_FOLDER = re.compile(
    r"outs|count|per_sample_outs|Solo\.out|Gene|GeneFull\w*|Velocyto|SJ|raw|filtered|(counts|DGE)_(un)?filtered"
    r"|(sample_)?(raw|filtered)_(feature|gene|probe)_bc_matri(x|ces)(_mex|_h5)?"
)
_PIPELINE_WORDS = re.compile(
    r"(?<![^\W_])((sample_)?(raw|filtered)_(feature|gene|probe)_bc_matri(x|ces)(_mex|_h5)?|cells_x_genes(\.\w+)?"
    r"|raw|(un)?filtered|(count_)?matrix|counts|DGE|UniqueAndMult-\w+|(un)?spliced|ambiguous|mtx|tar)(?![^\W_])"
)
# Each marks a lesser version, the worst first: a part of the counts, all droplets, and other ways of counting.
_LESSER = (
    r"spliced|ambiguous|cells_x_genes\.(mature|nascent|cell|nucleus)|Velocyto/|\bSJ/|probe_bc",
    r"(?<![^\W_])(raw|unfiltered)(?![^\W_])",
    r"^(?!.*filtered)",
    r"GeneFull",
    r"UniqueAndMult",
)
_NOT_COUNTS = re.compile(r"readme|licen[cs]e|md5|meta|label|annot|barcodes|features|summary", re.IGNORECASE)


def samples_in(folder: Path) -> list[Path]:
    """A file for each sample, and more than one where no version of it is the best."""
    files = _matrices(folder)
    versions: dict[str, list[Path]] = {}
    for path in files:
        versions.setdefault(sample_name(path.relative_to(folder)), []).append(path)
    chosen = []
    for paths in versions.values():
        faults = [_faults(path.relative_to(folder)) for path in paths]
        chosen += [path for path, fault in zip(paths, faults, strict=True) if fault == min(faults)]
    return sorted(chosen)


def passed_over(folder: Path, chosen: list[Path]) -> list[Path]:
    """Files of cells that were taken for results, though they lie apart from every sample and are named for none."""
    names = {sample_name(path.relative_to(folder)) for path in chosen}
    whole = (path for path in _walk(folder) if suffix_of(path) in _WHOLE_SUFFIXES and path not in chosen)
    others = {path: sample_name(path.relative_to(folder)) for path in whole}
    return [path for path, own in others.items() if not any(f"{own}/".startswith(f"{name}/") for name in names)]


def sample_name(relative: Path) -> str:
    """A path without the words that pipelines put in it; "" if nothing else is left."""
    stem = Path(relative.stem).stem if relative.suffix.lower() in OPENERS else relative.stem
    folders = [part for part in relative.parent.parts if not _PIPELINE_FOLDER.fullmatch(part)]
    parts = (_PIPELINE_WORDS.sub("", part).strip("_-. ") for part in (*folders, stem))
    return "/".join(filter(None, parts))


def is_matrix_folder(folder: Path) -> bool:
    """Whether a pipeline's matrix is here or in its usual place below, by names alone."""
    return any(
        suffix_of(path) == ".mtx"
        or (_PIPELINE_FOLDER.fullmatch(path.name) and path.is_dir() and is_matrix_folder(path))
        for path in folder.glob("[!.]*")
    )


def is_zarr(path: Path) -> bool:
    return (path / ".zgroup").exists() or (path / "zarr.json").exists()


def _matrices(folder: Path) -> list[Path]:
    """Pipelines' own files come first, since an h5ad or a table beside them is most often a result."""
    near = [path for path in folder.glob("[!.]*") if path.is_file()]
    files = near if any(map(is_mtx, near)) else list(_walk(folder))
    markets = [path for path in files if path.is_file() and is_mtx(path)]
    hdf5 = [path for path in files if suffix_of(path) in _HDF5_SUFFIXES and is_10x_h5(path)]
    if any(not sample_name(path.relative_to(folder)) for path in markets):  # the folder itself is the sample
        return markets + [path for path in hdf5 if not sample_name(path.relative_to(folder))]
    whole = [path for path in files if suffix_of(path) in _WHOLE_SUFFIXES or path.is_dir()]
    tables = [path for path in files if suffix_of(path) in TABLE_SUFFIXES and not _NOT_COUNTS.search(path.name)]
    first = [*markets, *hdf5] or whole or tables
    # GEO's accession tells another sample, in whatever format, from a result.
    taken = set(map(_accession, first))
    others = [path for path in (*whole, *tables) if _accession(path) and _accession(path) not in taken]
    return first + others if any(taken) else first


def _accession(path: Path) -> str:
    return "".join(re.findall(r"^GSM\d+", path.name))


def _walk(folder: Path) -> Iterator[Path]:
    """Files and zarr stores. Links are followed, as workflow managers deliver results as links."""
    n_entries = 0
    for parent, folders, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        n_entries += len(folders) + len(files)
        if n_entries > MAX_ENTRIES:
            raise InputError(f"{folder} holds over {MAX_ENTRIES:,} files. Name the folder of one sample.")
        if is_zarr(here):
            folders.clear()
            yield here
            continue
        yield from (here / name for name in files if not name.startswith("."))
        # Cell Ranger multi has all samples' droplets together in multi, beside the samples themselves.
        skipped = ("__MACOSX", "multi" if "per_sample_outs" in folders else "")
        is_deep = len(here.relative_to(folder).parts) >= _MAX_DEPTH
        folders[:] = [name for name in folders if not (is_deep or name.startswith(".") or name in skipped)]


def _faults(relative: Path) -> tuple[bool, ...]:
    lesser = (bool(re.search(pattern, relative.as_posix())) for pattern in _LESSER)
    return (*lesser, suffix_of(relative) != ".mtx", relative.suffix.lower() in OPENERS)
