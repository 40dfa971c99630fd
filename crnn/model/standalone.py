"""The network, its batches and its file, for a training loop of the user's own."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from crnn.alphabet import Alphabet, frames_needed
from crnn.errors import CrnnError
from crnn.files.outputs import Outputs
from crnn.images import ImageLike, open_image
from crnn.lines import prepare, stack
from crnn.model.network import Network
from crnn.model.presets import ModelPreset, read_preset
from crnn.spec import ModelSpec
from crnn.text import Direction, to_display
from crnn.weights import check_weights, encode_arrays


class LabelledBatch(NamedTuple):
    """The network's input, and then the arguments that `crnn.ctc_loss` takes after the scores."""

    images: Tensor
    labels: Tensor
    frames: Tensor
    label_lengths: Tensor


def make_network(
    alphabet: Alphabet | str, model: str = "small", direction: Direction = "ltr"
) -> Network:
    """One of the `model=` options, with random weights. A string is the symbols themselves."""
    preset = read_preset("model", model, ModelPreset)
    spec = ModelSpec(
        alphabet=Alphabet(alphabet) if isinstance(alphabet, str) else alphabet,
        direction=direction,
        geometry=preset.image,
        network=preset.network,
    )
    return Network(spec, preset.dropout)


def make_batch(pairs: Iterable[tuple[ImageLike, str]], spec: ModelSpec) -> LabelledBatch:
    """Prepares images as reading will, and labels in the order of the frames."""
    lines, labels = [], []
    for image, text in pairs:
        lines.append(prepare(open_image(image), spec.geometry).pixels)
        labels.append(spec.alphabet.encode(to_display(spec.text.apply(text), spec.direction)))
        if frames_needed(labels[-1]) > spec.frames(lines[-1].shape[-1]):
            raise CrnnError(f"the image of {text!r} is too narrow for it; widen the images")
    images, widths = stack(lines)
    return LabelledBatch(
        torch.from_numpy(images),
        torch.tensor([label for line in labels for label in line], dtype=torch.int32),
        torch.from_numpy(spec.frames(widths)),
        torch.tensor([len(line) for line in labels]),
    )


def save(network: Network, path: str | os.PathLike[str], force: bool = False) -> None:
    """Writes a `.safetensors` file that `crnn.load` opens. `force` replaces an existing file."""
    path, weights = Path(path), network.weights()
    check_weights(network.spec, weights, path)
    with Outputs(force=force).open(path, "weights") as file:
        file.write(encode_arrays(network.spec, weights))
