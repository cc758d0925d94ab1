"""Which columns of a matrix are genes, and what each is called."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...errors import InputError
from ..missing import MISSING
from ..notes import Note, some
from .species import mouse_among_human, recognise_species
from .symbols import fold, known_share, symbols_of, text_array

MAX_FEATURES = 2_000_000
_NAME_COLUMN = re.compile(
    r"(gene|feature|hgnc|mgi|external-gene)?-?(symbol|name|short-name)s?|genes?|features?|-?index"
)
_ID_COLUMN = re.compile(r"(gene|feature)-?ids?|accession")
_KIND_COLUMN = re.compile(r"(features?-?(bio)?types?|modality|assay|types?)(-.*)?")
_OTHER_KIND = re.compile(
    r"antibod|antigen|crispr|guide|peak|atac|multiplex|hashtag|custom|spike|control|codeword|^(adt|hto|prot|proteins?)$"
    r"|protein expression|surface",
    re.IGNORECASE,
)
_ENSEMBL = re.compile(r"(ENS[A-Z]{0,4}G\d{11})(?:\.\d+)?(?:_PAR_Y)?", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(\.0)?")
_GENOME = r"(?:GRC[hmz]\d+|hg\d\d|mm(?:9|\d\d)|Mmul[_-]?\d+|Sscrofa\d+\.\d|danRer\d+|human|mouse)"
_RELEASE = r"(?:[-._](?:\d{4}[-._]A|v?\d+\.\d+\.\d+|p\d+|premrna)(?=[-._]))*"
# What pipelines add to every name: a genome (GRCh38-2020-A_CD14), a chromosome (INS__chr11), an Entrez id (INS|3630).
_DECORATION = re.compile(rf"^{_GENOME}{_RELEASE}[-._]+|__chr\w+$|\|\d+$", re.IGNORECASE | re.MULTILINE)
# These run over all folded names at once, each after a line break.
_MONTH = "(?:JAN|FEB|MAR|MRZ|MÄR|APR|MAY|JUN|JUL|AUG|SEP|SEPT|OCT|OKT|NOV|DEC|DEZ)"
_DATE = re.compile(
    rf"\n(X?\d\d?[-/ ]+{_MONTH}(?:[-/ ]\d+)*|{_MONTH}[-/ ]\d\d(?:-\d)?|\d+[-/]\d\d?[-/]\d+(?:[ T][\d:]+)?)(?=\n)"
)
_DAY_NUMBER = re.compile(r"\n([34]\d{4})(?=\n)")  # how a spreadsheet stores a date
_NOT_A_GENE = re.compile(
    r"\n((?:ERCC-\d{5}|(?:ADT|HTO|CITE)-|HASHTAG|CHR\w+[:-]\d+-\d|--(?:NO|AMB|TOO|ALI)|NEGCONTROL|BLANK-).*)"
)
_ANTIBODY_MARKS = ("TOTALSEQ", "-ADT\n", "-PROT\n", "-PROTEIN\n", "|PABO")
_MISSING = sorted(name.upper() for name in MISSING)  # as `fold` spells them


@dataclass(frozen=True, eq=False)
class Genes:
    """Parallel arrays. `ids` (Ensembl, with no version) and `aliases` (a second name) hold "" where there is none."""

    names: np.ndarray
    ids: np.ndarray
    aliases: np.ndarray
    folded: np.ndarray
    columns: np.ndarray

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, kept: np.ndarray) -> "Genes":
        return Genes(self.names[kept], self.ids[kept], self.aliases[kept], self.folded[kept], self.columns[kept])

    @cached_property
    def species(self) -> str | None:
        """None if it is not known, or if there are two."""
        return recognise_species(self.names, self.folded, self.ids) if self._of_mouse is None else None

    @cached_property
    def by_species(self) -> list["Genes"]:
        """The human and the mouse genes of reads that were mapped to both genomes. Any other list stays whole."""
        return [self] if self._of_mouse is None else [self[~self._of_mouse], self[self._of_mouse]]

    @cached_property
    def _of_mouse(self) -> np.ndarray | None:
        return mouse_among_human(self.names, self.folded)


def read_genes(var: pd.DataFrame, side: str) -> tuple[Genes, list[Note]]:
    """The genes among a matrix's features. `columns` says where each one is."""
    if len(var) > MAX_FEATURES:
        raise InputError(f"The {side} has {len(var):,} features; the limit is {MAX_FEATURES:,}. Keep only its genes.")
    genes, notes = _identify(var, side)
    text = "\n" + "\n".join(genes.folded) + "\n"
    other = _other_kinds(var) | _among(genes.folded, _NOT_A_GENE.findall(text))
    for mark in _ANTIBODY_MARKS:
        if mark in text:
            other |= np.array([mark in f"{name}\n" for name in genes.folded])
    dates = _among(genes.folded, _DATE.findall(text))
    if not _mostly(_NUMBER, genes.names):
        dates |= _among(genes.folded, _DAY_NUMBER.findall(text))
    unnamed = _among(genes.folded, [name for name in _MISSING if f"\n{name}\n" in text])
    for left_out, what in (
        (other, "features that are not genes"),
        (dates, "names that a spreadsheet made into dates"),
        (unnamed, "features with no name"),
    ):
        if left_out.any():
            notes.append(Note(side, "left out", f"Left out {left_out.sum():,} {what}: {some(genes.names[left_out])}."))
    if other.any():
        _reclaim_names(genes, other)
    if (dropped := other | dates | unnamed).all():
        raise InputError(f"The {side} has no genes; its features are {some(genes.names)}. Supply gene expression.")
    return genes[~dropped] if dropped.any() else genes, notes


def _identify(var: pd.DataFrame, side: str) -> tuple[Genes, list[Note]]:
    index, blank = _as_text(var.index), np.full(len(var), "", object)
    names, ids, aliases, notes = index, blank, blank, []
    positional = _is_positional(index)
    if any(_ENSEMBL.search(name) for name in _probe(index)):
        names, ids = _split_ids(index)
    texts = dict(_text_columns(var))
    id_column = next((key for key, values in texts.items() if _mostly(_ENSEMBL, _as_text(_probe(values)))), None)
    if id_column is not None:
        ids = np.where(ids == "", _split_ids(_as_text(texts[id_column]))[1], ids)
    name_column = _name_column(texts, any_name=positional)
    if name_column is not None and known_share(_probe(names)) < 0.1:
        aliases = blank if positional else names
        names = _split_ids(_as_text(texts[name_column]))[0]
        names = np.where(_among(fold(names), _MISSING), aliases, names)
        notes.append(Note(side, "gene names", f"Gene names were taken from var[{name_column!r}]."))
    elif positional and id_column is None:
        raise InputError(
            f"The {side}'s genes have numbers for names ({some(index, 3)}), and no column of var names them. "
            "Set var_names to gene symbols or Ensembl ids."
        )
    elif positional:
        names = blank
    if aliases is blank and id_column is None:  # ids of another kind, such as FlyBase's
        others = (_as_text(values) for key, values in texts.items() if _ID_COLUMN.fullmatch(_plain(key)))
        aliases = next((values for values in others if not _mostly(_NUMBER, values)), blank)
        aliases = np.where(_among(fold(aliases), _MISSING), "", aliases) if aliases is not blank else blank
    if (nameless := (names == "") & (ids != "")).any():
        symbols, names = symbols_of(ids[nameless]), names.copy()
        names[nameless] = np.where(symbols == "", ids[nameless], symbols)
        if n_named := np.count_nonzero(symbols != ""):
            notes.append(Note(side, "gene names", f"{n_named:,} Ensembl ids were named from the bundled table."))
    return Genes(names, ids, aliases, fold(names), np.arange(len(var))), notes


def _as_text(values: pd.Index | pd.Series | np.ndarray) -> np.ndarray:
    names = values.tolist()
    try:
        text = "\n".join(names)
    except TypeError:
        return _as_text(text_array([name.decode() if isinstance(name, bytes) else str(name) for name in names]))
    if not text.isascii() or any(mark in text for mark in " \t\r\"'") or text.count("\n") >= len(names):
        names = [" ".join(name.replace("\ufeff", "").replace("\u200b", "").split()).strip("\"'") for name in names]
    if any(_DECORATION.search(name) for name in _probe(names)):
        names = _DECORATION.sub("", "\n".join(names)).split("\n")
    return text_array(names)


def _probe(values: np.ndarray | list[str]) -> np.ndarray:
    """A few dozen values, enough to tell what a column holds."""
    return np.asarray(values[:: 1 + len(values) // 64], dtype=object)


def _mostly(pattern: re.Pattern[str], names: np.ndarray) -> bool:
    matches = [bool(pattern.fullmatch(name)) for name in _probe(names)]
    return 2 * sum(matches) > len(matches)


def _among(names: np.ndarray, found: list[str]) -> np.ndarray:
    return pd.Index(names, dtype=object).isin(found) if found else np.zeros(len(names), bool)


def _split_ids(names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Symbols and ids from names that hold either or both, such as `INS_ENSG00000254647.7`."""
    symbols, ids = names.copy(), np.full(len(names), "", object)
    for position, match in enumerate(map(_ENSEMBL.search, names)):
        if match:
            rest = match.string[: match.start()] + match.string[match.end() :]
            symbols[position], ids[position] = rest.strip("_-|:;,.()[] "), match[1].upper()
    return symbols, ids


def _text_columns(var: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    for key, values in var.items():
        if not pd.api.types.is_numeric_dtype(values):
            yield str(key), values.to_numpy(object)


def _plain(key: object) -> str:
    return re.sub(r"[._ ]", "-", str(key).lower())


def _name_column(texts: dict[str, np.ndarray], *, any_name: bool) -> str | None:
    """The column of var with the most gene symbols, among those that are titled or filled like one."""
    scores = {}
    for key, values in texts.items():
        probe = _as_text(_probe(values))
        if len(set(probe)) <= len(probe) / 2 or _mostly(_ENSEMBL, probe) or _mostly(_NUMBER, probe):
            continue
        titled, share = bool(_NAME_COLUMN.fullmatch(_plain(key))), known_share(probe)
        if titled or any_name or share > 0.1:
            scores[key] = share + 0.5 * titled
    return max(scores, key=scores.__getitem__, default=None)


def _other_kinds(var: pd.DataFrame) -> np.ndarray:
    other = np.zeros(len(var), bool)
    for key, values in var.items():
        if _KIND_COLUMN.fullmatch(_plain(key)):
            other |= values.isin([kind for kind in values.unique() if _OTHER_KIND.search(str(kind))]).to_numpy(bool)
    return other


def _reclaim_names(genes: Genes, other: np.ndarray) -> None:
    """Making names unique turns the gene CD14 into CD14-1 where the antibody CD14 came first."""
    renamed = ~other & _among(genes.names, [f"{name}-1" for name in genes.names[other]])
    genes.names[renamed] = [name.removesuffix("-1") for name in genes.names[renamed]]
    genes.folded[renamed] = fold(genes.names[renamed])


def _is_positional(index: np.ndarray) -> bool:
    """Row numbers, perhaps of a subset, say nothing about a gene. Entrez ids run far higher, and do."""
    return _mostly(_NUMBER, index) and max(float(name) for name in index if _NUMBER.fullmatch(name)) < max(
        100_000, len(index) + 1
    )
