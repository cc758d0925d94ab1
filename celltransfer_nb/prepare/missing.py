"""How tools and people write that there is no value."""

MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "none", "null"})
UNLABELLED = MISSING | {"unknown", "unassigned", "unlabelled", "unlabeled"}


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def is_unlabelled(text: str) -> bool:
    """Whether a cell with this label has no type, to train on or to be scored against."""
    return text.strip().lower() in UNLABELLED
