"""The line finder's ONNX graph, in float32 or int8."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from PIL import Image

from crnn.engines.finder import make_finder
from crnn.engines.int8 import Int8Graph, calibrated
from crnn.engines.onnx_graph import Graph
from crnn.lines import Pixels
from crnn.pages.finder import Finder
from crnn.pages.maps import ABOVE, BELOW, CHANNELS, Maps
from crnn.pages.unet import FinderSpec
from crnn.weights import ONNX_FILE, Weights

CALIBRATION_PAGES = 16
LOG_ODDS_REACH, LOG_HEIGHT_REACH = 12, 4
"""What the maps need to hold, either way from zero."""


def finder_graph(spec: FinderSpec, weights: Weights) -> onnx.ModelProto:
    return _model(Graph(weights), spec)


def quantize_finder(
    spec: FinderSpec, weights: Weights, pages: Iterable[Image.Image]
) -> onnx.ModelProto:
    """Calibrated on all that the finder looks at in these pages."""
    network, looks = make_finder(finder_graph(spec, weights), Path(ONNX_FILE)).network, []

    def noting(pixels: Pixels) -> Maps:
        looks.append(pixels)
        return network(pixels)

    for page in pages:
        Finder(noting)(page)
    ranges = calibrated(spec, weights, lambda graph, x: _maps(graph, spec, x), looks)
    return _model(Int8Graph(weights, ranges), spec)


def _model(graph: Graph, spec: FinderSpec) -> onnx.ModelProto:
    graph.add("Identity", _maps(graph, spec, "page"), output="maps")
    page = helper.make_tensor_value_info("page", TensorProto.UINT8, ["H", "W"])
    maps = helper.make_tensor_value_info("maps", TensorProto.FLOAT, [CHANNELS, "rows", "columns"])
    return graph.model(spec, [page], [maps])


def _maps(graph: Graph, spec: FinderSpec, page: str) -> str:
    def layer(index: int, x: str) -> str:
        each = spec.layers[index]
        sizes: dict[str, Any] = {"strides": [each.stride] * 2, "dilations": [each.dilation] * 2}
        return graph.rectified(x, *graph.folded(f"convs.{index}"), pads=[each.padding] * 4, **sizes)

    def double(x: str) -> str:
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return graph.add("Resize", x, "", np.array([1, 1, 2, 2], np.float32), **nearest)

    x = graph.centred(graph.add("Cast", graph.add("Unsqueeze", page, [0, 1]), to=TensorProto.FLOAT))
    x = spec.features(x, layer, graph.sum, double)
    reach = np.full((CHANNELS, 2), LOG_ODDS_REACH, np.float32)
    reach[[ABOVE, BELOW]] = LOG_HEIGHT_REACH
    x = graph.bounded(x, graph.weights["head.weight"], graph.weights["head.bias"], reach.ravel())
    columns = graph.add("Shape", x, start=3)
    x = graph.add("Reshape", x, graph.add("Concat", [CHANNELS, 2, -1], columns, axis=0))
    x = graph.add("Transpose", x, perm=[0, 2, 1, 3])
    return graph.add("Reshape", x, graph.add("Concat", [CHANNELS, -1], columns, axis=0))
