"""What the bundled tables know of gene symbols: their species, orthologues and Ensembl ids."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

TABLES = Path(__file__).with_name("tables")
ID_DIGITS = 11
_PUNCTUATION = str.maketrans("._", "--")


class Genome(NamedTuple):
    species: str
    prefix: str  # of its Ensembl ids


GENOMES = {
    "human": Genome("human", "ENSG"),
    "mouse": Genome("mouse", "ENSMUSG"),
    "pig": Genome("pig", "ENSSSCG"),
    "rhesus": Genome("macaque", "ENSMMUG"),
    "cynomolgus": Genome("macaque", "ENSMFAG"),
    "zebrafish": Genome("zebrafish", "ENSDARG"),
}


def text_array(names: Sequence[str]) -> np.ndarray:
    return np.array(names, dtype=object)


def fold(names: Sequence[str] | np.ndarray) -> np.ndarray:
    """Names without letter case, and without the punctuation that R rewrites (`HLA.DRA` for `HLA-DRA`)."""
    # One pass over one long string is several times as fast as a call per name.
    return text_array("\n".join(names).upper().translate(_PUNCTUATION).split("\n")[: len(names)])


@cache
def _symbols() -> pd.DataFrame:
    kinds = {"symbol": object, "only_in": "category"}
    table = pd.read_csv(TABLES / "symbols.csv.gz", dtype=kinds, keep_default_na=False)
    return table.set_index(pd.Index(table.pop("symbol"), dtype=object))


@cache
def ensembl(genome: str) -> pd.Series:
    """A genome's symbols by id. The file holds each id as the step from the one before."""
    table = pd.read_csv(TABLES / f"ensembl_{genome}.csv.xz", dtype={"symbol": object}, keep_default_na=False)
    prefix = GENOMES[genome].prefix
    ids = [prefix + str(number).zfill(ID_DIGITS) for number in table["step"].cumsum().tolist()]
    return table["symbol"].set_axis(pd.Index(ids, dtype=object))


@cache
def human_names(species: str) -> dict[str, str]:
    """The human orthologues of a pig's, macaque's or zebrafish's genes, where their folded names differ."""
    table = pd.read_csv(TABLES / "human_names.csv.xz", dtype=object, keep_default_na=False)
    table = table[table["species"] == species]
    return dict(zip(table["symbol"], table["human"], strict=True))


def _rows(table: pd.DataFrame | pd.Series, keys: np.ndarray) -> np.ndarray:
    return table.index.get_indexer(pd.Index(keys, dtype=object))


def known_share(names: Sequence[str] | np.ndarray) -> float:
    """The share of these names that are human or mouse symbols."""
    return float(is_known(fold(names)).mean())


def is_known(folded: np.ndarray) -> np.ndarray:
    return _rows(_symbols(), folded) >= 0


def only_in(folded: np.ndarray) -> pd.Categorical:
    """Human or mouse for each symbol that only one of them has."""
    return _symbols()["only_in"].array.take(_rows(_symbols(), folded), allow_fill=True)


def symbols_of(ids: np.ndarray) -> np.ndarray:
    """The symbol of each Ensembl id, or ""."""
    symbols, text = np.full(len(ids), "", object), "".join(ids)
    for name, genome in GENOMES.items():
        if f"{genome.prefix}0" in text:
            rows = _rows(ensembl(name), ids)
            symbols[rows >= 0] = ensembl(name).to_numpy()[rows[rows >= 0]]
    return symbols


def as_human(folded: np.ndarray, species: str) -> np.ndarray:
    """The names of the human orthologues of any species' genes but the mouse's."""
    if species == "human":
        return folded
    names = human_names(species)
    return text_array([names.get(name, name) for name in map(str, folded)])


def orthologue_groups(folded: np.ndarray, species: str) -> np.ndarray:
    """A number that each gene shares with its orthologues, or -1. The groups are those of human and mouse."""
    if species != "mouse":
        folded, species = as_human(folded, species), "human"
    rows = _rows(_symbols(), folded)
    return np.where(rows >= 0, _symbols()[species].to_numpy()[rows], -1)
