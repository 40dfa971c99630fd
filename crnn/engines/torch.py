"""The torch network as an engine: NumPy in, float32 log-probabilities out."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from crnn.engines.batching import Engine
from crnn.lines import Pixels
from crnn.model.network import Network
from crnn.spec import ModelSpec
from crnn.weights import Weights

LEAST_PADDED_LINES = 8
LEAST_PADDED_WIDTH = 128


def torch_engine(spec: ModelSpec, weights: Weights, device: str = "cpu") -> Engine:
    with torch.device("meta"):  # Random weights would draw on the host program's generator.
        network = Network(spec)
    network.to_empty(device=device).eval().load_weights(weights)
    precision = _without_tf32 if torch.device(device).type == "cuda" else nullcontext

    def engine(images: Pixels, widths: NDArray[np.int64]) -> NDArray[np.float32]:
        inputs = torch.tensor(images, device=device), torch.tensor(widths, device=device)
        exact = torch.autocast(inputs[0].device.type, enabled=False)
        with torch.inference_mode(), exact, precision():
            log_probs: NDArray[np.float32] = network(*inputs).log_softmax(-1).cpu().numpy()
        return log_probs

    return engine


def gpu_engine(spec: ModelSpec, weights: Weights, device: str) -> Engine:
    """cuDNN keeps a plan for each shape on each thread for ever: so one thread, and few shapes."""
    run = torch_engine(spec, weights, device)

    def engine(images: Pixels, widths: NDArray[np.int64]) -> NDArray[np.float32]:
        lines, columns = len(images), images.shape[-1]
        more_lines = _rounded_up(lines, LEAST_PADDED_LINES) - lines
        more_columns = _rounded_up(columns, LEAST_PADDED_WIDTH) - columns
        images = np.pad(images, [(0, more_lines), (0, 0), (0, 0), (0, more_columns)])
        widths = np.pad(widths, (0, more_lines), "edge")
        return _gpu_thread().submit(run, images, widths).result()[: spec.frames(columns), :lines]

    # A card that this build of torch has no code for fails only when it is first given work.
    geometry = spec.geometry
    trial = np.zeros((1, geometry.channels, geometry.height, LEAST_PADDED_WIDTH), np.uint8)
    engine(trial, np.array([LEAST_PADDED_WIDTH]))
    return engine


def _rounded_up(size: int, least: int) -> int:
    """To a power of two."""
    return max(1 << (size - 1).bit_length(), least)


@functools.cache
def _gpu_thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "crnn-gpu")


@contextmanager
def _without_tf32() -> Iterator[None]:
    """cuDNN would round to TF32, and a GPU would then read differently from a CPU."""
    backends: Any = torch.backends
    parts = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul
    before = [part.fp32_precision for part in parts]
    try:
        for part in parts:
            part.fp32_precision = "ieee"
        yield
    finally:
        for part, precision in zip(parts, before, strict=True):
            part.fp32_precision = precision
