"""Graphs in int8, with calibrated ranges, so that a line reads the same in any batch."""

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

SATURATED = 30
"""A bias that holds a gate fully open."""

_KEEP_CODES = ("MaxPool", "Resize", "Transpose", "Flatten", "Reshape", "Squeeze", "Pad")
_ZERO, _MIDDLE = np.uint8(0), np.uint8(128)


def quantize(spec: ModelSpec, weights: Weights, lines: Sequence[Line]) -> onnx.ModelProto:
    """An int8 graph with the float32 one's inputs, outputs and spec, calibrated on `lines`."""
    if not lines:
        raise CrnnError("no image to calibrate on could be read; see `crnn data check`")
    ranges = calibrated(
        spec,
        weights,
        lambda graph, x: graph.scores(spec, *graph.features(spec, x, "")),
        (line.pixels[None, ..., :WINDOW] for line in lines),
    )
    graph = Int8Graph(weights, ranges)
    features, frames = graph.line_by_line(spec), _frames(graph, spec, "widths")
    return graph.recognizer(spec, graph.scores(spec, features, frames), frames, DOMAIN)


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
        kernel, bias = kernel.copy(), bias.copy()
        kernel /= scales[:, None, None, None]
        bias /= scales
        codes = self._convolved(x, kernel, bias, np.float32(1), _MIDDLE)
        return self.add("DequantizeLinear", codes, scales, np.full(len(scales), _MIDDLE))

    def line_by_line(self, spec: ModelSpec) -> str:
        """The features of each line by itself, which needs no masks and stays in the cache."""
        most_frames = _frames(self, spec, self.add("Shape", "images", start=3))
        step = Int8Graph(self.weights, self._ranges, "line_")
        cropped = step.add("Slice", "image", [0], step.add("Unsqueeze", "width", [0]), [2])
        codes, _ = step.features(spec, step.add("Unsqueeze", cropped, [0]), "")
        codes = step.add("Squeeze", codes, [1])
        missing = step.add("Sub", most_frames, Graph.add(step, "Shape", codes, end=1))
        step.add("Pad", codes, step.add("Concat", [0, 0], missing, [0], axis=0), output="padded")

        value, uint8 = helper.make_tensor_value_info, TensorProto.UINT8
        inputs = [value("image", uint8, [None] * 3), value("width", TensorProto.INT64, [])]
        outputs = [value("padded", uint8, [None, None])]
        body = helper.make_graph(step.nodes, "step", inputs, outputs, step.constants)
        y = self.add("Scan", "images", "widths", body=body, num_scan_inputs=2, scan_output_axes=[1])
        self._scales[y] = step._scales[codes]
        return y

    def lstm(self, x: str, inward: Array, onward: Array, biases: Array, lengths: str) -> str:
        """onnxruntime takes an LSTM's ranges from the whole batch as it runs, so we pin them.

        The input gains features that lie at the ends of its range. The state gains two units
        that rise and fall as fast as any can. No other unit listens to these.
        """
        peak, one_more = np.float32(next(self._ranges)), [0, 0, 0, 0, 0, 1]
        if x in self._scales:
            x, added = self.add("Pad", x, one_more, np.uint8(255)), 1
        else:
            x = self.add("Pad", self.add("Clip", x, -peak, peak), one_more, peak)
            x, added = self.add("Pad", x, one_more, -peak), 2
        hidden = onward.shape[-1]

        def widened(matrix: Array, inputs: int) -> tuple[NDArray[np.int8], Array]:
            gates = np.pad(matrix.reshape(2, 4, hidden, -1), [(0, 0), (0, 0), (0, 2), (0, inputs)])
            return _rounded(gates.reshape(2, 4 * (hidden + 2), -1).transpose(0, 2, 1), axis=1)

        (first, first_scales), (second, second_scales) = widened(inward, added), widened(onward, 2)
        biases = np.pad(biases.reshape(2, 8, hidden), [(0, 0), (0, 0), (0, 2)])
        biases[:, :4, hidden:], biases[:, 3, -1] = SATURATED, -SATURATED
        zeros = np.zeros(first_scales.shape, np.int8)
        y = self.add(
            "DynamicQuantizeLSTM",
            *(x, first, second, biases.reshape(2, -1), lengths, "", "", ""),
            *(first_scales, zeros, second_scales, zeros),
            domain=DOMAIN,
            direction="bidirectional",
            hidden_size=hidden + 2,
        )
        return self.add("Slice", y, [0], [hidden], [3])

    def linear(self, inputs: dict[str, str]) -> str:
        """Takes codes side by side. Their scales and zero points go into the matrix and bias."""
        matrices, bias = self.layers(inputs)
        finest = [self._scales.get(x, 2 * self._next_scale()) for x in inputs.values()]
        sizes = [np.abs(m).max(axis=0).mean() * at for m, at in zip(matrices, finest, strict=True)]
        parts, rows, largest = [], [], np.max(sizes)
        for x, matrix, scale, size in zip(inputs.values(), matrices, finest, sizes, strict=True):
            if x not in self._scales:
                # The weights share a scale, so small ones get few bits. The input lends them some.
                scale *= np.float32(np.sqrt(largest / np.maximum(size, LEAST_RANGE)).clip(1, 4))
                x = self.add("QuantizeLinear", x, scale, _MIDDLE)
            parts.append(x)
            rows.append(matrix * scale)
        codes, scales = _rounded(np.concatenate(rows), axis=0)
        zeros = np.array([0 if x in self._scales else _MIDDLE for x in inputs.values()], np.float32)
        bias = bias - zeros.repeat(list(map(len, rows))) @ codes * scales
        operands = (
            super().add("Concat", *parts, axis=-1),
            codes,
            np.float32(1),
            scales,
            "",
            "",
            bias,
        )
        return self.add("MatMulIntegerToFloat", *operands, domain=DOMAIN)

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
