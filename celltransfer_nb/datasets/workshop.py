"""Getting a workshop ready for a room with no internet."""

import gzip
import shutil
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError
from ..io.atomic import replacing
from . import registry

PACKAGE = Path(__file__).resolve().parents[1]


def notebooks() -> list[Path]:
    """The tutorials: inside the package in a wheel, and beside it in a checkout."""
    shipped = PACKAGE / "tutorials"
    return sorted((shipped if shipped.is_dir() else PACKAGE.parent / "tutorials").glob("*.ipynb"))


def copy_tutorials(folder: str | Path, *, fetch: bool = True) -> list[Path]:
    """Copy the tutorials to a folder, with their workshop data in `celltransfer-data` beside them.

    The notebooks find that data by themselves, so the folder can be handed round on a memory stick. A notebook that
    is already there may hold someone's work, and is kept.

    Parameters
    ----------
    folder
        Where to put them. It is made if need be.
    fetch
        Also get the data (10 MB), from the cache or else by downloading it.

    Returns
    -------
    The notebooks in the folder.
    """
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in notebooks():
        if not (folder / notebook.name).exists():
            _copy(notebook, folder)
    for name, source in registry.SOURCES.items():
        if fetch and source.size == "workshop":
            _copy(registry.fetch(name), folder / registry.LOCAL_FOLDER)
    return [folder / notebook.name for notebook in notebooks()]


def example_10x(folder: str | Path = "my_sample", study: Literal["kang", "pbmc"] = "kang") -> Path:
    """Write blood cells, without labels, as a Cell Ranger folder to practise on.

    They are the stimulated sample of `kang`, or the 5' sample of `pbmc`, which is no part of the reference
    "human-blood". A folder that exists is left as it is. Downloads up to 2 MB on first use.
    """
    from scipy.io import mmwrite

    if not (folder := Path(folder).expanduser()).exists():
        cells = _example_counts(study)
        lists = {"barcodes": cells.obs_names, "features": [f"{g}\t{g}\tGene Expression" for g in cells.var_names]}
        with replacing(folder) as temporary:
            temporary.mkdir(exist_ok=True)
            with gzip.open(temporary / "matrix.mtx.gz", "wb", compresslevel=1) as file:
                mmwrite(file, cells.X.T.astype(int))
            for name, lines in lists.items():
                (temporary / f"{name}.tsv.gz").write_bytes(gzip.compress("".join(f"{x}\n" for x in lines).encode()))
    return folder


def _example_counts(study: str) -> Any:
    from ..methods.training.values import counts_of
    from .studies import kang, pbmc

    if study == "kang":
        return kang()["stimulated"]
    if study != "pbmc":
        raise InputError(f"study is {study!r}, but must be 'kang' or 'pbmc'.")
    cells = pbmc()["5p"]
    cells.X.data = counts_of(cells.X).data.round()
    return cells


def _copy(path: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with replacing(folder / path.name) as temporary:
        shutil.copyfile(path, temporary)
