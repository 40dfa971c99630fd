"""Picks the kernels for a device."""

import functools

import torch

from crnn.model.ctc.cpu import CpuKernels
from crnn.model.ctc.job import Kernels


def has_kernels(device: torch.device) -> bool:
    """ROCm's devices are called "cuda" too."""
    return device.type in ("cpu", "meta") or (device.type == "cuda" and torch.version.hip is None)


def saved_cell(device: torch.device) -> int:
    return CpuKernels.CELL


@functools.cache
def kernels_for(device: torch.device, dtype: torch.dtype) -> Kernels:
    return CpuKernels()
