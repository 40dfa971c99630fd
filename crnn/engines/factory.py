"""Chooses what runs a recognizer's network."""

import os
import threading
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn.bundled import find_model
from crnn.engines.batching import BATCH_SIZE, Engine
from crnn.engines.onnx_runtime import onnx_engine, open_session, session_engine
from crnn.errors import CrnnError, tell
from crnn.lines import Pixels
from crnn.machine import has_gpu, has_gpu_driver
from crnn.spec import Metadata, ModelSpec
from crnn.weights import ONNX_FILE, Weights, checked_model, read_arrays

GPU_BATCH_SIZE = 64
GPU_START_SECONDS = 5.0
"""About what importing torch and starting CUDA take. A shorter job is done sooner without them."""


class LoadedEngine(NamedTuple):
    spec: ModelSpec
    engine: Engine
    """Several threads may call it at once."""
    batch_size: int


def make_engine(
    spec: ModelSpec, weights: Weights, device: str = "cpu", path: Path = Path(ONNX_FILE)
) -> LoadedEngine:
    """onnxruntime on a CPU, and torch elsewhere. `path` names the model in messages."""
    if device == "cpu":
        from crnn.engines.onnx_graph import build_graph

        return LoadedEngine(spec, onnx_engine(spec, build_graph(spec, weights), path), BATCH_SIZE)
    from crnn.engines.torch import gpu_engine

    try:
        return LoadedEngine(spec, gpu_engine(spec, weights, device), GPU_BATCH_SIZE)
    except (AssertionError, RuntimeError) as error:  # A CPU build of torch raises the first.
        cause = str(error).splitlines()[0]
        raise CrnnError(f"cannot use the device {device!r}; try cpu ({cause})") from error


def open_engine(name: str | os.PathLike[str], device: str = "auto") -> LoadedEngine:
    """For a bundled model, a run folder or a file. `auto` moves to a GPU once the job is long."""
    file = find_model(name)
    is_exported = file.suffix.lower() == ".onnx"
    if device not in ("auto", "cpu"):
        if is_exported:
            raise CrnnError(f"{file} runs on the CPU; for {device}, give the .safetensors file")
        return make_engine(*load_weights(file), device, file)
    on_cpu = _open_on_cpu(find_model(name, for_cpu=True))
    if device == "cpu" or is_exported or not (has_gpu_driver() and find_spec("torch")):
        return on_cpu
    engine = _CpuFirst(on_cpu.engine, lambda: make_engine(*load_weights(file), "cuda").engine)
    return LoadedEngine(on_cpu.spec, engine, GPU_BATCH_SIZE)


def load_weights(file: Path) -> tuple[ModelSpec, Weights]:
    return checked_model(*load_arrays(file), file)


def load_arrays(file: Path) -> tuple[Metadata, Weights]:
    """What a `.safetensors` or `.ckpt` file holds, for a network of any kind."""
    match file.suffix.lower():
        case ".ckpt":
            from crnn.model.checkpoint import read_checkpoint

            return read_checkpoint(file)
        case ".pth" | ".pt":
            raise CrnnError(f"{file} has no spec inside; convert it with `crnn import`")
        case ".onnx":
            raise CrnnError(f"{file} is already exported; give the .safetensors file")
    return read_arrays(file)


def _open_on_cpu(file: Path) -> LoadedEngine:
    if file.suffix.lower() != ".onnx":
        return make_engine(*load_weights(file), "cpu", file)
    session = open_session(file)
    spec = ModelSpec.from_metadata(session.metadata, file)
    return LoadedEngine(spec, session_engine(spec, session), BATCH_SIZE)


class _CpuFirst:
    """Reads on the CPU until one thread has spent as long on that as the GPU takes to start."""

    def __init__(self, on_cpu: Engine, start_gpu: Callable[[], Engine]) -> None:
        self._engine = on_cpu
        self._start_gpu: Callable[[], Engine] | None = start_gpu
        self._thread = threading.local()
        self._starting = threading.Lock()

    def __call__(self, images: Pixels, widths: NDArray[np.int64]) -> NDArray[np.float32]:
        spent = getattr(self._thread, "seconds", 0.0)
        if spent >= GPU_START_SECONDS and self._start_gpu and self._starting.acquire(False):
            start, self._start_gpu = self._start_gpu, None
            try:
                self._engine = start() if has_gpu() else self._engine
            except CrnnError as error:
                tell(f"reading on the CPU: {error}")
        began = time.monotonic()
        log_probs = self._engine(images, widths)
        self._thread.seconds = spent + time.monotonic() - began
        return log_probs
