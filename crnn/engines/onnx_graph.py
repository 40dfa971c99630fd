"""A model's ONNX graph, built straight from its spec and weights.

torch's exporter takes seconds, cannot keep an LSTM's length free, and would make reading a
`.safetensors` file import torch. Every export is compared with the torch network.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from crnn.spec import ConvSpec, ModelSpec, RecurrentSpec, StoredSpec, Window
from crnn.weights import NORM_EPSILON, Weights

OPSET = 17
IR_VERSION = 8

Array = NDArray[np.float32]


def build_graph(spec: ModelSpec, weights: Weights) -> onnx.ModelProto:
    graph = Graph(weights)
    features, frames = graph.features(spec, "images", "widths")
    return graph.recognizer(spec, graph.scores(spec, features, frames), frames)


class Graph:
    """Collects nodes. A value is known by its name.

    Where `widths` is empty, the batch is one line without padding, and nothing is masked.
    """

    def __init__(self, weights: Weights, prefix: str = "") -> None:
        self.weights = weights
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.activations: list[str] = []
        """The values whose ranges an int8 graph needs, in the order in which it asks."""

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Inputs that are not names become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{self.prefix}{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output or name], name, **attributes))
        return output or name

    def _constant(self, value: Any) -> str:
        name = f"{self.prefix}constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def model(
        self,
        spec: StoredSpec,
        inputs: list[onnx.ValueInfoProto],
        outputs: list[onnx.ValueInfoProto],
        *domains: str,
    ) -> onnx.ModelProto:
        model = helper.make_model(
            helper.make_graph(self.nodes, "crnn", inputs, outputs, self.constants),
            opset_imports=[
                helper.make_opsetid("", OPSET),
                *(helper.make_opsetid(domain, 1) for domain in domains),
            ],
            ir_version=IR_VERSION,
            producer_name="crnn",
        )
        helper.set_model_props(model, spec.to_metadata())
        return model

    def recognizer(
        self, spec: ModelSpec, scores: str, frames: str, *domains: str
    ) -> onnx.ModelProto:
        self.add("LogSoftmax", scores, output="log_probs", axis=-1)
        self.add("Identity", frames, output="frames")
        value, geometry = helper.make_tensor_value_info, spec.geometry
        inputs = [
            value("images", TensorProto.UINT8, ["N", geometry.channels, geometry.height, "W"]),
            value("widths", TensorProto.INT64, ["N"]),
        ]
        outputs = [
            value("log_probs", TensorProto.FLOAT, ["T", "N", spec.alphabet.classes]),
            value("frames", TensorProto.INT64, ["N"]),
        ]
        return self.model(spec, inputs, outputs, *domains)

    def features(self, spec: ModelSpec, images: str, widths: str) -> tuple[str, str]:
        """What the convolutions see, [T, N, features], and the frames of each line."""
        x = self.add("Cast", images, to=TensorProto.FLOAT)
        is_plain = spec.geometry.tone == "plain"
        x = self.centred(x) if is_plain else self.add("Mul", x, np.float32(1 / 255))
        for index, conv in enumerate(spec.network.convs):
            x, widths = self.conv(x, widths, conv, f"convs.{index}")
        rows = spec.network.rows(spec.geometry.height)
        return self.frames_first(x, rows * spec.network.convs[-1].channels), widths

    def scores(self, spec: ModelSpec, features: str, frames: str) -> str:
        x, lengths = features, frames and self.add("Cast", frames, to=TensorProto.INT32)
        for index, layer in enumerate(spec.network.recurrent):
            x = self.recurrent(x, lengths, layer, f"recurrent.{index}")
        return self.linear({"head": x} | ({"shortcut": features} if spec.network.shortcut else {}))

    def centred(self, x: str) -> str:
        return self.add("Sub", self.add("Div", x, np.float32(127.5)), np.float32(1))

    def masked(self, x: str, widths: str) -> str:
        columns = self.add("Range", 0, self.add("Gather", self.add("Shape", x), 3), 1)
        inside = self.add("Less", columns, self.add("Reshape", widths, [-1, 1, 1, 1]))
        return self.add("Mul", x, self.add("Cast", inside, to=TensorProto.FLOAT))

    def slide(
        self, operation: Callable[..., str], window: Window, widths: str, x: str, *weights: Array
    ) -> tuple[str, str]:
        y = operation(
            self.masked(x, widths) if widths and window.padding[1] else x,
            *weights,
            kernel_shape=window.kernel,
            strides=window.stride,
            pads=window.padding * 2,
        )
        if not widths:
            return y, ""
        padded = self.add("Add", widths, window.overhang(axis=1))
        return y, self.add("Div", padded, window.stride[1])

    def activation(self, x: str) -> str:
        self.activations.append(x)
        return x

    def rectified(self, x: str, kernel: Array, bias: Array, **sizes: Any) -> str:
        """A convolution and its ReLU."""
        return self.activation(self.add("Relu", self.add("Conv", x, kernel, bias, **sizes)))

    def bounded(self, x: str, kernel: Array, bias: Array, reach: Array) -> str:
        """A convolution without ReLU. What lies beyond a channel's `reach` may be clipped."""
        return self.add("Conv", x, kernel, bias)

    def sum(self, one: str, other: str) -> str:
        """Of two rectified values."""
        return self.activation(self.add("Add", one, other))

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
        y, widths = self.slide(self.rectified, spec, widths, x, *self.folded(name))
        if spec.residual:
            y = self.sum(x, y)
        pool = partial(self.add, "MaxPool")
        return self.slide(pool, spec.pool, widths, y) if spec.pool else (y, widths)

    def frames_first(self, x: str, features: int) -> str:
        """onnxruntime transposes a matrix many times faster than it permutes four axes."""
        matrix = self.add("Flatten", self.add("Transpose", x, perm=[0, 2, 1, 3]), axis=3)
        return self.add("Reshape", self.add("Transpose", matrix, perm=[1, 0]), [0, -1, features])

    def recurrent(self, x: str, lengths: str, spec: RecurrentSpec, name: str) -> str:
        def gates(part: str) -> Array:
            sides = [self.weights[f"{name}.lstm.{part}_{side}"] for side in ("l0", "l0_reverse")]
            i, f, c, o = np.split(np.stack(sides), 4, axis=1)
            return np.concatenate([i, o, f, c], axis=1)

        biases = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)
        y = self.lstm(x, gates("weight_ih"), gates("weight_hh"), biases, lengths)
        y = self.add("Reshape", self.add("Transpose", y, perm=[0, 2, 1, 3]), [0, 0, -1])
        if spec.projection:
            y = self.linear({f"{name}.projection": y})
        return self.add("Add", x, y) if spec.residual else y

    def lstm(self, x: str, inward: Array, onward: Array, biases: Array, lengths: str) -> str:
        inputs = self.activation(x), inward, onward, biases, lengths
        return self.add("LSTM", *inputs, direction="bidirectional", hidden_size=onward.shape[-1])

    def linear(self, inputs: dict[str, str]) -> str:
        """The sum of the named layers, as one product: a large alphabet's scores are megabytes."""
        matrices, bias = self.layers(inputs)
        x = self.add("Concat", *map(self.activation, inputs.values()), axis=-1)
        return self.add("Add", self.add("MatMul", x, np.concatenate(matrices)), bias)

    def layers(self, names: Iterable[str]) -> tuple[list[Array], Array]:
        """Each one's matrix, [inputs, outputs]. Only the first has a bias."""
        first, *_ = names = list(names)
        return [self.weights[f"{name}.weight"].T for name in names], self.weights[f"{first}.bias"]
