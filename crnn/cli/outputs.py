"""Checks an output file before the work that fills it."""

import os
from collections.abc import Iterable
from pathlib import Path

from crnn.data.formats.pairs import is_label_name
from crnn.errors import CrnnError
from crnn.images import is_image_name

MODEL_SUFFIXES = (".safetensors", ".ckpt")


def check_output(path: Path, inputs: Iterable[str | Path]) -> None:
    """Refuses a place where nothing can be written, and a file that the user would miss."""
    if path.is_dir():
        raise CrnnError(f"{path} is a folder; give the name of a file")
    if path.is_file():
        name = path.name.lower()
        if is_label_name(name) or is_image_name(name) or name.endswith(MODEL_SUFFIXES):
            raise CrnnError(f"{path} is an image, a label or a model; write to another file")
        if any(os.path.exists(given) and path.samefile(given) for given in inputs):
            raise CrnnError(f"{path} is also an input; write to another file")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CrnnError(f"cannot write {path}: permission denied")
