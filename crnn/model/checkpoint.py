"""Between named arrays and torch's modules and files. Reading one never runs code from it."""

import pickle
from pathlib import Path
from typing import Any

import torch

from crnn.errors import CrnnError
from crnn.model.old_torch_file import read_old_torch_file
from crnn.spec import Metadata
from crnn.weights import Weights


def read_torch_file(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        is_old = file.peek().startswith(pickle.PROTO)
        try:
            content = (
                read_old_torch_file(file) if is_old else torch.load(file, "cpu", weights_only=True)
            )
        except Exception as error:  # torch raises a different type for each kind of damage.
            raise CrnnError(
                f"{path} is damaged, or holds more than tensors and plain values"
            ) from error
    if not isinstance(content, dict):
        raise CrnnError(f"{path} holds no named weights")
    return content


def read_checkpoint(path: Path) -> tuple[Metadata, Weights]:
    """The latest weights of a run, which need not be its best."""
    checkpoint = read_torch_file(path)
    return checkpoint, latest_weights(checkpoint)


def latest_weights(checkpoint: dict[str, Any]) -> Weights:
    return {
        name.removeprefix("network."): value.contiguous().numpy()
        for name, value in checkpoint.get("state_dict", {}).items()
    }


def weights_of(network: torch.nn.Module) -> Weights:
    """A copy that later training does not change."""
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def as_tensors(weights: Weights) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(value) for name, value in weights.items()}
