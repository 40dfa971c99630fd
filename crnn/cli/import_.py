"""Convert the .pth weights of the crnn.pytorch project into a model that scores the same."""

import argparse
import os
from pathlib import Path

from crnn.alphabet import NAMED, Alphabet
from crnn.cli.outputs import add_force_argument, outputs_from
from crnn.errors import ALL_DONE, CrnnError, tell
from crnn.lines import MAX_LINE_WIDTH
from crnn.weights import WEIGHTS_FILE, encode_arrays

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
    add_force_argument(parser)


def run(args: argparse.Namespace) -> int:
    from crnn.model.crnn_pytorch import import_weights

    output: Path = args.output
    if output.suffix.lower() in (".onnx", ".ckpt", ".pth"):
        raise CrnnError(f"{output}: name a .safetensors file or a folder; `crnn export` makes ONNX")
    if output.suffix.lower() != ".safetensors":
        output /= WEIGHTS_FILE
    outputs = outputs_from(args)
    outputs.check(output, "weights")
    if not 8 <= args.width <= MAX_LINE_WIDTH:
        raise CrnnError(f"--width must be from 8 to {MAX_LINE_WIDTH:,}, not {args.width}")
    name = args.alphabet
    is_symbols = name not in NAMED and not os.path.isfile(name)
    alphabet = Alphabet(name) if is_symbols else Alphabet.named_or_file(name)
    spec, weights = import_weights(args.source, alphabet, None if args.keep_ratio else args.width)
    with outputs.open(output, "weights") as file:
        file.write(encode_arrays(spec, weights))
    tell(f"wrote {output}")
    return ALL_DONE
