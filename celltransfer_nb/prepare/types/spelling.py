"""When two spellings are one name."""

import re
import unicodedata
from typing import Any

import numpy as np

_MINUS = str.maketrans("\u2212\u2013", "--")
_NEGATIVE = re.compile(r"[\s-]+neg(?:ative)?\b|(?<=\w)-(?!\w)|\s?\(-\)")
# In "cd14-cd16+" the hyphen is a minus, since the next marker has a sign. In "hla-dr+" and "sca-1+" it is not.
_MINUS_WITHIN = re.compile(r"(\d[a-z]*)-(?=[a-z][^\s+]*(?:\+|-(?!\w)))")
_DEGREE = re.compile(r"[\s-]+(?=(?:high|hi|low|lo|bright|dim)\b)")
_FILLERS = frozenset({"cell", "cells", "positive", "pos"})
_GREEK = str.maketrans({"\u03b1": " alpha ", "β": " beta ", "\u03b3": " gamma ", "δ": " delta ", "ε": " epsilon "})


def as_written(value: Any) -> str:
    """Whole numbers become floats in a column with gaps, and 3 is not called 3.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def look(name: object) -> str:
    """What a name looks like on screen, where "beta " and "beta" are one."""
    return " ".join(unicodedata.normalize("NFC", as_written(name)).split())


def gist(name: str) -> str:
    """What a name says, apart from case, punctuation, plurals and the order of its words.

    "CD4+ T cells" and "T_cell.CD4" are one. "CD4- T cell" is another.
    """
    words = words_of(name)
    numbers = [word for word in words if word.isdigit()]  # their order matters, as in "cluster 1.2"
    return " ".join([*sorted(word for word in words if not word.isdigit()), *numbers]) or name


def words_of(name: str) -> list[str]:
    text = unicodedata.normalize("NFKC", name).casefold().translate(_GREEK | _MINUS).replace("_", " ")
    text = _MINUS_WITHIN.sub(r"\1- ", text)
    text = _DEGREE.sub("", _NEGATIVE.sub("neg", text))  # these stay with their marker
    return [_singular(word) for word in re.findall(r"[^\W_]+", text) if word not in _FILLERS]


def _singular(word: str) -> str:
    word = word.removesuffix("s") if len(word) > 2 else word
    return word.removesuffix("cell") or word
