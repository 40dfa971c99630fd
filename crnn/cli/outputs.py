"""`--force`, and the writer that knows a command's inputs."""

import argparse
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from crnn.files.outputs import Outputs

_INPUT_ARGUMENTS = (
    *("paths", "dataset", "val", "sources", "source", "corrections", "alphabet"),
    *("model", "finder", "lm", "lexicon"),
)


def add_force_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force",
        action="store_true",
        help="replace an existing file that is not an earlier output of the same kind",
    )


def outputs_from(args: argparse.Namespace) -> Outputs:
    return Outputs(_inputs(args), args.force)


def _inputs(args: argparse.Namespace) -> Iterator[str | Path]:
    for name in _INPUT_ARGUMENTS:
        given = getattr(args, name, None) or []
        yield from given if isinstance(given, list) else [given]
    if model := getattr(args, "model", None):
        yield os.path.join(model, "model.onnx")


def check_output(path: Path, inputs: Iterable[str | Path]) -> None:
    from crnn.data.formats.pairs import is_label_name
    from crnn.errors import CrnnError
    from crnn.images import is_image_name

    if path.is_dir():
        raise CrnnError(f"{path} is a folder; give the name of a file")
    if path.is_file():
        name = path.name.lower()
        if is_label_name(name) or is_image_name(name) or name.endswith((".safetensors", ".ckpt")):
            raise CrnnError(f"{path} is an image, a label or a model; write to another file")
        if any(os.path.exists(given) and path.samefile(given) for given in inputs):
            raise CrnnError(f"{path} is also an input; write to another file")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CrnnError(f"cannot write {path}: permission denied")
