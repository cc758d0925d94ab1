"""The errors and warnings that users can catch or filter."""


class Brief(BaseException):
    """A notebook shows only the message: the way through our code tells the user nothing."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class InputError(Brief, ValueError):
    """A fault in the user's input. The message names the cause and the remedy."""


class InputWarning(UserWarning):
    """The input was usable, but something about it limits how far the labels can be trusted."""
