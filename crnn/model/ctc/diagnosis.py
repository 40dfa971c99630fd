"""What `crnn doctor` asks about torch's devices. Each answer is a line, or an exception."""

import functools
from collections.abc import Callable, Iterator

import torch

from crnn.errors import CrnnError
from crnn.machine import has_gpu
from crnn.model.ctc import devices
from crnn.model.ctc.cpu import SIMD_LEVELS
from crnn.model.ctc.known_answer import check_known_answer
from crnn.model.devices import device_fault


def checks() -> Iterator[tuple[str, Callable[[], str]]]:
    yield "SIMD", lambda: f"{SIMD_LEVELS[0]} (of {', '.join(SIMD_LEVELS)})"
    yield "threads", lambda: f"{torch.get_num_threads()} (set OMP_NUM_THREADS to change)"
    yield "CUDA", _cuda
    yield "NVRTC", _nvrtc
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    gpus = [name for name in gpus if not device_fault(torch.device(name))]
    for name in ["cpu", *gpus, *(["mps"] if torch.backends.mps.is_available() else [])]:
        yield f"loss on {name}", functools.partial(_loss_on, torch.device(name))


def _cuda() -> str:
    if torch.version.cuda is None:
        return "not in this build of torch; for an NVIDIA GPU, install a CUDA build"
    if not (torch.cuda.device_count() or has_gpu()):
        return f"{torch.version.cuda}, no GPU found; if there is one, see that `nvidia-smi` works"
    if fault := device_fault(torch.device("cuda")):
        raise CrnnError(f"there is a GPU, but torch with CUDA {torch.version.cuda} fails: {fault}")
    names = map(torch.cuda.get_device_name, range(torch.cuda.device_count()))
    return f"{torch.version.cuda}, {', '.join(names)}"


def _nvrtc() -> str:
    try:
        from crnn.model.ctc import nvrtc

        return nvrtc.version()
    except (ImportError, OSError, RuntimeError) as error:
        if torch.version.cuda is None or not torch.cuda.is_available():
            return "absent, and not needed without an NVIDIA GPU"
        raise CrnnError(
            f"{error}. Run `pip install cuda-bindings`; until then, runs use torch's slower loss"
        ) from error


def _loss_on(device: torch.device) -> str:
    if not devices.has_kernels(device):
        return f"{_loss_on(torch.device('cpu'))}, through the CPU kernel"
    check_known_answer(devices.kernels_for(device, torch.float32), device, torch.float32)
    return "the known answer is right"
