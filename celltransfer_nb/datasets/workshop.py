"""Getting a workshop ready for a room with no internet."""

import shutil
from pathlib import Path

from ..inputs.atomic import replacing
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
        Also get the data (7 MB), from the cache or else by downloading it.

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


def _copy(path: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with replacing(folder / path.name) as temporary:
        shutil.copyfile(path, temporary)
