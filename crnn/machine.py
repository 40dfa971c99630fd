"""What this machine offers, found without importing torch."""

import ctypes
import os
import sys

USEFUL_THREADS = 8
"""Beyond this, threads mostly wait for Python's lock while each holds its own buffers."""


def has_gpu() -> bool:
    """Asks the NVIDIA driver, which honours CUDA_VISIBLE_DEVICES."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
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
