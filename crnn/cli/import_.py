"""Convert the .pth weights of the crnn.pytorch project into a model that scores the same."""

import argparse
import os
from pathlib import Path

from crnn.alphabet import NAMED, Alphabet
from crnn.errors import ALL_DONE, CrnnError, tell
from crnn.lines import MAX_LINE_WIDTH
from crnn.weights import WEIGHTS_FILE, write_weights

EXAMPLE = "crnn import crnn.pth -o words.safetensors"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="FILE.pth")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="MODEL",
        help="a .safetensors file, or a folder to put one in",
    )
    parser.add_argument(
        "--alphabet",
        default="alnum",
        help=f"the symbols in their order, a file of them, or {', '.join(NAMED)} "
        "(default: alnum, which is 0-9 and a-z)",
    )
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--width", type=int, default=100, help="its --imgW (default: 100)")
    size.add_argument("--keep-ratio", action="store_true", help="keep each image's proportions")


def run(args: argparse.Namespace) -> int:
    from crnn.model.crnn_pytorch import import_weights

    output: Path = args.output
    if output.suffix.lower() in (".onnx", ".ckpt", ".pth"):
        raise CrnnError(f"{output}: name a .safetensors file or a folder; `crnn export` makes ONNX")
    if output.suffix.lower() != ".safetensors":
        output /= WEIGHTS_FILE
    if output.exists():
        raise CrnnError(f"{output} exists already; choose another name")
    if not 8 <= args.width <= MAX_LINE_WIDTH:
        raise CrnnError(f"--width must be from 8 to {MAX_LINE_WIDTH:,}, not {args.width}")
    name = args.alphabet
    alphabet = Alphabet.from_file(name) if os.path.isfile(name) else Alphabet(NAMED.get(name, name))
    spec, weights = import_weights(args.source, alphabet, None if args.keep_ratio else args.width)
    output.parent.mkdir(parents=True, exist_ok=True)
    write_weights(output, spec, weights)
    tell(f"wrote {output}")
    return ALL_DONE
