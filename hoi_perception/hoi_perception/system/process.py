"""Process-wide configuration. The commands and nodes apply it; the Python API does not change its host process."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hoi_perception.core.image_limits import MAX_PIXELS

# From malloc.h and prctl.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8
PR_SET_PDEATHSIG = 1

MB = 1 << 20


def get_usable_core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def limit_thread_pools() -> None:
    """On arrays this small, NumPy's and OpenCV's thread pools only busy-wait and delay start-up."""
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")


def configure_decoders() -> None:
    """Make OpenCV reject an oversized image from its header, and keep its log messages off stderr."""
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")


def set_parent_death_signal() -> None:
    """In a child process: on Linux, receive SIGTERM when the parent exits, even if it was killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


@contextmanager
def suspend_gc() -> Iterator[None]:
    """Exclude the objects allocated in the block, which must be long-lived, from all garbage collection passes."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def configure_allocator() -> None:
    """Stop glibc from returning freed frames to the kernel: the page faults cost more than one inference."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 * MB)
        mallopt(M_TRIM_THRESHOLD, 128 * MB)
        mallopt(M_ARENA_MAX, 1)  # otherwise each thread would retain its own free blocks


def configure_process(*, single_threaded: bool = True) -> None:
    """Apply every process-wide setting. Each entry point calls this before it imports NumPy or OpenCV."""
    configure_allocator()
    configure_decoders()
    if single_threaded:
        limit_thread_pools()
