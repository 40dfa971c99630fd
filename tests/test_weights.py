import json

import numpy as np
import pytest
import safetensors.numpy
import torch

from crnn.bundled import find_model
from crnn.errors import CrnnError
from crnn.model.checkpoint import read_checkpoint
from crnn.weights import read_weights, write_weights
from tests.models import random_model


@pytest.fixture
def stored(tmp_path):
    """Writes a model whose spec and arrays the test has changed."""

    def write(change):
        spec, weights = random_model()
        fields = json.loads(spec.to_metadata()["crnn"])
        change(fields, weights)
        arrays = {name: np.asarray(value, order="C") for name, value in weights.items()}
        path = tmp_path / "model.safetensors"
        safetensors.numpy.save_file(arrays, path, {"crnn": json.dumps(fields)})
        return path

    return write


def test_the_file_alone_gives_back_the_spec_and_the_weights(tmp_path):
    spec, weights = random_model(alphabet='0${x}"\\ſ', direction="rtl")
    write_weights(tmp_path / "m.safetensors", spec, weights)
    read_spec, read = read_weights(tmp_path / "m.safetensors")
    assert read_spec == spec
    np.testing.assert_equal(read, weights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda spec, _: spec.update(version=99, novelty=1), "format 99.*upgrade"),
        (lambda spec, _: spec.pop("alphabet"), "damaged spec"),
        (lambda spec, _: spec["geometry"].update(height=10**9), "damaged spec"),
        (lambda spec, _: spec["geometry"].update(height=8), "leave nothing"),
        (lambda spec, _: spec["network"]["convs"][0].update(residual=True), "residual"),
        (lambda spec, _: spec["network"]["recurrent"][0].update(hidden=4096), "does not fit"),
        (lambda _, weights: weights.pop("head.bias"), "head.bias has shape None"),
        (lambda _, weights: weights["head.bias"].fill(np.nan), "not finite"),
    ],
)
def test_a_file_that_is_not_a_whole_model_is_refused(stored, change, message):
    with pytest.raises(CrnnError, match=message):
        read_weights(stored(change))


def test_a_truncated_file_is_named(stored):
    path = stored(lambda *_: None)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(CrnnError, match=r"model\.safetensors is damaged"):
        read_weights(path)


def test_a_checkpoint_cannot_run_code(tmp_path):
    marker = tmp_path / "ran"

    class Hostile:
        def __reduce__(self):
            return open, (str(marker), "w")

    torch.save({"state_dict": Hostile()}, tmp_path / "last.ckpt")
    with pytest.raises(CrnnError, match="more than tensors"):
        read_checkpoint(tmp_path / "last.ckpt")
    assert not marker.exists()


def test_a_folder_stands_for_its_best_weights(tmp_path):
    with pytest.raises(CrnnError, match=r"has no model\.safetensors"):
        find_model(tmp_path)
    for name in ("last.ckpt", "model.onnx", "model.safetensors"):
        (tmp_path / name).touch()
        assert find_model(tmp_path) == tmp_path / name
