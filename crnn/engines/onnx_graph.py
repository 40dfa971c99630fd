"""A model's ONNX graph, built straight from its spec and weights.

torch's exporter takes seconds, cannot keep an LSTM's length free, and would make reading a
`.safetensors` file import torch. Every export is compared with the torch network.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from crnn.spec import ConvSpec, ModelSpec, RecurrentSpec, StoredSpec, Window
from crnn.weights import NORM_EPSILON, Weights

OPSET = 17
IR_VERSION = 8


def build_graph(spec: ModelSpec, weights: Weights) -> onnx.ModelProto:
    graph = Graph(weights)
    x = graph.add("Cast", "images", to=TensorProto.FLOAT)
    x = graph.centred(x) if spec.geometry.tone == "plain" else graph.add("Div", x, np.float32(255))
    widths = "widths"
    for index, conv in enumerate(spec.network.convs):
        x, widths = graph.conv(x, widths, conv, f"convs.{index}")
    rows = spec.network.rows(spec.geometry.height)
    features = x = graph.frames_first(x, rows * spec.network.convs[-1].channels)
    lengths = graph.add("Cast", widths, to=TensorProto.INT32)
    for index, layer in enumerate(spec.network.recurrent):
        x = graph.recurrent(x, lengths, layer, f"recurrent.{index}")
    scores = graph.linear(x, "head")
    if spec.network.shortcut:
        scores = graph.add("Add", scores, graph.linear(features, "shortcut"))
    graph.add("LogSoftmax", scores, output="log_probs", axis=-1)
    graph.add("Identity", widths, output="frames")

    value, geometry = helper.make_tensor_value_info, spec.geometry
    inputs = [
        value("images", TensorProto.UINT8, ["N", geometry.channels, geometry.height, "W"]),
        value("widths", TensorProto.INT64, ["N"]),
    ]
    outputs = [
        value("log_probs", TensorProto.FLOAT, ["T", "N", spec.alphabet.classes]),
        value("frames", TensorProto.INT64, ["N"]),
    ]
    return graph.model(spec, inputs, outputs)


class Graph:
    """Collects nodes. A value is known by its name."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Inputs that are not names become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output or name], name, **attributes))
        return output or name

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def model(
        self,
        spec: StoredSpec,
        inputs: list[onnx.ValueInfoProto],
        outputs: list[onnx.ValueInfoProto],
    ) -> onnx.ModelProto:
        model = helper.make_model(
            helper.make_graph(self.nodes, "crnn", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="crnn",
        )
        helper.set_model_props(model, spec.to_metadata())
        return model

    def centred(self, x: str) -> str:
        return self.add("Sub", self.add("Div", x, np.float32(127.5)), np.float32(1))

    def masked(self, x: str, widths: str) -> str:
        columns = self.add("Range", 0, self.add("Gather", self.add("Shape", x), 3), 1)
        inside = self.add("Less", columns, self.add("Reshape", widths, [-1, 1, 1, 1]))
        return self.add("Mul", x, self.add("Cast", inside, to=TensorProto.FLOAT))

    def slide(
        self, operator: str, window: Window, widths: str, x: str, *weights: Any
    ) -> tuple[str, str]:
        y = self.add(
            operator,
            self.masked(x, widths) if window.padding[1] else x,
            *weights,
            kernel_shape=window.kernel,
            strides=window.stride,
            pads=window.padding * 2,
        )
        padded = self.add("Add", widths, window.overhang(axis=1))
        return y, self.add("Div", padded, window.stride[1])

    def folded(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """A convolution's kernel and bias, with its batch norm in them if it has one."""
        kernel = self.weights[f"{name}.conv.weight"]
        if (bias := self.weights.get(f"{name}.conv.bias")) is not None:
            return kernel, bias
        gain, shift, mean, variance = (
            self.weights[f"{name}.norm.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + NORM_EPSILON)
        return kernel * scale[:, None, None, None], shift - mean * scale

    def conv(self, x: str, widths: str, spec: ConvSpec, name: str) -> tuple[str, str]:
        y, widths = self.slide("Conv", spec, widths, x, *self.folded(name))
        y = self.add("Relu", y)
        if spec.residual:
            y = self.add("Add", x, y)
        return self.slide("MaxPool", spec.pool, widths, y) if spec.pool else (y, widths)

    def frames_first(self, x: str, features: int) -> str:
        """onnxruntime transposes a matrix many times faster than it permutes four axes."""
        matrix = self.add("Flatten", self.add("Transpose", x, perm=[0, 2, 1, 3]), axis=3)
        return self.add("Reshape", self.add("Transpose", matrix, perm=[1, 0]), [0, -1, features])

    def recurrent(self, x: str, lengths: str, spec: RecurrentSpec, name: str) -> str:
        def gates(part: str) -> NDArray[np.float32]:
            sides = [self.weights[f"{name}.lstm.{part}_{side}"] for side in ("l0", "l0_reverse")]
            i, f, c, o = np.split(np.stack(sides), 4, axis=1)
            return np.concatenate([i, o, f, c], axis=1)

        biases = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)
        inputs = x, gates("weight_ih"), gates("weight_hh"), biases, lengths
        y = self.add("LSTM", *inputs, direction="bidirectional", hidden_size=spec.hidden)
        y = self.add("Reshape", self.add("Transpose", y, perm=[0, 2, 1, 3]), [0, 0, -1])
        if spec.projection:
            y = self.linear(y, f"{name}.projection")
        return self.add("Add", x, y) if spec.residual else y

    def linear(self, x: str, name: str) -> str:
        y = self.add("MatMul", x, self.weights[f"{name}.weight"].T)
        bias = self.weights.get(f"{name}.bias")
        return y if bias is None else self.add("Add", y, bias)
