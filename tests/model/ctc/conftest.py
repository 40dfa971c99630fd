import pytest
import torch

from crnn.model.ctc import devices
from crnn.model.ctc.cpu import SIMD_LEVELS, CpuKernels
from tests.model.ctc.emulator import emulated_kernels

GPUS = ["gpu"] if torch.cuda.is_available() else []


@pytest.fixture(params=[*SIMD_LEVELS, "emulated", *GPUS])
def device(request, monkeypatch):
    """Where to put scores so that each kernel in turn computes their loss."""
    if request.param == "gpu":
        return "cuda"
    if request.param == "emulated":
        monkeypatch.setattr(devices, "kernels_for", lambda _, dtype: emulated_kernels(dtype))
    else:
        kernels = CpuKernels(SIMD_LEVELS.index(request.param))
        monkeypatch.setattr(devices, "kernels_for", lambda *_: kernels)
    return "cpu"


@pytest.fixture(params=["cpu", *GPUS])
def real_device(request):
    return "cuda" if request.param == "gpu" else "cpu"
