"""The line finder's ONNX graph, and a `Finder` that runs it."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from crnn.bundled import find_model
from crnn.engines.factory import load_arrays
from crnn.engines.onnx_graph import Graph
from crnn.engines.onnx_runtime import graph_metadata, make_session, read_graph
from crnn.errors import CrnnError
from crnn.lines import Pixels
from crnn.pages.finder import Finder
from crnn.pages.maps import CELL, CHANNELS, Maps
from crnn.pages.unet import FinderSpec, checked_finder
from crnn.weights import Weights


def load_finder(name: str | os.PathLike[str] = "finder") -> Finder:
    """The bundled line finder, or one from a run folder or a model file."""
    file = find_model(name, for_cpu=True)
    if file.suffix.lower() != ".onnx":
        return make_finder(finder_graph(*checked_finder(*load_arrays(file), file)), file)
    graph = read_graph(file)
    FinderSpec.from_metadata(graph_metadata(graph), file)
    return make_finder(graph, file)


def make_finder(graph: onnx.ModelProto, path: Path) -> Finder:
    session = make_session(graph, path)

    def network(page: Pixels) -> Maps:
        (maps,) = session(["maps"], {"page": page})
        if maps.shape != (CHANNELS, page.shape[0] // CELL[0], page.shape[1] // CELL[1]):
            raise CrnnError(f"{path} is not a line finder: it gave shape {maps.shape}")
        return maps

    return Finder(network)


def finder_graph(spec: FinderSpec, weights: Weights) -> onnx.ModelProto:
    graph, layers = Graph(weights), spec.layers

    def layer(index: int, x: str) -> str:
        each = layers[index]
        sizes: dict[str, Any] = {"strides": [each.stride] * 2, "dilations": [each.dilation] * 2}
        kernel, bias = graph.folded(f"convs.{index}")
        return graph.add(
            "Relu", graph.add("Conv", x, kernel, bias, pads=[each.padding] * 4, **sizes)
        )

    def double(x: str) -> str:
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return graph.add("Resize", x, "", np.array([1, 1, 2, 2], np.float32), **nearest)

    x = graph.centred(
        graph.add("Cast", graph.add("Unsqueeze", "page", [0, 1]), to=TensorProto.FLOAT)
    )
    x = spec.features(x, layer, lambda a, b: graph.add("Add", a, b), double)
    x = graph.add("Conv", x, weights["head.weight"], weights["head.bias"])
    columns = graph.add("Shape", x, start=3)
    x = graph.add("Reshape", x, graph.add("Concat", [CHANNELS, 2, -1], columns, axis=0))
    x = graph.add("Transpose", x, perm=[0, 2, 1, 3])
    graph.add("Reshape", x, graph.add("Concat", [CHANNELS, -1], columns, axis=0), output="maps")
    page = helper.make_tensor_value_info("page", TensorProto.UINT8, ["H", "W"])
    maps = helper.make_tensor_value_info("maps", TensorProto.FLOAT, [CHANNELS, "rows", "columns"])
    return graph.model(spec, [page], [maps])
