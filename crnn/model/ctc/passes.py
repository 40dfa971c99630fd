"""The forward and backward passes on real tensors: check, allocate, and call a kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from crnn.errors import CrnnError
from crnn.ext import _loss
from crnn.model.ctc.job import SCORE_TYPES, Kernels, job_for, real_type

Lengths = Tensor | Sequence[int] | int

REDUCTIONS = ("mean", "sum", "none")
LARGEST_SIZE = 2**26


class Options(NamedTuple):
    blank: int = 0
    reduction: str = "sum"
    zero_infinity: bool = False
    for_gradient: bool = True


def forward(
    kernels: Kernels,
    scores: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    options: Options,
    *,
    traced: bool = False,
) -> tuple[Tensor, Tensor]:
    """Returns the loss, and the bytes that `backward` needs.

    When `traced`, their number follows from the shapes alone, and none is left undefined.
    """
    _check(scores, targets, options)
    scores = with_adjacent_classes(scores)
    job = job_for(scores, options.blank, options.reduction)
    labels, lengths = _host_labels(targets), _as_list(target_lengths)
    try:
        table = _loss.make_table(
            bytes(job), labels.data_ptr(), labels.shape, _as_list(input_lengths), lengths
        )
    except TypeError:
        raise CrnnError("input lengths and target lengths must be integers") from None

    if traced:
        size = saved_bytes(scores, targets.numel(), kernels.CELL)
        saved = scores.new_zeros(size, dtype=torch.uint8)
    else:
        saved = scores.new_empty(saved_bytes(scores, sum(lengths), kernels.CELL), dtype=torch.uint8)
    costs = scores.new_empty(len(lengths), dtype=real_type(scores))
    job.saved, job.costs = saved.data_ptr(), costs.data_ptr()
    job.zero_infinity, job.for_gradient = bool(options.zero_infinity), options.for_gradient
    kernels.forward(job, table, max(lengths))
    return costs if options.reduction == "none" else costs.sum(), saved


def backward(
    kernels: Kernels, scores: Tensor, saved: Tensor, upstream: Tensor, blank: int, reduction: str
) -> Tensor:
    scores = with_adjacent_classes(scores)
    gradient = torch.empty_like(scores, memory_format=torch.contiguous_format)
    job = job_for(scores, blank, reduction)
    job.saved, job.gradient = saved.data_ptr(), gradient.data_ptr()
    job.upstream = upstream.data_ptr()
    job.upstream_stride = upstream.stride(0) if reduction == "none" else 0
    kernels.backward(job)
    return gradient


def saved_bytes(scores: Tensor, labels: int, cell: int) -> int:
    """Room for a row a frame, a row of results for whole samples, the table and its alignment."""
    frames, samples, _ = scores.shape
    return (frames + 2) * (3 * samples + labels) * cell * real_type(scores).itemsize + 32


def with_adjacent_classes(scores: Tensor) -> Tensor:
    """The kernels take any strides over frames and samples."""
    return scores if scores.stride(-1) == 1 else scores.contiguous()


def _check(scores: Tensor, targets: Tensor, options: Options) -> None:
    shape = scores.shape
    if len(shape) != 3 or min(shape) == 0 or max(shape) > LARGEST_SIZE:
        raise CrnnError(
            f"scores must be [T, N, C], each size from 1 to {LARGEST_SIZE}, not {list(shape)}"
        )
    if scores.dtype not in SCORE_TYPES:
        raise CrnnError(f"scores must be float16, bfloat16, float32 or float64, not {scores.dtype}")
    if targets.dim() not in (1, 2):
        raise CrnnError(
            f"targets must be joined in 1-D or padded in 2-D, not {list(targets.shape)}"
        )
    if not 0 <= options.blank < shape[2]:
        raise CrnnError(f"blank must be a class from 0 to {shape[2] - 1}, not {options.blank}")
    if options.reduction not in REDUCTIONS:
        raise CrnnError(f"reduction must be one of {REDUCTIONS}, not {options.reduction!r}")


def _host_labels(targets: Tensor) -> Tensor:
    if targets.is_floating_point() and targets.frac().any():
        raise CrnnError("targets must be whole numbers")
    return targets.cpu().long().contiguous()


def _as_list(lengths: Lengths) -> Sequence[int]:
    if isinstance(lengths, Tensor):
        return (lengths if lengths.dim() == 1 else lengths.flatten()).tolist()
    return [lengths] if isinstance(lengths, int) else lengths
