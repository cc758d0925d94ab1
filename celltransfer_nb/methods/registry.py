"""The methods by name. Listing them does not import torch, so the command line's help is instant."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ..errors import InputError

if TYPE_CHECKING:
    from .base import Method

DEFAULT_METHOD = "consensus"
METHODS = {  # a module of this package, and a class in it
    "consensus": "consensus:Consensus",
    "jind": "jind:Jind",
    "tripletcell": "tripletcell:TripletCell",
    "linear": "linear:Linear",
}


def method_class(name: str) -> type["Method"]:
    return resolve_name(f"{__package__}.{METHODS[name]}")


def untrained(name: str, options: dict[str, Any], as_published: bool = False) -> "Method":
    """The named method, with its options checked and filled in."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of {', '.join(METHODS)}.")
    choices = method_class(name).option_choices
    options = options | {"as_published": True} if as_published else options
    for option, value in options.items():
        if option not in choices:
            owners = [other for other in METHODS if option in method_class(other).option_choices]
            remedy = f"It belongs to {' and '.join(owners)}." if owners else "Check its spelling."
            raise InputError(f"The method {name!r} has no option {option!r}. {remedy}")
        if value not in choices[option]:
            raise InputError(f"{option} is {value!r}, but must be one of {', '.join(map(repr, choices[option]))}.")
    return method_class(name)({}, {option: values[0] for option, values in choices.items()} | options)
