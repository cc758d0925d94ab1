"""What the bundled tables know of gene symbols: species, orthologues and Ensembl ids."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

TABLES = Path(__file__).with_name("tables")
ENSEMBL_PREFIXES = {"human": "ENSG0", "mouse": "ENSMUSG0"}
_PUNCTUATION = str.maketrans("._", "--")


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
def _ensembl(species: str) -> pd.Series:
    table = pd.read_csv(TABLES / f"ensembl_{species}.csv.gz", dtype=object, keep_default_na=False)
    return table["symbol"].set_axis(pd.Index(table["id"], dtype=object))


def _rows(table: pd.DataFrame | pd.Series, keys: np.ndarray) -> np.ndarray:
    return table.index.get_indexer(pd.Index(keys, dtype=object))


def known_share(names: Sequence[str] | np.ndarray) -> float:
    """The share of these names that are human or mouse symbols."""
    return float((_rows(_symbols(), fold(names)) >= 0).mean())


def symbols_of(ids: np.ndarray) -> np.ndarray:
    """The symbol of each human or mouse Ensembl id, or ""."""
    symbols, text = np.full(len(ids), "", object), "".join(ids)
    for species, prefix in ENSEMBL_PREFIXES.items():
        if prefix in text:
            rows = _rows(_ensembl(species), ids)
            symbols[rows >= 0] = _ensembl(species).to_numpy()[rows[rows >= 0]]
    return symbols


def orthologue_groups(folded: np.ndarray, species: str) -> np.ndarray:
    """A number that each gene shares with its orthologues, or -1."""
    rows = _rows(_symbols(), folded)
    return np.where(rows >= 0, _symbols()[species].to_numpy()[rows], -1)


def mouse_among_human(names: np.ndarray, folded: np.ndarray) -> np.ndarray | None:
    """Which genes are the mouse's, in a list that has both species' genes, each in its own letter case. Else None."""
    step = 1 + len(names) // 1000
    known = names[::step][_rows(_symbols(), folded[::step]) >= 0]
    n_human, n_mouse = sum(name.isupper() for name in known), sum(map(_is_capitalised, known))
    if min(n_human, n_mouse) < max(20, len(known) / 5):
        return None
    rows = _rows(_symbols(), folded)
    only_mouse = (rows >= 0) & (_symbols()["only_in"] == "mouse").to_numpy()[rows]
    return only_mouse | np.array([not name.replace("orf", "").isupper() for name in names])


def _is_capitalised(name: str) -> bool:
    return name[:1].isupper() and not name.replace("orf", "").isupper()


def recognise_species(names: np.ndarray, folded: np.ndarray) -> str | None:
    """Human or mouse, by the symbols that only one of them has; letter case, which tools rewrite, settles a doubt."""
    names, folded = (values[:: 1 + len(values) // 3000] for values in (names, folded))
    rows = _rows(_symbols(), folded)
    known = rows >= 0
    if known.sum() <= 0.05 * len(names):
        return None
    votes = _symbols()["only_in"].array[rows[known]].value_counts()
    capitals = np.mean([name.isupper() for name in names[known][:: 1 + known.sum() // 500]])
    likely, other = ("human", "mouse") if capitals > 0.5 else ("mouse", "human")
    return other if votes[other] >= 2 * votes[likely] + 3 else likely
