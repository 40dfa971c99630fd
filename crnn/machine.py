"""What this machine offers, found without importing torch."""

import ctypes
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
USEFUL_THREADS = 8
"""Beyond this, threads mostly wait for Python's lock while each holds its own buffers."""


def _gpu_driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def has_gpu_driver() -> bool:
    """Quick, since it does not start the driver."""
    return _gpu_driver() is not None


def has_gpu() -> bool:
    """Asks the NVIDIA driver, which honours CUDA_VISIBLE_DEVICES."""
    if (driver := _gpu_driver()) is None:
        return False
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return not failed and count.value > 0


def core_count() -> int:
    """The cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def thread_count() -> int:
    """One for each core, while more still help."""
    return min(core_count(), USEFUL_THREADS)


def keep_freed_memory() -> None:
    """glibc returns large blocks to the system at once, and each step then faults them in again.

    This cannot be undone, so it is for a process of our own.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)


def release_freed_memory() -> None:
    """Batches of many shapes leave gaps in the heap, which would otherwise add up over hours."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
