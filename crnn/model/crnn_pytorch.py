"""Converts the weights of the crnn.pytorch project, which `model=crnn_pytorch` describes."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace

from crnn.alphabet import Alphabet
from crnn.errors import CrnnError
from crnn.model.checkpoint import read_torch_file
from crnn.model.presets import ModelPreset, read_preset
from crnn.spec import ModelSpec, RecurrentSpec
from crnn.text import TextRules
from crnn.weights import Weights, check_weights

RENAMED = (
    (r"^module\.", ""),
    (r"^cnn\.conv(\d)", r"convs.\1.conv"),
    (r"^cnn\.batchnorm(\d)", r"convs.\1.norm"),
    (r"^rnn\.(\d)\.rnn", r"recurrent.\1.lstm"),
    (r"^rnn\.0\.embedding", "recurrent.0.projection"),
    (r"^rnn\.1\.embedding", "head"),
)
FIRST, HIDDEN, HEAD = "convs.0.conv.weight", "recurrent.0.projection.bias", "head.bias"


def import_weights(path: Path, alphabet: Alphabet, width: int | None) -> tuple[ModelSpec, Weights]:
    """A `width` of None keeps each image's proportions."""
    content = read_torch_file(path)
    tensors: dict[Any, Any] = content.get("state_dict", content)
    weights = {
        _renamed(str(name)): (value.float() if value.is_floating_point() else value)
        .detach()
        .numpy()
        for name, value in tensors.items()
        if isinstance(value, torch.Tensor)
    }
    if not weights.keys() >= {FIRST, HIDDEN, HEAD}:
        raise CrnnError(f"{path} is not from crnn.pytorch: it lacks cnn.conv0 or rnn.*.embedding")
    if (symbols := weights[HEAD].size - 1) != len(alphabet.symbols):
        raise CrnnError(
            f"{path} has {symbols} symbols and the alphabet has {len(alphabet.symbols)}; "
            "give the one it was trained with, in the same order, with --alphabet"
        )
    model = read_preset("model", "crnn_pytorch", ModelPreset)
    hidden = weights[HIDDEN].size
    spec = ModelSpec(
        alphabet=alphabet,
        # That project folds case when it trains, unless the alphabet has capitals.
        text=TextRules(fold_case=alphabet.symbols == alphabet.symbols.lower()),
        geometry=replace(
            model.image, width=width, channels=3 if weights[FIRST].shape[1:2] == (3,) else 1
        ),
        network=replace(
            model.network, recurrent=(RecurrentSpec(hidden, hidden), RecurrentSpec(hidden))
        ),
    )
    for index, conv in enumerate(spec.network.convs):
        if conv.norm:
            _fold_bias(weights, f"convs.{index}")
    check_weights(spec, weights, path)
    return spec, weights


def _renamed(name: str) -> str:
    for pattern, replacement in RENAMED:
        name = re.sub(pattern, replacement, name)
    return name


def _fold_bias(weights: Weights, block: str) -> None:
    """A bias before batch norm only moves the mean. Old torch releases saved no count."""
    bias, mean = weights.pop(f"{block}.conv.bias", None), f"{block}.norm.running_mean"
    if bias is not None and mean in weights and weights[mean].shape == bias.shape:
        weights[mean] = weights[mean] - bias
    weights.setdefault(f"{block}.norm.num_batches_tracked", np.array(0, np.int64))
