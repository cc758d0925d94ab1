"""Settings for a process that runs one command. Most of a small job's time goes to loading and unloading libraries."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_REUSED_BYTES = 2**28
_LARGE_BYTES = 2**22  # from this size numpy asks for huge pages, which are quick to get anew


def run_alone(main: Callable[[], int]) -> int:
    gc.set_threshold(100_000)  # the libraries' million objects need no search for garbage
    for name in ("dask", "rfc3987_syntax"):  # no command uses them, but anndata and jsonschema load them
        sys.modules[name] = None  # type: ignore[assignment]
    if sys.platform == "linux":
        # Small arrays take the last ones' memory, whichever thread freed it. Large ones would leave holes in it.
        for setting in ((_M_TRIM_THRESHOLD, _REUSED_BYTES), (_M_MMAP_THRESHOLD, _LARGE_BYTES), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(*setting)
    codes: list[int] = []
    atexit.register(_end_without_unloading, codes)  # registered first, it runs after the libraries' own clean-up
    codes.append(main())
    return codes[0]


def _end_without_unloading(codes: list[int]) -> None:
    """With no code, an exception is on its way out, and Python ends as usual."""
    if codes:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        os._exit(codes[0])
