import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn.engines.batching import COLUMNS_PER_LINE, WINDOW, run_lines
from crnn.engines.int8 import quantize
from crnn.engines.onnx_graph import build_graph
from crnn.engines.onnx_runtime import onnx_engine
from crnn.lines import MAX_LINE_WIDTH, Line, stack
from tests.models import random_model
from tests.painted import painted_model


def noise(spec, widths):
    random, height = np.random.default_rng(0), spec.geometry.height
    return [Line(random.integers(0, 256, (1, height, w), np.uint8), (w, height)) for w in widths]


@pytest.fixture(scope="module", params=["float32", "int8"])
def network(request):
    spec, weights = random_model()
    model = build_graph(spec, weights)
    if request.param == "int8":
        model = quantize(spec, weights, noise(spec, [100, 200]))
    return spec, onnx_engine(spec, model, "model.onnx")


@given(widths=st.lists(st.integers(16, 300), min_size=1, max_size=6), size=st.integers(2, 8))
def test_neighbours_and_batch_size_change_nothing(network, widths, size):
    spec, engine = network
    lines = noise(spec, widths)
    lines[0].pixels[:] //= 16  # A range shared with the others would be too coarse for this one.
    for line, together in zip(lines, run_lines(engine, spec, lines, size), strict=True):
        alone = engine(*stack([line.pixels]))[:, 0]
        np.testing.assert_allclose(together.log_probs, alone, atol=1e-5)


@pytest.mark.parametrize("width", [WINDOW, WINDOW + 1, WINDOW + 7, 2 * WINDOW + 3, MAX_LINE_WIDTH])
def test_windows_join_into_the_whole_line_in_bounded_batches(width):
    spec, weights = painted_model()
    engine = onnx_engine(spec, build_graph(spec, weights), "model.onnx")
    shapes = []

    def watched(images, widths):
        shapes.append(images.shape)
        return engine(images, widths)

    (line,) = noise(spec, [width])
    (emissions,) = run_lines(watched, spec, [line], batch_size=16)
    np.testing.assert_allclose(emissions.log_probs, engine(*stack([line.pixels]))[:, 0], atol=1e-4)
    assert max(shape[3] for shape in shapes) <= WINDOW
    assert max(shape[0] * shape[3] for shape in shapes) <= 16 * COLUMNS_PER_LINE


def test_windows_give_a_recurrent_network_its_context():
    spec, weights = random_model()
    engine = onnx_engine(spec, build_graph(spec, weights), "model.onnx")
    (line,) = noise(spec, [2 * WINDOW + 123])
    (emissions,) = run_lines(engine, spec, [line])
    np.testing.assert_allclose(emissions.log_probs, engine(*stack([line.pixels]))[:, 0], atol=1e-3)
