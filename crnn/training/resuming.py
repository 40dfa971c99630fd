"""Taking up a run from its folder."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from crnn.errors import CrnnError
from crnn.spec import ModelSpec
from crnn.training.config import Config
from crnn.training.progress import Progress
from crnn.training.run_folder import RunFolder
from crnn.weights import Weights

FIXED = ("alphabet", "text", "direction", "model", "init", "optimizer", "seed")
"""The checkpoint was made with these. The other settings may change when a run resumes."""


class Saved(NamedTuple):
    spec: ModelSpec
    progress: Progress
    best_weights: Weights


def anchored(config: Config) -> Config:
    """With absolute paths to the data, so that the run resumes from any working folder."""

    def absolute(paths: Any) -> Any:
        if isinstance(paths, list):
            return [absolute(path) for path in paths]
        return paths and os.path.abspath(os.path.expanduser(paths))

    names = ("train", "val", "corrections")
    paths = {name: absolute(getattr(config.dataset, name)) for name in names}
    return replace(config, dataset=replace(config.dataset, **paths))


def resumed_config(given: Config, typed: Iterable[str], folder: RunFolder) -> Config:
    """The run's stored settings, changed only in the keys that were typed again."""
    try:
        stored = msgspec.yaml.decode(folder.config.read_bytes(), type=Config)
    except msgspec.DecodeError as error:
        raise CrnnError(f"{folder.config} is damaged: {error}") from error
    merged, new = msgspec.to_builtins(stored), msgspec.to_builtins(given)
    for key in typed:
        *parents, name = key.split(".")
        target, source = merged, new
        for parent in parents:
            target, source = target.get(parent), source.get(parent)
            if not isinstance(target, dict) or not isinstance(source, dict):
                break
        else:
            if name in source:
                target[name] = source[name]
    config = msgspec.convert(merged, Config)
    for name in FIXED:
        if getattr(config, name) != getattr(stored, name):
            raise CrnnError(
                f"`{name}` cannot change when a run resumes; leave it out, "
                f"or start a new run from these weights with init={folder.path}"
            )
    return config


def read_saved(folder: RunFolder) -> Saved:
    from crnn.model.checkpoint import read_torch_file

    checkpoint = read_torch_file(folder.checkpoint)
    spec = ModelSpec.from_metadata(checkpoint, folder.checkpoint)
    try:
        progress = msgspec.convert(checkpoint.get("progress"), Progress)
    except msgspec.ValidationError as error:
        raise CrnnError(f"{folder.checkpoint} is damaged: {error}") from error
    best = {name: value.numpy() for name, value in checkpoint["best_weights"].items()}
    return Saved(spec, progress, best)
