"""Tunes the garbage collector and the allocator, in crawlyard's own processes only."""

import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def collect_rarely(objects: int = 100_000) -> None:
    """Run the garbage collector less often: imports and batches make many objects and few cycles."""
    gc.freeze()
    gc.set_threshold(objects)


def reuse_freed_memory() -> None:
    """Make glibc keep freed buffers. By default each large one goes back to the kernel and is faulted in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
