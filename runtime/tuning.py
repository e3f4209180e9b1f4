"""Settings of the interpreter and the allocator, for crawlyard's own processes only."""

import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def collect_rarely(objects: int = 100_000) -> None:
    """Imports and batches make many objects and few cycles."""
    gc.freeze()
    gc.set_threshold(objects)


def reuse_freed_memory() -> None:
    """By default glibc hands each large buffer back to the kernel, and the next one faults every page in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
