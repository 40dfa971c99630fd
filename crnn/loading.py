"""From a model file to a recognizer: onnxruntime on a CPU, torch on a GPU."""

import os
import threading
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crnn.decoding.options import DecoderOptions, make_decoder
from crnn.engines.batching import BATCH_SIZE, Engine
from crnn.engines.onnx_graph import build_graph
from crnn.engines.onnx_runtime import onnx_engine, read_onnx
from crnn.errors import CrnnError, tell
from crnn.lines import Pixels
from crnn.machine import has_gpu, thread_count
from crnn.reading.recognizer import Recognizer
from crnn.spec import ModelSpec
from crnn.weights import ONNX_FILE, STARTER, Weights, find_model, read_weights

GPU_BATCH_SIZE = 64
MAX_THREADS = 256


def load(
    path: str | os.PathLike[str] = "starter",
    *,
    device: str = "auto",
    threads: int | None = None,
    batch_size: int | None = None,
    decoder: DecoderOptions | None = None,
) -> Recognizer:
    """Load a run folder, a `.onnx`, `.safetensors` or `.ckpt` file, or the starter model."""
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise CrnnError(f"the number of threads must be from 1 to {MAX_THREADS}, not {threads}")
    if batch_size is not None and batch_size < 1:
        raise CrnnError(f"the batch size must be at least 1, not {batch_size}")
    file = find_model(path)
    if path == "starter" and _wants_cpu(device):
        file = STARTER.with_name(ONNX_FILE)  # In int8.
    gpu_engine = None
    if file.suffix.lower() == ".onnx":
        if device not in ("auto", "cpu"):
            raise CrnnError(f"{file} runs on the CPU; for {device}, give the .safetensors file")
        spec, graph = read_onnx(file)
        engine = onnx_engine(spec, graph, file)
    else:
        spec, weights = load_weights(file)
        gpu_engine = _gpu_engine(spec, weights, device)
        engine = gpu_engine or onnx_engine(spec, build_graph(spec, weights), file)
    return Recognizer(
        spec,
        engine,
        # The recognizer's own threads each decode their lines.
        make_decoder(spec, decoder or DecoderOptions(), threads=1),
        threads or thread_count(),
        batch_size or (GPU_BATCH_SIZE if gpu_engine else BATCH_SIZE),
    )


def load_weights(file: Path) -> tuple[ModelSpec, Weights]:
    match file.suffix.lower():
        case ".ckpt":
            from crnn.model.checkpoint import read_checkpoint

            return read_checkpoint(file)
        case ".pth" | ".pt":
            raise CrnnError(f"{file} has no spec inside; convert it with `crnn import`")
        case ".onnx":
            raise CrnnError(f"{file} is already exported; give the .safetensors file")
    return read_weights(file)


def _wants_cpu(device: str) -> bool:
    return device == "cpu" or (device == "auto" and not has_gpu())


def _gpu_engine(spec: ModelSpec, weights: Weights, device: str) -> Engine | None:
    if _wants_cpu(device):
        return None
    from crnn.engines.torch import torch_engine

    try:
        engine = torch_engine(spec, weights, "cuda" if device == "auto" else device)
    except (AssertionError, RuntimeError) as error:  # A CPU build of torch raises the first.
        cause = str(error).splitlines()[0]
        if device != "auto":
            raise CrnnError(f"cannot use the device {device!r}; try cpu ({cause})") from error
        tell(f"reading on the CPU, because torch cannot use the GPU: {cause}")
        return None
    lock = threading.Lock()

    def one_at_a_time(images: Pixels, widths: NDArray[np.int64]) -> NDArray[np.float32]:
        with lock:
            return engine(images, widths)

    return one_at_a_time
