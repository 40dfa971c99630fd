"""What the CPU and CUDA kernels are told, and what they have in common."""

import ctypes
from typing import ClassVar, Protocol

import torch
from torch import Tensor

# In the order of ScoreType in job.h.
SCORE_TYPES = {torch.float32: 0, torch.float64: 1, torch.float16: 2, torch.bfloat16: 3}


class Job(ctypes.Structure):
    """Mirrors Job in crnn/ext/loss/job.h, which explains the fields."""

    _fields_ = (
        ("scores", ctypes.c_void_p),
        ("saved", ctypes.c_void_p),
        ("costs", ctypes.c_void_p),
        ("upstream", ctypes.c_void_p),
        ("gradient", ctypes.c_void_p),
        ("frame_stride", ctypes.c_int64),
        ("sample_stride", ctypes.c_int64),
        ("upstream_stride", ctypes.c_int64),
        ("frames", ctypes.c_int32),
        ("samples", ctypes.c_int32),
        ("classes", ctypes.c_int32),
        ("score_type", ctypes.c_int32),
        ("blank", ctypes.c_int32),
        ("mean", ctypes.c_int32),
        ("zero_infinity", ctypes.c_int32),
        ("for_gradient", ctypes.c_int32),
    )


class Kernels(Protocol):
    CELL: ClassVar[int]
    """The reals that forward saves, at most, for each frame and entry of the label table."""

    def forward(self, job: Job, table: bytes, longest_label: int) -> None: ...

    def backward(self, job: Job) -> None: ...


def job_for(scores: Tensor, blank: int, reduction: str) -> Job:
    job = Job(scores.data_ptr())
    job.frames, job.samples, job.classes = scores.shape
    job.frame_stride, job.sample_stride, _ = scores.stride()
    job.score_type = SCORE_TYPES[scores.dtype]
    job.blank = blank
    job.mean = reduction == "mean"
    return job


def real_type(scores: Tensor) -> torch.dtype:
    """The type of the arithmetic and of the loss."""
    return torch.float64 if scores.dtype == torch.float64 else torch.float32
