"""Settings that follow from the machine."""

import ctypes
import platform
from typing import Literal

import torch

Precision = Literal["bf16-mixed", "16-mixed", "32-true"]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where bfloat16 is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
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
