"""Measure a model's character and word error rates and its line accuracy on labelled lines."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from crnn.cli.dataset_options import add_dataset_arguments, dataset_from, tell_skipped
from crnn.cli.decoder_options import add_decoder_arguments, decoder_options
from crnn.cli.model_options import add_model_arguments, recognizer_from
from crnn.cli.outputs import check_output
from crnn.cli.progress import read_samples
from crnn.data.sample import EMPTY_LABEL, Skipped
from crnn.errors import ALL_DONE, CrnnError, tell

if TYPE_CHECKING:
    from crnn.evaluation.scoring import Scored, Summary

EXAMPLE = "crnn evaluate lines/val --model runs/mine --report errors.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="print the figures as JSON, with rates as fractions")
    add("--report", type=Path, metavar="FILE.html", help="write a page that shows the errors")
    add("--scene-text", action="store_true", help="compare only 0-9 and a-z, ignoring case")
    add_model_arguments(parser)
    add_decoder_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from crnn.evaluation.scoring import scene_text, score, summarize
    from crnn.reading.recognizer import best

    if args.report:
        check_output(args.report, [*args.dataset, args.model])
    recognizer = recognizer_from(args, decoder_options(args))
    dataset = dataset_from(args)
    normalize = scene_text if args.scene_text else recognizer.spec.text.apply
    lines = []
    unfitted = 0
    for sample, readings in read_samples(dataset, recognizer.readings):
        lines.append(score(sample, best(readings), normalize))
        unfitted += not readings
    if unfitted:
        tell(f"no reading fits the constraints on {unfitted:,} lines; they count as empty")
    lines = _labelled(lines)
    skipped = len(dataset.skipped) + len(dataset) - len(lines)
    summary = summarize((line.counts for line in lines), skipped)
    print(msgspec.json.encode(summary).decode() if args.json else _table(summary))
    if args.report:
        from crnn.evaluation.report import Subject, write_evaluation

        subject = Subject(args.model, args.dataset, recognizer.spec.direction)
        write_evaluation(args.report, subject, lines, summary)
        tell(f"wrote {args.report}")
    return ALL_DONE


def _labelled(lines: "list[Scored]") -> "list[Scored]":
    empty = [line.sample for line in lines if not line.label]
    tell_skipped([Skipped(sample.id, EMPTY_LABEL, "nothing to compare") for sample in empty])
    if len(empty) == len(lines):
        raise CrnnError("no label has any text to compare")
    return [line for line in lines if line.label]


def _table(summary: "Summary") -> str:
    rates = (
        ("CER", summary.cer, summary.cer_interval),
        ("WER", summary.wer, summary.wer_interval),
        ("Line accuracy", summary.line_accuracy, summary.line_accuracy_interval),
    )
    rows = [
        f"{name:<14}{rate:>8.2%}   95% interval {low:.2%} to {high:.2%}"
        for name, rate, (low, high) in rates
    ]
    return "\n".join([*rows, f"{'Samples':<14}{summary.samples:>8,}   {summary.skipped:,} skipped"])
