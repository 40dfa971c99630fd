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
        help="a run folder, .onnx, .safetensors or .ckpt (default: the starter model)",
    )
    add("--device", default="auto", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--threads", type=int, metavar="N", help="default: one for each core, up to 8")
    add("--batch-size", type=int, metavar="N", help="changes speed and memory, never results")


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
    )
