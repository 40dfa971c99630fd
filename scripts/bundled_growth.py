"""A larger network that starts out reading as a smaller one does."""

from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from crnn.model.network import Network
from crnn.spec import NetworkSpec
from crnn.weights import read_weights, write_weights

NEW_GAIN = 0.05
"""Of a new residual convolution, so that it adds little at first."""


def write_grown(source: Path, network: NetworkSpec, path: Path) -> Path:
    """`network` has the source's layers, as wide or wider, and any more that are residual."""
    small, learned = read_weights(source)
    spec = replace(small, network=network, calibration=None)
    torch.manual_seed(0)
    weights = Network(spec).weights()
    places: list[int] = []
    for place, conv in enumerate(network.convs):
        left = small.network.convs[len(places) :]
        if left and replace(left[0], channels=conv.channels) == conv:
            places.append(place)
        else:
            weights[f"convs.{place}.norm.weight"] *= NEW_GAIN
    for name, value in learned.items():
        parts = name.split(".")
        if parts[0] == "convs":
            parts[1] = str(places[int(parts[1])])
        gates = 4 if "lstm" in name else 1
        follows_lstm = name == "head.weight" or ("weight_ih" in name and parts[1] != "0")
        _embed(value, weights[".".join(parts)], gates, directions=2 if follows_lstm else 1)
    write_weights(path, spec, weights)
    return path


def _embed(learned: np.ndarray, fresh: np.ndarray, gates: int, directions: int) -> None:
    """The learned units come first in each gate and direction, and ignore the new ones."""
    if learned.ndim == 0:
        return
    rows = _first(len(learned), len(fresh), gates)
    if learned.ndim == 1:
        fresh[rows] = learned
    else:
        fresh[rows] = 0
        fresh[np.ix_(rows, _first(learned.shape[1], fresh.shape[1], directions))] = learned


def _first(count: int, among: int, blocks: int) -> np.ndarray:
    return np.arange(among).reshape(blocks, -1)[:, : count // blocks].ravel()
