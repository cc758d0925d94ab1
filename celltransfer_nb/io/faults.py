"""One line for a file that cannot be read, however its reader fails."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Readers warn of old layouts and repeated names, which are handled later, and fail in any number of ways."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (InputError, MemoryError, ImportError, PermissionError):
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not text in a known encoding. Save it as CSV UTF-8, or pass encoding=."
        ) from error
    except Exception as error:
        raise InputError(f"{path.name} is cut off or damaged ({cause_of(error)}). Copy or export it again.") from error


def cause_of(error: Exception) -> str:
    return " ".join(str(error).split())[:150] or type(error).__name__
