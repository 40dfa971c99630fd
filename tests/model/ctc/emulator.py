"""Builds the CUDA source for the CPU, and runs on it the launches that the product plans."""

import ctypes
import functools
import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import crnn.ext
from crnn.model.ctc.cuda import CudaKernels

SHARED_VARIABLE = re.compile(r"__shared__ \S+ (\w+).*;")


def read_sources():
    folder = crnn.ext.SOURCES / "loss"
    return {path.name: path.read_text() for path in [*folder.glob("*.h"), folder / "kernels.cu"]}


def build(sources, dtype):
    if sys.platform != "linux":
        pytest.skip("the emulator needs glibc's ucontext")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "loss").mkdir()
        for name, text in sources.items():
            poisoned = SHARED_VARIABLE.sub(r"\g<0> poison_once(\1);", text)
            Path(folder, "loss", name).write_text(poisoned)
        library = Path(folder, "emulator.so")
        flags = ["-std=c++20", "-Og", "-shared", "-fPIC", "-fvisibility=hidden", "-Wno-psabi"]
        if "asan" in os.environ.get("LD_PRELOAD", ""):
            flags += ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
        score = str(dtype).removeprefix("torch.")
        inputs = [f"-I{folder}", f"-DSCORE={score}", Path(__file__).with_suffix(".cpp")]
        subprocess.run([os.environ.get("CXX", "c++"), *flags, *inputs, "-o", library], check=True)
        launch = ctypes.CDLL(str(library)).launch
    launch.restype = ctypes.c_char_p
    return launch


def emulated(launch, descending):
    """`descending` tells, for each pass in turn, whether the last thread runs first."""

    def run(launches):
        order = ctypes.c_bool(next(descending))
        for kernel, grid, threads, argument in launches:
            size = ctypes.c_size_t(len(argument))
            if fault := launch(kernel.encode(), *grid, threads, argument, size, order):
                raise RuntimeError(f"{kernel}: {fault.decode()}")

    return CudaKernels(run)


@functools.cache
def emulated_kernels(dtype):
    # An odd period, so that forward and backward both meet both orders.
    return emulated(build(read_sources(), dtype), itertools.cycle([False, False, True]))
