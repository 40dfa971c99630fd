"""Picks the kernels for a device. A GPU's are compiled and checked on first use."""

import functools

import torch

from crnn.errors import CrnnError
from crnn.model.ctc.cpu import CpuKernels
from crnn.model.ctc.cuda import CudaKernels
from crnn.model.ctc.job import Kernels
from crnn.model.ctc.known_answer import check_known_answer


def has_kernels(device: torch.device) -> bool:
    # ROCm's devices are called "cuda" too.
    return device.type in ("cpu", "meta") or (device.type == "cuda" and torch.version.hip is None)


def saved_cell(device: torch.device) -> int:
    return CudaKernels.CELL if device.type == "cuda" else CpuKernels.CELL


@functools.cache
def kernels_for(device: torch.device, dtype: torch.dtype) -> Kernels:
    if device.type == "cpu":
        return CpuKernels()
    if device.type != "cuda" or not has_kernels(device):
        raise CrnnError(f"there is no CTC kernel for {device}; crnn.ctc_loss uses the CPU's there")
    if torch.cuda.is_current_stream_capturing():
        raise CrnnError(
            f"call the CTC loss once on {device} with {dtype} scores before capturing a CUDA graph"
        )
    try:
        kernels = _load_cuda(device, dtype)
        check_known_answer(kernels, device, dtype)
    except (ImportError, OSError, RuntimeError) as error:
        missing = isinstance(error, ImportError)
        remedy = "Run `pip install cuda-bindings`" if missing else "See `crnn doctor`"
        raise CrnnError(
            f"the CTC kernel cannot run on {device}: {error}. "
            f"{remedy}, or train with loss=torch, which uses torch's own CTC loss"
        ) from error
    return kernels


def _load_cuda(device: torch.device, dtype: torch.dtype) -> CudaKernels:
    # torch's CPU wheels come without these bindings.
    from crnn.model.ctc.driver import LoadedKernels
    from crnn.model.ctc.nvrtc import compile_kernels

    major, minor = torch.cuda.get_device_capability(device)
    code = compile_kernels(10 * major + minor, dtype)
    return CudaKernels(LoadedKernels(device.index, code).run)
