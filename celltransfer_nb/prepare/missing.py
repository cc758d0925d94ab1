"""How tools and people write that there is no value, or no type."""

import re

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "none", "null"})
UNLABELLED = MISSING | {
    "unknown",
    "unassigned",
    "unlabelled",
    "unlabeled",
    "unannotated",
    "unclassified",
    "undetermined",
}
_JUNK = re.compile(
    r"\b(doublets?|multiplets?|debris|junk|artefacts?|artifacts?|low ?(quality|qual|qc|q)|poor ?quality|qc ?fail(ed)?"
    r"|failed ?qc|empty droplets?|not applicable|to remove)\b"
    r"|^(unknown|unassigned|unclassified|unannotated|undefined|unclear|ambiguous|discard(ed)?|removed?|excluded?)"
    r"( cells?)?( \d+)?$"
)


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def is_unlabelled(text: str) -> bool:
    """Whether a cell with this label has no type, to train on or to be scored against."""
    return text.strip().lower() in UNLABELLED


def is_junk(text: str) -> bool:
    """Whether a label names a fault or a remainder, such as "T/B doublets", "Low quality" or "unknown_2"."""
    words = " ".join(re.findall(r"[^\W\d_]+|\d+", text.lower()))
    return not is_unlabelled(text) and bool(_JUNK.search(words))
