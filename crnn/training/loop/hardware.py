"""Settings that follow from the machine."""

import math
from typing import Literal, NamedTuple

import torch

from crnn.training.settings import RunSettings, chosen

Precision = Literal["bf16-mixed", "16-mixed", "32-true"]
DTYPES = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}

MOST_SHARDS = 4
"""More would wait for Python's lock, so further threads work inside each shard's operations."""
MOST_THREADS = 16
MOST_WORKERS = 8


class Cores(NamedTuple):
    """How one rank uses its share of the machine."""

    threads: int
    shards: int
    workers: int


def share_cores(settings: RunSettings, cores: int, on_cpu: bool, is_cached: bool) -> Cores:
    # On a CPU, making batches is about a quarter of the work; on a GPU it is all that is left.
    wanted = min(math.ceil(cores / 4) if on_cpu else cores, cores - 1, MOST_WORKERS)
    workers = chosen(settings.workers, 0 if is_cached else wanted)
    threads = chosen(settings.threads, min(cores, MOST_THREADS))
    return Cores(threads, min(threads, MOST_SHARDS) if on_cpu else 1, workers)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where bfloat16 is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def best_precision(device: torch.device) -> Precision:
    if has_fast_bfloat16(device):
        return "bf16-mixed"
    return "16-mixed" if device.type == "cuda" else "32-true"
