"""Opening the form."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ..components.chart import assets

if TYPE_CHECKING:
    from .form import App


def app(folder: str | os.PathLike[str] = ".") -> "App":
    """A form that does the whole job in a notebook: pick data, check, run, explore and download.

    Parameters
    ----------
    folder
        Its files are offered, and it gets the folders ``uploads`` and ``corrections``.

    Returns
    -------
    The form. After a run, its ``query`` holds the labelled cells, ``model`` the model and ``explorer`` the views.
    """
    if not (folder := Path(folder).expanduser()).is_dir():
        raise InputError(f"There is no folder {str(folder)!r}.")
    assets()  # first, so that Vega is bundled while torch is imported
    from .form import App

    return App(folder)
