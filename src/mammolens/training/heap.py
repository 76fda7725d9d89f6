"""Keeps one training step's memory for the next."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_KEEPING = {_M_TRIM_THRESHOLD: -1, _M_MMAP_MAX: 0}
# glibc stops adapting its thresholds once one is set, so these are the most that it adapts to.
_USUAL = {_M_TRIM_THRESHOLD: 64 << 20, _M_MMAP_THRESHOLD: 32 << 20, _M_MMAP_MAX: 65536}


@contextmanager
def heap_kept() -> Iterator[None]:
    """Freed memory stays with the process until the block ends.

    glibc hands every large tensor back to Linux, which then clears its pages anew in each step.
    On a processor that takes up to a third of the step.
    """
    if sys.platform != "linux":
        yield
        return
    libc = ctypes.CDLL(None)
    for option in _KEEPING.items():
        libc.mallopt(*option)
    try:
        yield
    finally:
        for option in _USUAL.items():
            libc.mallopt(*option)
        libc.malloc_trim(0)
