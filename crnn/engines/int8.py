"""Quantises a model: convolutions with calibrated ranges, LSTMs with ranges found as they run.

A range found at run time spans the whole batch, so a line would depend on its neighbours. The
int8 graph therefore takes a batch apart and runs each line by itself, without its padding.
"""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import onnx.compose
import onnx.parser
import onnx.utils
from onnx import helper
from onnxruntime import quantization

from crnn.engines.batching import WINDOW
from crnn.errors import CrnnError
from crnn.lines import Line, stack
from crnn.spec import ModelSpec

CALIBRATION_LINES = 64

# One step of a Scan over the batch. The network goes between `line_images` and `line_log_probs`.
_STEP = """
step (uint8[?,?,?] image, int64 width) => (float[?,?] padded, int64 frame_count) {
    zero = Constant <value_ints = [0]> ()
    one = Constant <value_ints = [1]> ()
    two = Constant <value_ints = [2]> ()
    line_widths = Unsqueeze (width, zero)
    cropped = Slice (image, zero, line_widths, two)
    line_images = Unsqueeze (cropped, zero)

    unpadded = Squeeze (line_log_probs, one)
    missing = Sub (padded_frames, line_frames)
    pads = Concat <axis = 0> (zero, zero, missing, zero)
    padded = Pad (unpadded, pads)
    frame_count = Squeeze (line_frames, zero)
}
"""


def quantize(model: onnx.ModelProto, spec: ModelSpec, lines: Sequence[Line]) -> onnx.ModelProto:
    """An int8 graph with the float32 one's inputs, outputs and spec, calibrated on `lines`."""
    if not lines:
        raise CrnnError("no image to calibrate on could be read; see `crnn data check`")
    # Seven-bit weights: without VNNI, x86 saturates on full-range products and misreads.
    weights = {
        "weight_type": quantization.QuantType.QInt8,
        "per_channel": True,
        "reduce_range": True,
    }
    with _unlogged(), tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(_without_masks(model), path)
        quantization.quantize_static(
            path,
            path,
            _Feeds(lines),
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu", "MaxPool"],
            activation_type=quantization.QuantType.QUInt8,
            **weights,
        )
        quantization.quantize_dynamic(
            path, path, op_types_to_quantize=["LSTM", "MatMul"], **weights
        )
        return _line_by_line(onnx.load(path), model, spec)


@contextmanager
def _unlogged() -> Iterator[None]:
    """The quantiser's advice is for other graphs, and would set up the root logger on its way."""
    root, silence = logging.getLogger(), logging.NullHandler()

    def reject(record: logging.LogRecord) -> bool:
        return "onnxruntime" not in record.pathname

    root.addHandler(silence)
    root.addFilter(reject)
    try:
        yield
    finally:
        root.removeFilter(reject)
        root.removeHandler(silence)


class _Feeds:
    """The calibration data, as onnxruntime asks for it."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._batches = (stack([line.pixels[..., :WINDOW]]) for line in lines)

    def get_next(self) -> dict[str, Any] | None:
        batch = next(self._batches, None)
        return batch and {"images": batch[0], "widths": batch[1]}


def _without_masks(model: onnx.ModelProto) -> onnx.ModelProto:
    """A lone line has no padding to hide, and each mask would cost a round trip to float32."""
    model = onnx.shape_inference.infer_shapes(model)
    makers = {node.output[0]: node for node in model.graph.node}
    masks = {
        name
        for name, node in makers.items()
        if node.op_type == "Cast" and getattr(makers.get(node.input[0]), "op_type", "") == "Less"
    }
    unmasked: dict[str, str] = {}
    for node in model.graph.node:
        node.input[:] = [unmasked.get(name, name) for name in node.input]
        if node.op_type == "Mul" and node.input[1] in masks:
            unmasked[node.output[0]] = node.input[0]
    return onnx.utils.Extractor(model).extract_model(["images", "widths"], ["log_probs", "frames"])


def _line_by_line(
    network: onnx.ModelProto, original: onnx.ModelProto, spec: ModelSpec
) -> onnx.ModelProto:
    body = onnx.compose.add_prefix_graph(network.graph, "line_")
    step = onnx.parser.parse_graph(_STEP)
    middle = [node.output[0] for node in step.node].index("line_images") + 1
    nodes = [*step.node[:middle], *body.node, *step.node[middle:]]
    step = helper.make_graph(nodes, "step", step.input, step.output, body.initializer)
    scan = helper.make_node(
        "Scan",
        ["images", "widths"],
        ["log_probs", "frames"],
        body=step,
        num_scan_inputs=2,
        scan_output_axes=[1, 0],
    )
    model = helper.make_model(
        helper.make_graph(
            [*_padded_frames(spec), scan], "crnn", original.graph.input, original.graph.output
        ),
        opset_imports=network.opset_import,
        ir_version=original.ir_version,
        producer_name=original.producer_name,
    )
    helper.set_model_props(model, spec.to_metadata())
    return model


def _padded_frames(spec: ModelSpec) -> list[onnx.NodeProto]:
    """Each window floors a division, and nested floors come to one."""
    stride = spec.network.stride
    first = next(width for width in range(-WINDOW, WINDOW) if spec.frames(width) >= 1)
    return [
        helper.make_node("Shape", ["images"], ["columns"], start=3),
        helper.make_node("Constant", [], ["overhang"], value_int=stride - first),
        helper.make_node("Constant", [], ["stride"], value_int=stride),
        helper.make_node("Add", ["columns", "overhang"], ["reach"]),
        helper.make_node("Div", ["reach", "stride"], ["padded_frames"]),
    ]
