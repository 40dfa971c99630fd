"""Settings that follow from the machine."""

import ctypes
import math
import platform
from typing import Literal, NamedTuple

import torch

from crnn.machine import core_count
from crnn.training.config import Config

Precision = Literal["bf16-mixed", "16-mixed", "32-true"]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
MOST_SHARDS = 4
"""More would wait for Python's lock, so further threads work inside each shard's operations."""
MOST_THREADS = 16
MOST_WORKERS = 8


class Cores(NamedTuple):
    """How one rank uses its share of the machine."""

    threads: int
    shards: int
    workers: int


def share_cores(config: Config, ranks: int, on_cpu: bool, is_cached: bool) -> Cores:
    cores = max(core_count() // ranks, 1)
    # On a CPU, making batches is about a quarter of the work; on a GPU it is all that is left.
    wanted = min(math.ceil(cores / 4) if on_cpu else cores, cores - 1, MOST_WORKERS)
    workers = (0 if is_cached else wanted) if config.workers == "auto" else config.workers
    threads = min(cores, MOST_THREADS) if config.threads == "auto" else config.threads
    return Cores(threads, min(threads, MOST_SHARDS) if on_cpu else 1, workers)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where bfloat16 is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def best_precision(device: torch.device) -> Precision:
    if has_fast_bfloat16(device):
        return "bf16-mixed"
    return "16-mixed" if device.type == "cuda" else "32-true"


def keep_freed_memory() -> None:
    """glibc returns large blocks to the system at once, and each step then faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 << 20)


def release_freed_memory() -> None:
    """Batches of many shapes leave gaps in the heap, which would otherwise add up over hours."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
