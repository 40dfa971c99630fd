"""A model as ONNX, once it has been shown to compute what the network does."""

from pathlib import Path

import numpy as np
import onnx

from crnn.engines.batching import Engine
from crnn.engines.onnx_graph import build_graph
from crnn.engines.onnx_runtime import onnx_engine
from crnn.errors import CrnnError
from crnn.lines import stack
from crnn.spec import ModelSpec
from crnn.weights import Weights

EXTRA_WIDTHS = ((0,), (45, 202, 7))
"""Trial batches, as columns beyond the narrowest line: one alone, and ragged ones together."""


def checked_graph(
    spec: ModelSpec, weights: Weights, reference: Engine, path: Path
) -> onnx.ModelProto:
    """The float32 graph. Raises CrnnError if it and `reference` disagree."""
    model = build_graph(spec, weights)
    engine = onnx_engine(spec, model, path)
    random = np.random.default_rng(0)
    geometry = spec.geometry
    narrowest = geometry.scaled_width((1, 1000))
    for extras in EXTRA_WIDTHS:
        shapes = [(geometry.channels, geometry.height, narrowest + extra) for extra in extras]
        images, widths = stack([random.integers(0, 256, shape, np.uint8) for shape in shapes])
        actual, expected = engine(images, widths), reference(images, widths)
        for index, frames in enumerate(spec.frames(widths)):
            ours, theirs = actual[:frames, index], expected[:frames, index]
            if not np.allclose(ours, theirs, rtol=1e-3, atol=5e-3):
                raise CrnnError(
                    f"{path} was not written: at width {widths[index]} its log-probabilities "
                    f"differ from the network's by {np.abs(ours - theirs).max():.3g}"
                )
    return model
