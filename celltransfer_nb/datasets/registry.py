"""Every file that the loaders download, and the cache that holds them."""

import csv
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError

CACHE_VARIABLE = "CELLTRANSFER_DATA"
LOCAL_FOLDER = "celltransfer-data"
RETRIES = 2
PATIENCE = 30  # seconds without a byte
GITHUB = "https://raw.githubusercontent.com"
SYMPHONY = f"{GITHUB}/immunogenomics/symphony/3c804dd9826e2f6bc8c2dc225738d5eed94e5078/data"
CLUSTIFYR = f"{GITHUB}/rnabioco/clustifyrdata/ea78504bae6c5d21a24e73da31817e625d10d974/data"
PROFILES = f"{GITHUB}/Nanostring-Biostats/CellProfileLibrary/9698cc40641940581eac92a2bf21cdcbadb49367"
LIBRARY = list(csv.DictReader((Path(__file__).with_name("data") / "library.csv").read_text("utf-8").splitlines()))


class DownloadError(InputError, OSError):
    """A data set could not be fetched. The message says how to get it another way."""


@dataclass(frozen=True)
class Source:
    url: str
    size: str
    credit: str
    sha256: str | None = None
    git_blob: str | None = None  # for a file whose SHA-256 is not known


SOURCES = {
    "Seg_scRNA.RData": Source(
        f"{GITHUB}/haoharryfeng/NeuCA/239179ab11b653164a599b3187e428799c74ce69/data/Seg_scRNA.RData",
        "workshop",
        "Segerstolpe et al. 2016, Cell Metabolism 24:593; subset from the NeuCA package (GPL-2)",
        "17cac213f8c23b1c509cda646c6246d47f8eb9029763d60717bd9a4f982899cc",
    ),
    "panc8_small.rda": Source(
        f"{GITHUB}/cran/bbknnR/4b692bcc89a6ae14dabf4ea70220cdb3038e4019/data/panc8_small.rda",
        "workshop",
        "Muraro et al. 2016, Cell Systems 3:385; labels from Seurat's panc8 (Stuart et al. 2019); "
        "subset from the bbknnR package (MIT)",
        "6e5dcfe87c8c0daf8b2944994aff409a7d22eeeab6a9f09116ba1ee7e40acf41",
    ),
    "pbmcs_exprs_small.rda": Source(
        f"{SYMPHONY}/pbmcs_exprs_small.rda",
        "workshop",
        "10x Genomics; labels and subset from the Symphony package (Kang JB et al. 2021, Nature Communications "
        "12:5890; GPL-3.0-or-later)",
        "ab2e0886e28669eb3a5c5323b4035e972e12b125fd22a71c5f038b74734da076",
    ),
    "pbmcs_meta_small.rda": Source(
        f"{SYMPHONY}/pbmcs_meta_small.rda",
        "workshop",
        "The Symphony package (GPL-3.0-or-later)",
        "07787c370ccb94b85616908c0c6c007b52bdcaf12415ef4cc770e9715a9af478",
    ),
    "ifnb_2800.rda": Source(
        f"{GITHUB}/Wang-Cankun/iris3api/ec6b742f9f42dc4f1a40a392ddfe8d3610ab9e63/data/ifnb_2800.rda",
        "workshop",
        "Kang HM et al. 2018, Nature Biotechnology 36:89; labels from the Satija lab's SeuratData; "
        "subset from the iris3api package (MIT)",
        "e81d90bac3f120583b171655412c3866bb6ac9ca73c219e7ffa584be9b709c6f",
    ),
    "pbmc_matrix.rda": Source(
        f"{CLUSTIFYR}/pbmc_matrix.rda",
        "workshop",
        "10x Genomics' 3k PBMCs; copy from the clustifyrdata package (MIT)",
        "c8901a9fd9e9a4afa54e547d496eaa32c6a2061321e17b046ac61e158871b872",
    ),
    "pbmc_meta.rda": Source(
        f"{CLUSTIFYR}/pbmc_meta.rda",
        "workshop",
        "Labels from the Seurat tutorial; copy from the clustifyrdata package (MIT)",
        "df238012d0de5b5ad60009cbce75ad8390899d2decf6944ecf2dfc8bca283e5b",
    ),
    "scib_pancreas.h5ad": Source(
        "https://ndownloader.figshare.com/files/24539828",
        "paper",
        "Baron, Muraro and Segerstolpe et al. 2016, as collected and labelled for scIB (Luecken et al. 2022)",
        "97e6dfd65553e4d10aa3ef5d904362970a75c677c31d70fabc9234191a09db8c",
    ),
    "PBMC.merged.h5ad": Source(
        f"{GITHUB}/mohit1997/JIND/61e2616f82a98dd9d60cf4e045f7066652dbb2fa/data/PBMC.merged.h5ad",
        "paper",
        "10x Genomics; processed and labelled by Park et al. 2018; the copy that JIND used (Goyal et al. 2022)",
        git_blob="53f92f6e1a964be3a66bf0f962b94315d850f2b0",
    ),
}
SOURCES |= {
    row["path"]: Source(f"{PROFILES}/{row['path']}", "library", row["citation"], row["sha256"]) for row in LIBRARY
}


def cache_folder() -> Path:
    """Where downloads are kept: `CELLTRANSFER_DATA`, else `./celltransfer-data` if it exists, else the user's cache."""
    import pooch

    default = LOCAL_FOLDER if Path(LOCAL_FOLDER).is_dir() else pooch.os_cache("celltransfer-nb")
    return Path(os.environ.get(CACHE_VARIABLE) or default).expanduser().absolute()


def fetch(name: str) -> Path:
    """The checked file `name` in the cache, downloaded first if it is absent or damaged."""
    import pooch

    source, path = SOURCES[name], cache_folder() / name

    def download(url: str, target: str, _: object) -> None:
        from tqdm.auto import tqdm

        with tqdm(desc=name, unit="B", unit_scale=True, total=1) as bar:
            # Before 1.8.1, pooch would wait for a stalled connection for ever.
            pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=PATIENCE)(url, target, None)
        if is_damaged(Path(target)):
            raise ValueError("the hash of the download is not the expected one")

    def is_damaged(file: Path) -> bool:  # pooch checks a SHA-256, but not a git hash
        return source.git_blob is not None and file.exists() and _git_blob(file) != source.git_blob

    try:
        if is_damaged(path):
            path.unlink()
        cache = pooch.Pooch(cache_folder(), "", {name: source.sha256}, {name: source.url}, retry_if_failed=RETRIES)
        cache.fetch(name, downloader=download)
    except (OSError, ValueError) as error:
        raise DownloadError(
            f"Could not fetch {name}. Check the connection and try again, or download {source.url} another way and "
            f"save it as {path}, or set {CACHE_VARIABLE} to a folder that has the file. datasets.demo() needs no "
            f"download. The cause: {error}"
        ) from error
    return path


def _git_blob(path: Path) -> str:
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()
