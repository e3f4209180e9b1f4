"""Tunes the garbage collector and the allocator, in crawlyard's own processes only."""

import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def collect_rarely(objects: int = 100_000) -> None:
    """Makes the garbage collector run less often, because imports and batches create many objects but few cycles."""
    gc.freeze()
    gc.set_threshold(objects)


def reuse_freed_memory() -> None:
    """Makes glibc keep freed buffers. By default it returns large ones to the kernel, and reuse causes page faults."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        mallopt(_M_ARENA_MAX, 1)  # Otherwise each thread keeps freed buffers that the others cannot use.
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)
