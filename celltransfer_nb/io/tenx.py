"""Cell Ranger's two formats, which STARsolo and GEO use too."""

import re
from pathlib import Path
from types import SimpleNamespace

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError
from ..prepare.notes import some
from .delimited import OPENERS


def read_10x_h5(path: Path, file: h5py.File) -> ad.AnnData:
    import scanpy as sc

    if "matrix" in file:
        return sc.read_10x_h5(path, gex_only=False)
    # Cell Ranger 2 kept each genome apart; later versions list all genes together, and so do we.
    genomes = {genome: sc.read_10x_h5(path, genome=genome) for genome in file}
    return ad.concat(genomes, axis="var", join="outer", label="genome")


def matrices_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if re.fullmatch(r"[^.].*\.mtx(\.gz)?", path.name))


def read_10x_mtx(path: Path) -> ad.AnnData:
    """From the folder or its matrix file. scanpy's reader refuses a features.tsv that is not compressed."""
    from scipy.io import mmread

    if path.is_dir():
        found = matrices_in(path) or [
            matrix for sub in sorted(path.glob("*/")) if sub.is_dir() for matrix in matrices_in(sub)
        ]
        if len({str(matrix).removesuffix(".gz") for matrix in found}) != 1:
            names = some([matrix.relative_to(path) for matrix in found])
            raise InputError(f"{path} is neither a zarr store nor a folder with one 10x matrix.mtx (found: {names}).")
        path = found[0]
    features, barcodes = (_beside(path, names) for names in (("features", "genes"), ("barcodes",)))
    # Given a name, mmread would not find it on Windows in a folder with an accent.
    # Given a file that can seek, it would abort Python on some damaged ones.
    with OPENERS.get(path.suffix, open)(path, "rb") as file:
        counts = sparse.csr_matrix(mmread(SimpleNamespace(read=file.read)).T, dtype=np.float32)
    if counts.shape != (len(barcodes), len(features)):
        raise InputError(
            f"{path.name} has {counts.shape[1]:,} genes by {counts.shape[0]:,} cells, but the lists beside it have "
            f"{len(features):,} and {len(barcodes):,}. Use the three files of one run, with no header lines."
        )
    var = features.rename(columns={0: "gene_ids", 2: "feature_types"}).filter(["gene_ids", "feature_types"])
    var = var.set_axis(features[min(1, features.shape[1] - 1)].tolist())
    return ad.AnnData(counts, obs=pd.DataFrame(index=barcodes[0].tolist()), var=var)


def _beside(matrix: Path, names: tuple[str, ...]) -> pd.DataFrame:
    prefix = re.sub(r"(matrix|counts)?\.mtx(\.gz)?$", "", matrix.name)
    options = [f"{start}{name}.tsv{end}" for start in (prefix, "") for name in names for end in (".gz", "")]
    for option in options:
        if (path := matrix.with_name(option)).exists():
            return pd.read_csv(path, sep="\t", header=None, dtype=object, keep_default_na=False)
    raise InputError(f"{matrix.name} needs {options[0]} in the same folder. Keep the three 10x files together.")
