"""What ready-made references there are, and which types each has. Nothing here needs a network."""

import difflib
import hashlib
from dataclasses import dataclass
from functools import cache, cached_property

import pandas as pd

from ..errors import InputError
from ..prepare.notes import some
from .bundled import DATA
from .registry import LIBRARY, SOURCES, cache_folder

LEVELS = ["lineage", "subset", "cell_type"]
LIBRARY_CREDIT = "as averaged for the CellProfileLibrary (Danaher et al. 2022, Nature Communications 13:385)"
BUNDLED, DOWNLOADED, NOT_DOWNLOADED = "bundled", "downloaded", "not downloaded"


@dataclass(frozen=True)
class Entry:
    name: str
    species: str
    tissue: str
    stage: str
    covers: str
    kind: str  # "cells" or "profiles"
    files: tuple[str, ...]  # in the cache, or else bundled
    licence: str
    citation: str

    @property
    def downloads(self) -> list[str]:
        return [file for file in self.files if file in SOURCES]

    @property
    def status(self) -> str:
        if not self.downloads:
            return BUNDLED
        return DOWNLOADED if all((cache_folder() / file).is_file() for file in self.downloads) else NOT_DOWNLOADED

    @property
    def sha256(self) -> str:
        """Of its file. For several files, it is that of their hashes written one after the other."""
        hashes = [str(SOURCES[file].sha256) for file in self.downloads]
        if len(hashes) == 1:
            return hashes[0]
        return hashlib.sha256("".join(hashes).encode() or (DATA / self.files[0]).read_bytes()).hexdigest()

    @cached_property
    def types(self) -> pd.DataFrame:
        """A row for each of the source's names."""
        return _types().query("reference == @self.name").drop(columns="reference").set_index("published_label")

    @property
    def type_names(self) -> list[str]:
        return self.types["cell_type"].unique().tolist()

    @property
    def levels(self) -> list[str]:
        """The columns that `annotate` uses, without any that only repeats its neighbour."""
        n_lineages, n_subsets, n_types = self.types[LEVELS].nunique()
        is_used = [n_lineages < n_types, n_lineages < n_subsets < n_types, True]
        return [level for level, used in zip(LEVELS, is_used, strict=True) if used]


def references() -> pd.DataFrame:
    """List the ready-made references, whose names `annotate` takes in place of your own. Needs no network.

    Returns
    -------
    A row for each: its `name`, `species`, `tissue` and `stage` of life, what it `covers` and lacks, whether its `kind`
    is cells or mean profiles, its `types`, its `status` (bundled, downloaded or not downloaded), and its `licence`,
    `citation`, `url` and `sha256`.
    """
    rows = [
        {name: getattr(one, name) for name in ("name", "species", "tissue", "stage", "covers", "kind")}
        | {"types": one.type_names, "status": one.status}
        | {"licence": one.licence, "citation": one.citation}
        | {"url": " ".join(SOURCES[file].url for file in one.downloads), "sha256": one.sha256}
        for one in entries().values()
    ]
    return pd.DataFrame(rows)


def reference_types(name: str | None = None) -> pd.DataFrame:
    """List the types of one ready-made reference, or of all. Needs no network.

    Returns
    -------
    A row for each `reference` and `published_label`, which is the source's own name. Its readable `cell_type`, the
    `subset`, `lineage` and `cell_class` above that, and its `cell_type_ontology_term_id` are model-labelled.
    """
    table = _types() if name is None else _types()[_types()["reference"] == entry(name).name]
    return table.reset_index(drop=True)


@cache
def entries() -> dict[str, Entry]:
    cells = pd.read_csv(DATA / "cell_references.csv").assign(kind="cells")
    profiles = pd.DataFrame(LIBRARY).rename(columns={"path": "files"}).assign(kind="profiles", licence="CC BY 4.0")
    profiles["citation"] += f", {LIBRARY_CREDIT}"
    table = pd.concat([cells, profiles[cells.columns]])
    table["files"] = table["files"].str.split("|").map(tuple)
    return {row["name"]: Entry(**row) for row in table.to_dict("records")}


def at_hand() -> list[Entry]:
    return [one for one in entries().values() if one.status != NOT_DOWNLOADED]


def entry(name: str) -> Entry:
    """Letter case, spaces and underscores do not matter. Raises InputError with the nearest names."""
    words = str(name).casefold().replace("_", " ").replace("-", " ").split()
    if found := entries().get("-".join(words)):
        return found
    with_words = [one.name for one in search(" ".join(words))] if words else []
    nearest = list(dict.fromkeys([*with_words, *difflib.get_close_matches("-".join(words), entries(), 4)]))
    hint = f"The nearest are {some(nearest[:6], 6)}. " if nearest else ""
    raise InputError(
        f"No ready-made reference is called {str(name)[:200]!r}. {hint}ct.datasets.references() or "
        "`celltransfer references` lists them, and ct.read(path) opens a file of your own."
    )


def select(words: list[str]) -> list[Entry]:
    """Those with these names, or else those that these words find. Raises InputError if there are none."""
    if any(word in entries() for word in words):
        return [entry(word) for word in words]
    return search(" ".join(words)) or [entry(" ".join(words))]


def search(text: str) -> list[Entry]:
    """Those that have every word in their name, species, tissue or stage. If none does, in their types too."""
    words = text.casefold().replace("pbmc", "blood").replace("tumor", "tumour").split()
    titles = {one: f"{one.name} {one.species} {one.tissue} {one.stage}" for one in entries().values()}
    found = [one for one, title in titles.items() if all(word in title for word in words)]
    if found:
        return found
    texts = {one: " ".join([title, *one.type_names]).casefold() for one, title in titles.items()}
    return [one for one, text in texts.items() if all(word in text for word in words)]


@cache
def _types() -> pd.DataFrame:
    table = pd.concat([pd.read_csv(DATA / file) for file in ("cell_reference_types.csv", "library_types.csv")])
    table["subset"] = table["subset"].fillna(table["cell_type"])
    return table.rename(columns={"id": "cell_type_ontology_term_id"}).reset_index(drop=True)
