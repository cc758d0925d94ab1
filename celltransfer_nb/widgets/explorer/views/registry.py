"""The explorer's tabs, in order."""

from pkgutil import resolve_name

from .base import View

VIEWS = (  # a module of this package, and a class in it
    "matrix:Matrix",
    "novel_groups:NovelGroups",
    "samples:Samples",
    "markers:Markers",
    "differences:Differences",
    "references:References",
    "log:Log",
    "input_report:InputReport",
)


def view_classes() -> list[type[View]]:
    return [resolve_name(f"{__package__}.{path}") for path in VIEWS]
