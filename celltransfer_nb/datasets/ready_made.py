"""The ready-made references as AnnData."""

import contextlib
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from anndata import AnnData

from ..io.atomic import replacing
from ..io.containers import write_h5ad
from .bundled import read_bundled
from .catalogue import Entry, entries, entry
from .registry import cache_folder, fetch

ABOUT = "ready_made"  # the entry in uns
PREPARED = ".prepared"
CELLS_PER_TYPE = 200  # from each study


def reference(name: str) -> AnnData:
    """A ready-made reference. Unless it is bundled, it is downloaded on first use.

    Parameters
    ----------
    name
        One of those in `references`, such as `"human-blood"`.

    Returns
    -------
    Cells as counts, or a mean profile for each type as counts per million. `obs` has the source's own name in
    `published_label`, and the model-labelled `cell_type`, `subset`, `lineage`, `cell_class` and
    `cell_type_ontology_term_id`. `uns["ready_made"]` has its `name`, `sha256`, `citation` and `levels`.
    """
    found = entry(name)
    cells = _prepared(found) if found.downloads else read_bundled(found.files[0])
    names = found.types.loc[cells.obs["published_label"]]
    for column, values in names.items():
        cells.obs[column] = pd.Categorical(values.to_numpy(), found.types[column].dropna().unique())
    about = {field: getattr(found, field) for field in ("name", "sha256", "citation", "licence", "covers", "levels")}
    cells.uns = {ABOUT: about, "credit": found.citation}
    return cells


def fetch_references(names: str | Iterable[str] | None = None) -> Path:
    """Download these ready-made references, or all (150 MB), for use with no network.

    Returns
    -------
    The cache folder. Copy it to another machine, and name it in `CELLTRANSFER_DATA` there.
    """
    wanted = entries() if names is None else [names] if isinstance(names, str) else names
    for found in [entry(name) for name in wanted]:  # a slip in the last name must not wait for the downloads
        reference(found.name)
    return cache_folder()


def _prepared(found: Entry) -> AnnData:
    """R files take up to seconds to read, so a copy of what they hold is kept beside them."""
    files = [fetch(file) for file in found.downloads]
    copy = cache_folder() / PREPARED / f"{found.name}-{found.sha256[:12]}-{version('celltransfer-nb')}.h5ad"
    with contextlib.suppress(OSError):  # absent or damaged
        return ad.read_h5ad(copy)
    cells = _blood(found, *files) if found.kind == "cells" else _profiles(*files)
    with contextlib.suppress(OSError):  # a cache that a whole room shares may be read-only
        copy.parent.mkdir(exist_ok=True)
        with replacing(copy) as draft:
            write_h5ad(cells, draft)
    return cells


def _profiles(path: Path) -> AnnData:
    from .r_files import read_profiles

    profiles = read_profiles(path)
    profiles.X = profiles.X.toarray()
    profiles.X *= 1e6 / profiles.X.sum(1, keepdims=True)
    return profiles


def _blood(found: Entry, kang: Path, *pbmc3k: Path) -> AnnData:
    """Both studies on the genes that they share. Kang's "T activated" is a state of cells in culture, and left out."""
    from .r_files import read_kang, read_pbmc3k

    studies = {"Kang 2018": read_kang(kang), "10x 3k PBMCs": read_pbmc3k(*pbmc3k)}
    cells = ad.concat(studies, label="study")
    cells.obs = cells.obs.rename(columns={"label": "published_label"})
    places = cells.obs.sample(frac=1, random_state=0).groupby(["study", "published_label"], observed=True).cumcount()
    is_kept = cells.obs["published_label"].isin(found.types.index) & (places < CELLS_PER_TYPE)[cells.obs_names]
    return cells[np.asarray(is_kept)].copy()
