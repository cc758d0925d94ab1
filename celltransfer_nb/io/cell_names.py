"""Matching a table's cell names to a matrix's, when tools have spelled them differently."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..prepare.genes.symbols import fold

# Each splits a folded name into a sample's prefix, the cell's own name, and a sample's suffix.
_BARCODE = r"^(?P<prefix>.*?)-?(?P<own>[ACGT]{8,}(?:-[ACGT]{8,})*)(?P<well>-\d+)?(?P<suffix>.*)$"
_PREFIXED = r"^(?P<prefix>[^-]+)-(?P<own>.*[A-Z-].*)$"
_SUFFIXED = r"^(?P<own>.*[A-Z-].*)-(?P<suffix>\d+)$"
_WHOLE = r"^(?P<own>.*)$"
_SPLITS = [(_BARCODE, _BARCODE), (_PREFIXED, _WHOLE), (_WHOLE, _PREFIXED), (_SUFFIXED, _WHOLE), (_WHOLE, _SUFFIXED)]
_SAMPLE = ["prefix", "well", "suffix"]


class Key(NamedTuple):
    """A column of a table, with its names and the cells' in the spelling in which they agree."""

    column: int
    names: np.ndarray
    wanted: np.ndarray
    n_found: int


def best_key(table: pd.DataFrame, cells: pd.Index) -> Key | None:
    """The column that names the most cells."""
    best, n_cells = None, cells.nunique()
    for column, names, wanted in _spellings(table, cells.to_series().astype(object)):
        n_found = len(set(wanted) & set(names))
        # Row numbers and small counts meet by chance, so numbers must name nearly every cell.
        is_sound = n_found > 0.9 * len(cells) or not all(name.isdigit() for name in wanted)
        if is_sound and n_found > (best.n_found if best else 0):
            best = Key(column, names, wanted, n_found)
        if best and best.n_found >= min(n_cells, max(len(table) - 1, 2)):
            break
    return best


def barcodes_in(names: pd.Series | pd.Index) -> set[str]:
    return set(re.findall("[ACGT]{12,}", " ".join(names)))


def _spellings(table: pd.DataFrame, cells: pd.Series) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    candidates = {column: values for column, values in table.items() if values.nunique() > len(values) / 4}
    for spell in (pd.Series.to_numpy, _loosely, _without_suffix):
        wanted = spell(cells)
        for column, values in candidates.items():
            yield column, spell(values), wanted
    wanted = _loosely(cells)
    for column, values in candidates.items():
        if pd.to_numeric(values[1:], errors="coerce").isna().any():
            names = _loosely(values)
            for ours, theirs in _SPLITS:
                yield column, _renamed(_split(names, ours), _split(wanted, theirs), names), wanted


def _loosely(names: pd.Series) -> np.ndarray:
    """R writes the barcode AAAC-1 as AAAC.1, and 10X_1 as X10X_1."""
    return fold(names.str.replace(r"^X(?=\d)", "", regex=True).str.replace(r"\s", "-", regex=True).tolist())


def _without_suffix(names: pd.Series) -> np.ndarray:
    return _loosely(names.str.replace(r"(?<=[ACGT]{8})[-.]1$", "", regex=True))


def _split(names: np.ndarray, pattern: str) -> pd.DataFrame:
    parts = pd.Series(names, dtype=object).str.extract(pattern).reindex(columns=["own", *_SAMPLE]).astype(object)
    parts = parts.where(parts.notna(), "").assign(name=names, row=np.arange(len(names)))
    parts = parts[parts["own"] != ""]
    sample = parts.groupby(_SAMPLE).ngroup()
    return parts.assign(sample=sample, size=sample.map(sample.value_counts()))


def _renamed(rows: pd.DataFrame, cells: pd.DataFrame, names: np.ndarray) -> np.ndarray:
    """The names, with those of each sample that clearly is one of the matrix's spelled as the matrix does."""
    names = names.copy()
    # Names that recur in very many samples, such as a plate's wells, cannot tell the samples apart.
    if rows["own"].map(cells["own"].value_counts()).sum() > 10 * (len(rows) + len(cells)):
        return names
    pairs = rows.merge(cells, on="own", suffixes=("", "_cell"))
    for part in ("prefix", "suffix"):  # S1_ is not S2_, even where they share barcodes
        ours, theirs = pairs[part], pairs[f"{part}_cell"]
        pairs = pairs[(ours == theirs) | (ours == "") | (theirs == "")]
    # Any two samples share a few barcodes by chance; the same sample shares most.
    shared = pairs.groupby(["sample", "sample_cell"])["row"].transform("size")
    pairs = pairs[2 * shared >= np.minimum(pairs["size"], pairs["size_cell"])]
    n_matrix_samples = pairs.groupby("sample")["sample_cell"].transform("nunique")
    n_table_samples = pairs.groupby("sample_cell")["sample"].transform("nunique")
    pairs = pairs[(n_matrix_samples == 1) & (n_table_samples == 1)]
    claimed = cells["name"][cells["sample"].isin(pairs["sample_cell"])]
    names[pd.Index(names).isin(claimed)] = ""  # another sample's AAAC-1 is not this one's
    names[pairs["row"].to_numpy(int)] = pairs["name_cell"].to_numpy(object)
    return names
