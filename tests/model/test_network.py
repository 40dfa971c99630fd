import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from crnn.alphabet import Alphabet
from crnn.engines.export import checked_graph
from crnn.engines.torch import torch_engine
from crnn.lines import Geometry, stack
from crnn.model.network import Network, RecurrentBlock
from crnn.model.presets import CONFIG_FOLDER, ModelPreset
from crnn.spec import ModelSpec, RecurrentSpec
from crnn.weights import weight_shapes
from tests.models import random_model, random_weights


def named_spec(name, **image):
    settings = (CONFIG_FOLDER / "model" / f"{name}.yaml").read_bytes()
    model = msgspec.yaml.decode(settings, type=ModelPreset)
    geometry = msgspec.structs.replace(model.image, **image)
    return ModelSpec(alphabet=Alphabet.named("alnum"), geometry=geometry, network=model.network)


@given(st.lists(st.integers(16, 120), min_size=2, max_size=4), st.sampled_from(["ink", "plain"]))
def test_a_line_scores_the_same_alone_and_in_a_padded_batch(widths, tone):
    spec, weights = random_model(geometry=Geometry(tone=tone))
    engine, random = torch_engine(spec, weights), np.random.default_rng(0)
    lines = [random.integers(0, 256, (1, 32, width), np.uint8) for width in widths]
    together = engine(*stack(lines))
    for index, line in enumerate(lines):
        alone = engine(*stack([line]))[:, 0]
        assert len(alone) == spec.frames(line.shape[-1])
        np.testing.assert_allclose(together[: len(alone), index], alone, atol=1e-4)


def test_padded_recurrence_equals_packed_sequences():
    torch.manual_seed(0)
    block, x, frames = RecurrentBlock(5, RecurrentSpec(7)), torch.randn(9, 3, 5), [9, 1, 4]
    packed = nn.utils.rnn.pack_padded_sequence(x, frames, enforce_sorted=False)
    expected, _ = nn.utils.rnn.pad_packed_sequence(block.lstm(packed)[0])
    actual = block(x, torch.tensor(frames))
    for line, count in enumerate(frames):
        torch.testing.assert_close(actual[:count, line], expected[:count, line])


@pytest.mark.parametrize("name", ["small", "base", "paper", "crnn_pytorch"])
def test_each_named_model_has_the_stated_weights_and_exports(name, tmp_path):
    spec = named_spec(name)
    weights = random_weights(spec)
    assert {name: value.shape for name, value in weights.items()} == weight_shapes(spec)
    checked_graph(spec, weights, torch_engine(spec, weights), tmp_path)


@pytest.mark.parametrize("height", [32, 36, 48, 64])
def test_the_small_model_takes_other_heights_and_colour(height):
    spec = named_spec("small", height=height, channels=3)
    scores = Network(spec)(torch.zeros(2, 3, height, 77))
    assert scores.shape == (spec.frames(77), 2, 37)


def test_the_paper_network_has_the_published_size():
    parameters = sum(value.numel() for value in Network(named_spec("paper")).parameters())
    assert round(parameters / 1e6, 1) == 8.3


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Network(random_model()[0], dropout=0.25)._drop(torch.ones(301, 7, 53), None)
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
