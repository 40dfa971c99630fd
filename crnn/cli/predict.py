"""Read images of words, lines or pages, PDFs, the lines of PAGE XML or ALTO, and folders of them.

By default, prints path<TAB>text<TAB>confidence for each line, sorted by path.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from crnn.cli.decoder_options import add_decoder_arguments, decoder_options
from crnn.cli.model_options import add_layout_arguments, add_model_arguments, recognizer_from
from crnn.cli.outputs import add_force_argument, outputs_from
from crnn.cli.predict_output import FORMATS, format_of, writer_for
from crnn.cli.predict_summary import Summary
from crnn.cli.progress import progress
from crnn.errors import ALL_DONE, SOME_FAILED, CrnnError

if TYPE_CHECKING:
    from crnn.reading.inputs import Inputs
    from crnn.reading.page_reader import Page

EXAMPLE = "crnn predict scans/ --model runs/mine -o results.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="an image, a PDF, page XML, or a folder of them")
    add("-o", "--output", metavar="PATH", help="a file, or a folder that mirrors the input")
    add(
        "--format",
        choices=FORMATS,
        help="pdf is searchable, and xml fills in the XML that is given (default: by -o, or tsv)",
    )
    add_layout_arguments(parser)
    add(
        "--min-confidence",
        type=_probability,
        metavar="P",
        help="report a reading below this as doubtful, and leave its text empty",
    )
    add("--draw", type=Path, metavar="FOLDER", help="draw each page's lines and their order")
    add("--resume", action="store_true", help="skip the inputs that the output already holds")
    add_force_argument(parser)
    add_model_arguments(parser)
    add_decoder_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from crnn.reading.doubts import without_doubtful
    from crnn.reading.inputs import Inputs
    from crnn.reading.page_reader import PageOptions
    from crnn.reading.sources import with_text_noted

    inputs = Inputs(args.paths, use_xml=args.layout != "page")
    kind = format_of(args, inputs)
    options = PageOptions(args.layout, kind not in ("tsv", "csv", "txt"), bool(args.draw))
    recognizer = recognizer_from(args, decoder_options(args))
    with ExitStack() as stack:
        writer = stack.enter_context(writer_for(args, kind, inputs))
        # Rows that go to the terminal are progress enough, and would tear the bar.
        shown = bool(args.output or kind == "txt" or not sys.stdout.isatty())
        summary = Summary(stack.enter_context(progress(len(inputs), "image", shown)))
        sources = summary.remaining(inputs.sources(), writer.holds)
        if kind == "pdf":
            sources = map(with_text_noted, sources)
        pages: Iterator[Page] = map(summary.noted, recognizer.pages(sources, options))
        if args.min_confidence:
            pages = (summary.counted(without_doubtful(p, args.min_confidence)) for p in pages)
        if args.draw:
            pages = _drawing(pages, args, inputs, summary)
        for fault in writer.write(pages):
            summary.fail(fault)
    summary.tell(inputs.passed_over)
    return SOME_FAILED if summary.has_failed else ALL_DONE


def _drawing(
    pages: "Iterable[Page]", args: argparse.Namespace, inputs: "Inputs", summary: Summary
) -> "Iterator[Page]":
    from crnn.outputs.drawing import drawn
    from crnn.outputs.places import Mirror
    from crnn.reading.inputs import DRAWING_SUFFIX

    place = Mirror(args.draw, inputs.paths, DRAWING_SUFFIX, by_page=True)
    outputs = outputs_from(args)
    for page in pages:
        if page.image:
            try:
                outputs.write_png(place(page.source), "drawing", drawn(page.image, page.layout))
            except CrnnError as error:
                summary.fail(str(error))
        yield page


def _probability(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number from 0 to 1, such as 0.8, not {text}")
