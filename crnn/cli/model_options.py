"""The options that choose a model and say where it runs."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crnn.decoding.options import DecoderOptions
    from crnn.reading.recognizer import Recognizer


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add(
        "--model",
        default="starter",
        help="starter (for print, the default), handwriting, a run folder, or a model's file",
    )
    add(
        "--finder",
        default="finder",
        help="a run of +experiment=finder, to find the lines of pages (default: the bundled one)",
    )
    add("--device", default="auto", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--threads", type=int, metavar="N", help="default: one for each core, up to 8")
    add("--batch-size", type=int, metavar="N", help="changes speed and memory, never results")


def add_layout_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--layout",
        choices=("auto", "line", "page"),
        default="auto",
        help="line takes each image for one line, and page always looks for lines (default: auto)",
    )


def recognizer_from(
    args: argparse.Namespace, decoder_options: "DecoderOptions | None" = None
) -> "Recognizer":
    from crnn.loading import load

    return load(
        args.model,
        device=args.device,
        threads=args.threads,
        batch_size=args.batch_size,
        decoder=decoder_options,
        finder=args.finder,
    )
