"""Handing freed memory back to the system."""

import ctypes
import sys


def give_back_memory() -> None:
    """Arrow and glibc keep what was freed for later, which would look like a leak."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
