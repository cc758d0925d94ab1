"""Settings for a process that runs one command. Most of a small job's time goes to loading and unloading libraries."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_REUSED_BYTES = 2**28


def run_alone(main: Callable[[], int]) -> int:
    gc.set_threshold(100_000)  # the libraries' million objects need no search for garbage
    sys.modules["dask"] = None  # type: ignore[assignment]  # no command uses it, but anndata would load it
    if sys.platform == "linux":  # each block's arrays then take the last one's memory, and not fresh pages
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, _REUSED_BYTES)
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
