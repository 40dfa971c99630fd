"""Calls the CPU kernel."""

from dataclasses import dataclass
from typing import ClassVar

import torch

from crnn.ext import _loss
from crnn.model.ctc.job import Job

SIMD_LEVELS = _loss.simd_levels()


@dataclass(frozen=True)
class CpuKernels:
    CELL: ClassVar[int] = 1  # Records in cpu.cpp

    level: int = 0
    """An index into SIMD_LEVELS, which has the best first."""

    def forward(self, job: Job, table: bytes, longest_label: int) -> None:
        _loss.forward(bytes(job), table, self.level, torch.get_num_threads())

    def backward(self, job: Job) -> None:
        _loss.backward(bytes(job), self.level, torch.get_num_threads())
