"""The errors and warnings that users can catch or filter."""


class InputError(ValueError):
    """A fault in the user's input. The message names the cause and the remedy."""


class InputWarning(UserWarning):
    """The input was usable, but something about it limits how far the labels can be trusted."""
