"""`--force`, and the writer that knows a command's inputs."""

import argparse
import os
from collections.abc import Iterator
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
