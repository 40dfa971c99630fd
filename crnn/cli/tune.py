"""Find the --lm-weight and --insertion-bonus that make the fewest errors on a validation set.

Use lines that neither the network nor the language model has seen. The options go to stdout.
"""

import argparse

from crnn.cli.dataset_options import add_dataset_arguments, dataset_from
from crnn.cli.model_options import add_model_arguments, recognizer_from
from crnn.cli.progress import read_samples
from crnn.decoding.beam import DEFAULT_WIDTH, BeamDecoder
from crnn.decoding.decoder import Decoder
from crnn.decoding.language_model import LanguageModel, LmWeights
from crnn.decoding.tuning import tune
from crnn.errors import ALL_DONE, tell
from crnn.evaluation.counts import ErrorCounts
from crnn.evaluation.scoring import score_readings, total_errors

EXAMPLE = "crnn tune lines/val --model runs/mine --lm labels.arpa"

MAX_LINES = 2000
"""Enough to settle two numbers. Their emissions stay in memory."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    parser.add_argument("--lm", required=True, metavar="FILE", help="an ARPA file")
    parser.add_argument(
        "--beam-width", type=int, default=DEFAULT_WIDTH, metavar="N", help="default: %(default)s"
    )
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> int:
    language_model = LanguageModel(args.lm)
    recognizer, dataset = recognizer_from(args), dataset_from(args)
    spec, count = recognizer.spec, min(len(dataset), MAX_LINES)
    samples = [dataset[index * len(dataset) // count] for index in range(count)]
    usable, lines = zip(*read_samples(samples, recognizer.emissions), strict=True)

    def errors(decoder: Decoder) -> ErrorCounts:
        read = zip(usable, decoder.decode_many(lines), strict=True)
        return total_errors(score_readings(read, spec.text.apply))

    def beam(weights: LmWeights) -> Decoder:
        return BeamDecoder(
            spec.alphabet,
            args.beam_width,
            nbest=1,
            lm=language_model,
            lm_weight=weights.weight,
            insertion_bonus=weights.bonus,
            direction=spec.direction,
            threads=recognizer.threads,
        )

    default = language_model.default_weights
    tuned = tune(lambda weights: errors(beam(weights)).symbol_edits, default)
    tell(
        f"CER on {len(lines):,} of {len(dataset):,} lines: "
        f"{errors(recognizer.decoder).cer:.2%} greedy, "
        f"{errors(beam(default)).cer:.2%} with the default weights, "
        f"{errors(beam(tuned)).cer:.2%} tuned"
    )
    print(f"--lm-weight {tuned.weight:g} --insertion-bonus {tuned.bonus:g}")
    return ALL_DONE
