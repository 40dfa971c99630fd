"""The weights that a run starts from when it fine-tunes another model."""

from pathlib import Path

from crnn.alphabet import BLANK, Alphabet
from crnn.errors import CrnnError
from crnn.spec import ModelSpec
from crnn.weights import Weights, find_model, read_weights

ROW_PER_CLASS = ("head.weight", "head.bias", "shortcut.weight")


def read_initial(name: str) -> tuple[ModelSpec, Weights]:
    path: Path = find_model(name)
    if path.suffix.lower() == ".ckpt":
        from crnn.model.checkpoint import read_checkpoint

        return read_checkpoint(path)
    if path.suffix.lower() != ".safetensors":
        raise CrnnError(
            f"init={name}: give a run folder, a .safetensors or a .ckpt file; "
            "`crnn import` converts crnn.pytorch weights"
        )
    return read_weights(path)


def carry_over(source: Weights, known: Alphabet, fresh: Weights, wanted: Alphabet) -> Weights:
    """The source's weights, with its output rows rearranged by symbol. New symbols start fresh."""
    shared = [symbol for symbol in wanted.symbols if symbol in known.labels]
    old = [BLANK, *known.encode("".join(shared))]
    new = [BLANK, *wanted.encode("".join(shared))]
    weights = dict(source)
    for name in fresh.keys() & ROW_PER_CLASS:
        weights[name] = fresh[name].copy()
        weights[name][new] = source[name][old]
    return weights
