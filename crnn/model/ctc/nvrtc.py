"""Compiles the CUDA source with the NVRTC that torch's CUDA wheel brings. Needs no GPU."""

import functools
from pathlib import Path
from typing import Any

# Importing torch first loads its NVRTC, which the bindings then find.
import torch

# isort: split
from cuda.bindings import nvrtc

import crnn.ext

SOURCES = Path(crnn.ext.__file__).parent / "loss"


def version() -> str:
    return "{}.{}".format(*_checked(nvrtc.nvrtcVersion()))


@functools.cache
def compile_kernels(architecture: int, dtype: torch.dtype) -> bytes:
    """Machine code for an architecture such as 90, or PTX for one that is newer than NVRTC."""
    (known,) = _checked(nvrtc.nvrtcGetSupportedArchs())
    if architecture < min(known):
        raise RuntimeError(f"NVRTC {version()} needs sm_{min(known)}, not sm_{architecture}")
    if architecture in known:
        target, get_size, get = f"sm_{architecture}", nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN
    else:
        nearest = max(older for older in known if older < architecture)
        target, get_size, get = f"compute_{nearest}", nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX
    score = str(dtype).removeprefix("torch.")
    options = [f"-arch={target}".encode(), f"-DSCORE={score}".encode(), b"-std=c++17"]

    # Headers go by value, so that no character in the install's path can upset the compiler.
    headers = sorted(SOURCES.glob("*.h"))
    texts = [header.read_bytes() for header in headers]
    names = [f"loss/{header.name}".encode() for header in headers]
    source = (SOURCES / "kernels.cu").read_bytes()
    (program,) = _checked(nvrtc.nvrtcCreateProgram(source, b"kernels.cu", len(names), texts, names))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = _output(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            reason = log.decode(errors="replace").strip("\0\n")
            raise RuntimeError(f"NVRTC failed with {status.name}: {reason}")
        return _output(program, get_size, get)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _output(program: Any, get_size: Any, get: Any) -> bytes:
    output = bytearray(*_checked(get_size(program)))
    _checked(get(program, output))
    return bytes(output)


def _checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if result[0] != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(f"NVRTC failed with {result[0].name}")
    return result[1:]
