"""Write a model as ONNX, after comparing it with the torch network.

--int8 makes it faster and smaller, and prints the CER before and after.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crnn.cli.outputs import add_force_argument, outputs_from
from crnn.errors import ALL_DONE, CrnnError, tell

if TYPE_CHECKING:
    import onnx

    from crnn.data.sample import Sample
    from crnn.spec import ModelSpec

EXAMPLE = "crnn export --model runs/mine -o mine-int8.onnx --int8"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="starter", help="a run folder, .safetensors or .ckpt")
    add("-o", "--output", type=Path, required=True, metavar="FILE.onnx")
    add("--int8", action="store_true", help="quantise the weights and the arithmetic")
    add(
        "--dataset",
        nargs="+",
        default=[],
        help="labelled lines to calibrate and measure --int8 on (default: the run's own)",
    )
    add_force_argument(parser)


def run(args: argparse.Namespace) -> int:
    from crnn.bundled import find_model
    from crnn.engines.export import checked_graph
    from crnn.engines.factory import load_weights
    from crnn.engines.torch import torch_engine

    if args.output.suffix.lower() != ".onnx":
        raise CrnnError(f"the output's name must end in .onnx, and {args.output} does not")
    if args.dataset and not args.int8:
        raise CrnnError("--dataset is only used with --int8")
    outputs = outputs_from(args)
    outputs.check(args.output, "onnx")
    file = find_model(args.model)
    spec, weights = load_weights(file)
    model = checked_graph(spec, weights, torch_engine(spec, weights), args.output)
    if args.int8:
        from crnn.data.examples import some_lines
        from crnn.data.run_samples import samples_for
        from crnn.engines.int8 import CALIBRATION_LINES, quantize
        from crnn.reading.sample_lines import sample_line

        samples, origin = samples_for(args.dataset, file.parent, spec)
        quantized = quantize(
            spec, weights, some_lines(samples, CALIBRATION_LINES, spec, sample_line)
        )
        before, after = (_cer(spec, each, samples, args.output) for each in (model, quantized))
        print(f"CER {before:.2%} in float32, {after:.2%} in int8, on {len(samples):,} {origin}")
        model = quantized
    with outputs.open(args.output, "onnx") as stream:
        stream.write(model.SerializeToString())
    tell(f"wrote {args.output}")
    return ALL_DONE


def _cer(
    spec: "ModelSpec", model: "onnx.ModelProto", samples: "Sequence[Sample]", path: Path
) -> float:
    from crnn.cli.progress import read_samples
    from crnn.decoding.options import DecoderOptions, make_decoder
    from crnn.engines.onnx_runtime import onnx_engine
    from crnn.evaluation.scoring import score_readings, total_errors
    from crnn.machine import thread_count
    from crnn.reading.recognizer import Recognizer

    decoder = make_decoder(spec, DecoderOptions())
    recognizer = Recognizer(spec, onnx_engine(spec, model, path), decoder, thread_count())
    read = read_samples(samples, recognizer.readings)
    return total_errors(score_readings(read, spec.text.apply)).cer
