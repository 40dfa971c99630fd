"""Measure a model's character and word error rates and its line accuracy on labelled lines."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from crnn.cli.dataset_options import add_dataset_arguments, dataset_from, tell_skipped
from crnn.cli.decoder_options import add_decoder_arguments, decoder_options
from crnn.cli.model_options import add_layout_arguments, add_model_arguments, recognizer_from
from crnn.cli.outputs import add_force_argument, outputs_from
from crnn.cli.progress import progress, read_samples
from crnn.data.sample import BAD_IMAGE, EMPTY_LABEL, Sample, Skipped
from crnn.errors import ALL_DONE, CrnnError, tell
from crnn.text import TextRules

if TYPE_CHECKING:
    from crnn.evaluation.scoring import Scored, Summary
    from crnn.reading.recognizer import Recognizer

EXAMPLE = "crnn evaluate lines/val --model runs/mine --report errors.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="print the figures as JSON, with rates as fractions")
    add("--report", type=Path, metavar="FILE.html", help="write a page that shows the errors")
    add("--scene-text", action="store_true", help="compare only 0-9 and a-z, ignoring case")
    add("--ignore-case", action="store_true", help="compare the texts in lower case")
    add(
        "--find-lines",
        action="store_true",
        help="score whole pages: find their lines, and use the XML only as the truth",
    )
    add_layout_arguments(parser)
    add_force_argument(parser)
    add_model_arguments(parser)
    add_decoder_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from crnn.evaluation.scoring import score_readings, summarize

    if args.find_lines and (args.report or args.layout == "line"):
        raise CrnnError(
            "--find-lines has no --report or --layout; see predict --draw for its lines"
        )
    outputs = outputs_from(args)
    if args.report:
        outputs.check(args.report, "evaluation")
    recognizer = recognizer_from(args, decoder_options(args))
    dataset = dataset_from(args)
    normalize = _normalization(args, recognizer.spec.text)
    _tell_if_trained_on(args.model, dataset)
    if args.find_lines:
        return _evaluate_pages(dataset, recognizer, normalize, args.json)
    skipped = list(dataset.skipped)
    read = read_samples(dataset, partial(recognizer.readings, layout=args.layout), skipped)
    lines = score_readings(read, normalize)
    if unfitted := sum(not line.has_reading for line in lines):
        tell(f"no reading fits the constraints on {unfitted:,} lines; they count as empty")
    lines = _labelled(lines, skipped)
    summary = summarize((line.counts for line in lines), len(skipped))
    print(msgspec.json.encode(summary).decode() if args.json else _table(summary))
    if args.report:
        from crnn.browser.reports import evaluation_report
        from crnn.cli.report_subject import report_subject

        subject = report_subject(args, recognizer.spec, dataset, skipped)
        outputs.write(args.report, "evaluation", evaluation_report(subject, lines, summary))
        tell(f"wrote {args.report}")
    return ALL_DONE


def _tell_if_trained_on(model: str, samples: Sequence[Sample]) -> None:
    from crnn.data.overlap import count_trained

    if count := count_trained(model, samples):
        tell(
            f"warning: the model was trained on {count:,} of these {len(samples):,} lines, "
            "so these error rates are too low"
        )


def _normalization(args: argparse.Namespace, rules: TextRules) -> Callable[[str], str]:
    from crnn.evaluation.scoring import scene_text

    if args.scene_text:
        return scene_text
    return (msgspec.structs.replace(rules, fold_case=True) if args.ignore_case else rules).apply


def _evaluate_pages(
    samples: Iterable[Sample],
    recognizer: "Recognizer",
    normalize: Callable[[str], str],
    as_json: bool,
) -> int:
    from crnn.evaluation.pages import count_page, summarize_pages, true_pages
    from crnn.reading.page_reader import PageOptions
    from crnn.reading.sources import file_sources

    truth, counts, skipped = true_pages(samples), [], []
    sources = (next(file_sources(path)) for path in truth)
    with progress(len(truth), "page") as bar:
        for page in recognizer.pages(sources, PageOptions("page", words=False)):
            if page.fault:
                skipped.append(Skipped(page.source.path, BAD_IMAGE, page.fault))
            else:
                counts.append(count_page(truth[page.source.path], page.layout.lines, normalize))
            bar.update()
    tell_skipped(skipped)
    if not counts:
        raise CrnnError("no page of the dataset can be read")
    summary = summarize_pages(counts)
    rows = (
        f"CER           {summary.cer:>8.2%}   of each page's text in reading order",
        f"Word error    {summary.word_error:>8.2%}   of its words in any order",
        f"Lines found   {summary.lines_found:>8.2%}   {summary.boxes_per_line:.2f} boxes a line",
        f"Pages         {summary.pages:>8,}   {summary.lines:,} lines",
    )
    print(msgspec.json.encode(summary).decode() if as_json else "\n".join(rows))
    return ALL_DONE


def _labelled(lines: "list[Scored]", skipped: list[Skipped]) -> "list[Scored]":
    empty = [
        Skipped(at.sample.id, EMPTY_LABEL, "nothing to compare") for at in lines if not at.label
    ]
    tell_skipped(empty)
    skipped += empty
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
