from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

from crnn.bundled import find_model
from crnn.engines.factory import load_arrays
from crnn.engines.finder import load_finder, make_finder
from crnn.engines.finder_graph import finder_graph, quantize_finder
from crnn.engines.int8 import quantize
from crnn.engines.onnx_graph import build_graph
from crnn.engines.onnx_runtime import onnx_engine
from crnn.lines import Geometry, Line, stack
from crnn.pages.unet import checked_finder
from tests.models import TINY, random_model
from tests.pages.typeset import set_column


def assert_close_in_int8(spec, weights):
    random, shape = np.random.default_rng(0), (spec.geometry.channels, spec.geometry.height)
    lines = [random.integers(0, 256, (*shape, width), np.uint8) for width in (200, 77)]
    int8 = quantize(spec, weights, [Line(pixels, (200, 32)) for pixels in lines])
    exact, rounded = (
        np.exp(onnx_engine(spec, graph, Path("a"))(*stack(lines)))
        for graph in (build_graph(spec, weights), int8)
    )
    for index, pixels in enumerate(lines):
        frames = spec.frames(pixels.shape[-1])
        np.testing.assert_allclose(rounded[:frames, index], exact[:frames, index], atol=0.1)


@pytest.mark.parametrize("shortcut", [True, False])
@pytest.mark.parametrize("geometry", [Geometry(), Geometry(channels=3, tone="plain")])
def test_every_kind_of_network_is_close_to_float32(geometry, shortcut):
    network = msgspec.structs.replace(TINY, shortcut=shortcut)
    assert_close_in_int8(*random_model(geometry=geometry, network=network))


def test_a_channel_that_has_died_keeps_its_bias():
    spec, weights = random_model()
    weights["convs.1.conv.weight"][:3] *= 1e-12
    weights["convs.1.conv.bias"][:3] = 2
    weights["head.weight"][1] = weights["shortcut.weight"][1] = 0
    assert_close_in_int8(spec, weights)


def test_the_finder_finds_the_same_lines_in_int8(tmp_path):
    file = find_model("finder")
    spec, weights = checked_finder(*load_arrays(file), file)
    pages = [Image.new("L", (500, 520), paper) for paper in (255, 220)]
    for at, page in enumerate(pages):
        set_column(page, 20 + 15 * at, 20 + 20 * at, 400)
    (tmp_path / "a.onnx").write_bytes(quantize_finder(spec, weights, pages[:1]).SerializeToString())
    finders = make_finder(finder_graph(spec, weights), file), load_finder(tmp_path / "a.onnx")
    exact, rounded = ([line.box for line in finder(pages[1]).lines] for finder in finders)
    assert len(exact) > 5
    np.testing.assert_allclose(rounded, exact, atol=6)
