"""The weights file: named arrays, with the spec in its metadata. Needs no torch."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from crnn.errors import CrnnError
from crnn.files import atomic_write
from crnn.spec import Metadata, ModelSpec, StoredSpec

Weights = dict[str, NDArray[Any]]
Shapes = dict[str, tuple[int, ...]]

NORM_EPSILON = 1e-5
WEIGHTS_FILE = "model.safetensors"
ONNX_FILE = "model.onnx"
INT8_FILE = "model-int8.onnx"
CHECKPOINT_FILE = "last.ckpt"
CONFIG_FILE = "config.yaml"
SUMMARY_FILE = "summary.json"


def read_arrays(path: Path) -> tuple[Metadata, Weights]:
    """For a network of any kind. The caller checks them against the spec."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            stored = {name: file.get_tensor(name) for name in list(file.keys())}
    except (safetensors.SafetensorError, TypeError) as error:
        raise CrnnError(f"{path} is damaged or is not a safetensors file: {error}") from error
    return metadata, {
        name: value.astype(np.float32, copy=False) if value.dtype.kind == "f" else value
        for name, value in stored.items()
    }


def encode_arrays(spec: StoredSpec, weights: Weights) -> bytes:
    arrays = {name: np.asarray(value, order="C") for name, value in weights.items()}
    return safetensors.numpy.save(arrays, spec.to_metadata())


def read_weights(path: Path) -> tuple[ModelSpec, Weights]:
    return checked_model(*read_arrays(path), path)


def write_weights(path: Path, spec: ModelSpec, weights: Weights) -> None:
    check_weights(spec, weights, path)
    with atomic_write(path) as file:
        file.write(encode_arrays(spec, weights))


def checked_model(metadata: Metadata, weights: Weights, path: Path) -> tuple[ModelSpec, Weights]:
    spec = ModelSpec.from_metadata(metadata, path)
    check_weights(spec, weights, path)
    return spec, weights


def check_weights(spec: ModelSpec, weights: Weights, path: Path) -> None:
    check_shapes(weight_shapes(spec), weights, path)


def check_shapes(expected: Shapes, weights: Weights, path: Path) -> None:
    for name in sorted(expected.keys() | weights.keys()):
        found = weights[name].shape if name in weights else None
        if found != expected.get(name):
            raise CrnnError(
                f"{path} does not fit its network: {name} has shape {found}, "
                f"expected {expected.get(name)}"
            )
        if not np.isfinite(weights[name]).all():
            raise CrnnError(f"{path}: {name} has values that are not finite")


def conv_shapes(name: str, kernel: tuple[int, ...], norm: bool) -> Shapes:
    parts = ("norm.weight", "norm.bias", "norm.running_mean", "norm.running_var")
    shapes = {f"{name}.{part}": kernel[:1] for part in (parts if norm else ["conv.bias"])}
    counter: Shapes = {f"{name}.norm.num_batches_tracked": ()} if norm else {}
    return shapes | counter | {f"{name}.conv.weight": kernel}


def weight_shapes(spec: ModelSpec) -> Shapes:
    """The arrays that the format asks for. Checked before a spec may size any allocation."""
    shapes: Shapes = {}
    size: int = spec.geometry.channels
    for index, conv in enumerate(spec.network.convs):
        shapes |= conv_shapes(f"convs.{index}", (conv.channels, size, *conv.kernel), conv.norm)
        size = conv.channels
    size *= spec.network.rows(spec.geometry.height)
    classes = spec.alphabet.classes
    if spec.network.shortcut:
        shapes["shortcut.weight"] = (classes, size)
    for index, layer in enumerate(spec.network.recurrent):
        gates = 4 * layer.hidden
        for side in ("l0", "l0_reverse"):
            shapes[f"recurrent.{index}.lstm.weight_ih_{side}"] = (gates, size)
            shapes[f"recurrent.{index}.lstm.weight_hh_{side}"] = (gates, layer.hidden)
            shapes[f"recurrent.{index}.lstm.bias_ih_{side}"] = (gates,)
            shapes[f"recurrent.{index}.lstm.bias_hh_{side}"] = (gates,)
        size = layer.features
        if layer.projection:
            shapes[f"recurrent.{index}.projection.weight"] = (size, 2 * layer.hidden)
            shapes[f"recurrent.{index}.projection.bias"] = (size,)
    return shapes | {"head.weight": (classes, size), "head.bias": (classes,)}
