"""Graphs in int8. LSTMs find their ranges as they run, and all else is calibrated.

A range found at run time spans the whole batch, so a line would depend on its neighbours. A
recognizer's graph therefore takes a batch apart and runs each line by itself, without its padding.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from crnn.engines.batching import WINDOW
from crnn.engines.onnx_graph import Array, Graph
from crnn.engines.onnx_runtime import Session
from crnn.engines.onnx_safety import DOMAIN
from crnn.errors import CrnnError
from crnn.lines import Line, Pixels
from crnn.spec import ModelSpec, StoredSpec
from crnn.weights import INT8_FILE, Weights

CALIBRATION_LINES = 64
LARGEST_WEIGHT = 63
"""Seven bits: without VNNI, x86 saturates on full-range products and misreads."""
LEAST_RANGE = 1e-6

_KEEP_CODES = ("MaxPool", "Resize", "Transpose", "Flatten", "Reshape")
_ZERO, _MIDDLE = np.uint8(0), np.uint8(128)


def quantize(spec: ModelSpec, weights: Weights, lines: Sequence[Line]) -> onnx.ModelProto:
    """An int8 graph with the float32 one's inputs, outputs and spec, calibrated on `lines`."""
    if not lines:
        raise CrnnError("no image to calibrate on could be read; see `crnn data check`")
    ranges = calibrated(
        spec,
        weights,
        lambda graph, x: graph.linear(graph.features(spec, x, "")[0]),
        (line.pixels[None, ..., :WINDOW] for line in lines),
    )
    whole, step = Int8Graph(weights, []), Int8Graph(weights, ranges, "line_")
    most_frames = _frames(whole, spec, whole.add("Shape", "images", start=3))

    cropped = step.add("Slice", "image", [0], step.add("Unsqueeze", "width", [0]), [2])
    features, _ = step.features(spec, step.add("Unsqueeze", cropped, [0]), "")
    codes, matrix, bias = step.joined(features)
    missing = step.add("Sub", most_frames, step.add("Shape", codes, end=1))
    pads = step.add("Concat", [0, 0], missing, [0], axis=0)
    step.add("Pad", step.add("Squeeze", codes, [1]), pads, output="padded")

    value = helper.make_tensor_value_info
    inputs = [value("image", TensorProto.UINT8, [None] * 3), value("width", TensorProto.INT64, [])]
    outputs = [value("padded", TensorProto.UINT8, [None, len(matrix)])]
    body = helper.make_graph(step.nodes, "step", inputs, outputs, step.constants)
    codes = whole.add(
        "Scan", "images", "widths", body=body, num_scan_inputs=2, scan_output_axes=[1]
    )
    # The head has fixed ranges, so it can take the whole batch, and its scores are not copied.
    scores = whole.product(codes, matrix, bias)
    return whole.recognizer(spec, scores, _frames(whole, spec, "widths"), DOMAIN)


def calibrated(
    spec: StoredSpec,
    weights: Weights,
    build: Callable[[Graph, str], object],
    inputs: Iterable[Pixels],
) -> list[float]:
    """How far from zero each activation gets, in the network that `build` puts on an input."""
    graph = Graph(weights)
    build(graph, "pixels")
    peaks = [graph.add("ReduceMax", graph.add("Abs", x), keepdims=0) for x in graph.activations]
    value = helper.make_tensor_value_info
    model = graph.model(
        spec,
        [value("pixels", TensorProto.UINT8, None)],
        [value(name, TensorProto.FLOAT, []) for name in peaks],
    )
    session = Session(model.SerializeToString(), Path(INT8_FILE))
    found = [session(peaks, {"pixels": pixels}) for pixels in inputs]
    return list(map(float, np.max(found, axis=0, initial=LEAST_RANGE)))


def _frames(graph: Graph, spec: ModelSpec, widths: str) -> str:
    """Each window floors a division, and nested floors come to one."""
    stride = spec.network.stride
    first = next(width for width in range(-WINDOW, WINDOW) if spec.frames(width) >= 1)
    return graph.add("Div", graph.add("Add", widths, stride - first), stride)


def _rounded(weights: Array, axis: int | tuple[int, ...]) -> tuple[NDArray[np.int8], Array]:
    """Codes, and a scale for each output. `axis` is where the inputs are."""
    scales = np.maximum(np.abs(weights).max(axis, keepdims=True), LEAST_RANGE) / LARGEST_WEIGHT
    return np.round(weights / scales).astype(np.int8), scales.squeeze(axis).astype(np.float32)


class Int8Graph(Graph):
    """Rectified values are codes from 0 to 255, until an operator needs them as numbers."""

    def __init__(self, weights: Weights, ranges: Iterable[float], prefix: str = "") -> None:
        super().__init__(weights, prefix)
        self._ranges = iter(ranges)
        self._scales: dict[str, np.float32] = {}

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        if operator not in _KEEP_CODES:
            return super().add(operator, *map(self._real, inputs), output=output, **attributes)
        y = super().add(operator, *inputs, output=output, **attributes)
        if inputs[0] in self._scales:
            self._scales[y] = self._scales[inputs[0]]
        return y

    def activation(self, x: str) -> str:
        scale = self._next_scale()
        codes = self.add("QuantizeLinear", x, scale, _ZERO)
        self._scales[codes] = scale
        return codes

    def rectified(self, x: str, kernel: Array, bias: Array, **sizes: Any) -> str:
        if x not in self._scales:  # On an image's few channels, float32 is twice as fast.
            return super().rectified(x, kernel, bias, **sizes)
        scale = self._next_scale()
        codes = self._convolved(x, kernel, bias, scale, _ZERO, **sizes)
        self._scales[codes] = scale
        return codes

    def bounded(self, x: str, kernel: Array, bias: Array, reach: Array) -> str:
        scales = reach / 127
        scaled = kernel / scales[:, None, None, None], bias / scales
        codes = self._convolved(x, *scaled, np.float32(1), _MIDDLE)
        return self.add("DequantizeLinear", codes, scales, np.full(len(scales), _MIDDLE))

    def lstm(
        self, x: str, inward: Array, onward: Array, biases: Array, lengths: str, **sizes: Any
    ) -> str:
        (first, first_scales), (second, second_scales) = (
            _rounded(matrix.transpose(0, 2, 1), axis=1) for matrix in (inward, onward)
        )
        zeros = np.zeros(first_scales.shape, np.int8)
        inputs = x, first, second, biases, lengths, "", "", ""
        ranges = first_scales, zeros, second_scales, zeros
        return self.add("DynamicQuantizeLSTM", *inputs, *ranges, domain=DOMAIN, **sizes)

    def joined(self, inputs: dict[str, str]) -> tuple[str, Array, Array]:
        """Codes side by side. Their scales and zero points go into the matrix and the bias."""
        matrices, bias = self.layers(inputs)
        finest = [self._scales.get(x, 2 * self._next_scale()) for x in inputs.values()]
        sizes = [np.abs(m).max(axis=0).mean() * at for m, at in zip(matrices, finest, strict=True)]
        parts, rows = [], []
        for x, matrix, scale, size in zip(inputs.values(), matrices, finest, sizes, strict=True):
            if x not in self._scales:
                # The weights share a scale, so small ones get few bits. The input lends them some.
                scale *= np.float32(np.clip(np.sqrt(max(sizes) / max(size, LEAST_RANGE)), 1, 4))
                x = self.add("QuantizeLinear", x, scale, _MIDDLE)
            parts.append(x)
            rows.append(matrix * scale)
        codes, scales = _rounded(np.concatenate(rows), axis=0)
        matrix = codes * scales
        zeros = [0 if x in self._scales else _MIDDLE for x in inputs.values()]
        offset = np.repeat(np.float32(zeros), list(map(len, rows))) @ matrix
        return super().add("Concat", *parts, axis=-1), matrix, bias - offset

    def product(self, x: str, matrix: Array, bias: Array) -> str:
        codes, scales = _rounded(matrix, axis=0)
        inputs = x, codes, np.float32(1), scales, "", "", bias
        return self.add("MatMulIntegerToFloat", *inputs, domain=DOMAIN)

    def _convolved(
        self, x: str, kernel: Array, bias: Array, scale: np.float32, zero: np.uint8, **sizes: Any
    ) -> str:
        # A channel that has died keeps a scale in which its bias still fits 32 bits.
        least = np.abs(bias) / self._scales[x] / 2**30
        codes, scales = _rounded(kernel, axis=(1, 2, 3))
        codes[scales < least] = 0
        scales = np.maximum(scales, least)
        offsets = np.round(bias / (scales * self._scales[x])).astype(np.int32)
        weights = codes, scales, np.zeros(len(scales), np.int8)
        return super().add(
            "QLinearConv", x, self._scales[x], _ZERO, *weights, scale, zero, offsets, **sizes
        )

    def _next_scale(self) -> np.float32:
        return np.float32(next(self._ranges) / 255)

    def _real(self, x: Any) -> Any:
        if not (isinstance(x, str) and x in self._scales):
            return x
        return super().add("DequantizeLinear", x, self._scales[x], _ZERO)
