"""The methods by name."""

from typing import Any

from ..errors import InputError
from .base import Method
from .consensus import Consensus
from .jind import Jind
from .linear import Linear
from .tripletcell import TripletCell

DEFAULT_METHOD = "consensus"
METHODS: dict[str, type[Method]] = {"consensus": Consensus, "jind": Jind, "tripletcell": TripletCell, "linear": Linear}


def untrained(name: str, options: dict[str, Any], as_published: bool = False) -> Method:
    """The named method, with its options checked and filled in."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of {', '.join(METHODS)}.")
    choices = METHODS[name].option_choices
    options = options | {"as_published": True} if as_published else options
    for option, value in options.items():
        if option not in choices:
            owners = [other for other, method in METHODS.items() if option in method.option_choices]
            remedy = f"It belongs to {' and '.join(owners)}." if owners else "Check its spelling."
            raise InputError(f"The method {name!r} has no option {option!r}. {remedy}")
        if value not in choices[option]:
            raise InputError(f"{option} is {value!r}, but must be one of {', '.join(map(repr, choices[option]))}.")
    return METHODS[name]({}, {option: values[0] for option, values in choices.items()} | options)
